package kernel

import (
	"encoding/binary"
	"math"
)

const (
	infinityBits  = 0x7f800000
	magnitudeBits = 0x7fffffff
)

// ToF16 rounds src to nearest even, into two bytes a value. Overflow is infinity.
func ToF16(dst []byte, src []float32) {
	for i := vectorize(toF16Routine, dst[:2*len(src)], src, nil, len(src)); i < len(src); i++ {
		bits := math.Float32bits(src[i])
		binary.LittleEndian.PutUint16(dst[2*i:], uint16(bits>>16&0x8000|narrow(bits, 10, 15, 0x7c00, 0x7e00)))
	}
}

// ToBF16 rounds src to nearest even, into two bytes a value. Overflow is infinity.
func ToBF16(dst []byte, src []float32) {
	for i := vectorize(toBF16Routine, dst[:2*len(src)], src, nil, len(src)); i < len(src); i++ {
		bits := math.Float32bits(src[i])
		code := roundOff(bits, 16)
		if bits&magnitudeBits > infinityBits {
			code = bits>>16 | 0x40
		}
		binary.LittleEndian.PutUint16(dst[2*i:], uint16(code))
	}
}

// ToE4M3 rounds src to nearest even, into a byte a value. Overflow is NaN.
func ToE4M3(dst []byte, src []float32) { toFloat8(dst, src, toE4M3Routine, 3, 7, 0x7f, 0x7f) }

// ToE5M2 rounds src to nearest even, into a byte a value. Overflow is infinity.
func ToE5M2(dst []byte, src []float32) { toFloat8(dst, src, toE5M2Routine, 2, 15, 0x7c, 0x7e) }

func toFloat8(dst []byte, src []float32, id routineID, fractionBits, bias, overflow, nan uint32) {
	for i := vectorize(id, dst[:len(src)], src, nil, len(src)); i < len(src); i++ {
		bits := math.Float32bits(src[i])
		dst[i] = byte(bits>>24&0x80 | narrow(bits, fractionBits, bias, overflow, nan))
	}
}

// narrow returns the code, less its sign, of the nearest value in a smaller format.
func narrow(bits, fractionBits, bias, overflow, nan uint32) uint32 {
	size := bits & magnitudeBits
	switch {
	case size > infinityBits:
		return nan
	case size < (128-bias)<<23:
		// The pivot's last place is worth one subnormal step, so the addition does the rounding.
		pivot := (151 - bias - fractionBits) << 23
		return math.Float32bits(math.Float32frombits(size)+math.Float32frombits(pivot)) - pivot
	}
	return min(roundOff(size-(127-bias)<<23, 23-fractionBits), overflow)
}

// roundOff drops the low bits, rounding to nearest even.
func roundOff(v, bits uint32) uint32 { return (v + 1<<(bits-1) - 1 + v>>bits&1) >> bits }
