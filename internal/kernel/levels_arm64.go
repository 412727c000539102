//go:build !purego

package kernel

func vectorLevels() []level { return []level{{"neon", &routinesNEON}} }
