//go:build !amd64 || purego

package kernel

func transposeStrip(_, _ []float32, _, _, _ int) int { return 0 }
