//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

func vectorLevels() (levels []level) {
	// Every processor with AVX2 also has F16C.
	if cpu.X86.HasAVX2 {
		levels = append(levels, level{"avx2", &routinesAVX2})
	}
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL {
		levels = append(levels, level{"avx512", &routinesAVX512})
	}
	return levels
}
