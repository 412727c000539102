// Big-endian processors are left out, so that they fail to build: see Bytes.

//go:build 386 || arm || loong64 || ppc64le || riscv64 || (purego && (amd64 || arm64))

package kernel

func vectorLevels() []level { return nil }
