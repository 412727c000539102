package kernel

import (
	"math"
	"unsafe"
)

// ggml's types whose nibbles index a table of 16 values. In the layouts, d is float16.
var (
	IQ4NL = &Block{32, 18, decodeIQ4NL, iq4NLRoutine, unsafe.Pointer(&iq4Values)}
	IQ4XS = &Block{256, 136, decodeIQ4XS, iq4XSRoutine, unsafe.Pointer(&iq4Values)}
	MXFP4 = &Block{32, 17, decodeMXFP4, mxfp4Routine, unsafe.Pointer(mxfp4Tables)}
	NVFP4 = &Block{64, 36, decodeNVFP4, nvfp4Routine, unsafe.Pointer(nvfp4Tables)}
)

// fp4Tables is laid out as the vector routines expect. Values are doubled and scales halved.
type fp4Tables struct {
	values [16]float32
	scales [256]float32
}

var (
	mxfp4Tables = &fp4Tables{fp4Doubled, byteTable(func(e byte) float32 { return float32(math.Ldexp(1, int(e)-128)) })}
	// ggml ignores the sign of an NVFP4 scale, and reads 0x7f, but not 0xff, as zero.
	nvfp4Tables = &fp4Tables{fp4Doubled, byteTable(func(code byte) float32 {
		if code == 0x7f {
			return 0
		}
		return finiteFloat8(code&0x7f, 3, 7) / 2
	})}
)

// | d | 16 bytes of nibbles |, w = d * table[q]
func decodeIQ4NL(dst []float32, b []byte) {
	var q [32]byte
	unpack(q[:], b[2:], 4, 16, 0)
	scaleEntries(dst, q[:], half(b), &iq4Values)
}

// | d | 2 bytes, the top bits of s | 4 bytes, its nibbles | 128 bytes of nibbles |, w = d * (s-32) * table[q]
func decodeIQ4XS(dst []float32, b []byte) {
	var q [256]byte
	var scales [8]byte
	unpack(q[:], b[8:], 4, 16, 0)
	unpack(scales[:], b[4:], 4, 1, 0)
	unpack(scales[:], b[2:], 2, 1, 4)
	d := half(b)
	for g, s := range scales {
		scaleEntries(dst[32*g:][:32], q[32*g:], d*float32(int(s)-32), &iq4Values)
	}
}

// | exponent | 16 bytes of nibbles |
func decodeMXFP4(dst []float32, b []byte) {
	var q [32]byte
	unpack(q[:], b[1:], 4, 16, 0)
	scaleEntries(dst, q[:], mxfp4Tables.scales[b[0]], &fp4Doubled)
}

// | 4 E4M3 scales | 4 groups of 8 bytes of nibbles |
func decodeNVFP4(dst []float32, b []byte) {
	var q [64]byte
	unpack(q[:], b[4:], 4, 8, 0)
	for t, s := range b[:4] {
		scaleEntries(dst[16*t:][:16], q[16*t:], nvfp4Tables.scales[s], &fp4Doubled)
	}
}
