package kernel

import "math"

// Formats with one number in a whole number of bytes. Each rounds once, to nearest even.
var (
	F32  = scalar(4, noRoutine, f32)
	F64  = scalar(8, noRoutine, func(b []byte) float32 { return float32(math.Float64frombits(u64(b))) })
	F16  = scalar(2, f16Routine, half)
	BF16 = scalar(2, bf16Routine, func(b []byte) float32 { return math.Float32frombits(uint32(u16(b)) << 16) })

	I8   = scalar(1, i8Routine, func(b []byte) float32 { return float32(int8(b[0])) })
	I16  = scalar(2, noRoutine, func(b []byte) float32 { return float32(int16(u16(b))) })
	I32  = scalar(4, noRoutine, func(b []byte) float32 { return float32(int32(u32(b))) })
	I64  = scalar(8, noRoutine, func(b []byte) float32 { return float32(int64(u64(b))) })
	U8   = scalar(1, unsigned8Routine, func(b []byte) float32 { return float32(b[0]) })
	U16  = scalar(2, noRoutine, func(b []byte) float32 { return float32(u16(b)) })
	U32  = scalar(4, noRoutine, func(b []byte) float32 { return float32(u32(b)) })
	U64  = scalar(8, noRoutine, func(b []byte) float32 { return float32(u64(b)) })
	Bool = scalar(1, noRoutine, func(b []byte) float32 { return float32(min(b[0], 1)) })

	// E4M3 has no infinity: its top exponent holds 256 to 448.
	E4M3 = float8(e4m3Routine, func(c byte) float32 { return nanIf(c&0x7f == 0x7f, finiteFloat8(c, 3, 7)) })
	E5M2 = float8(e5m2Routine, func(c byte) float32 { return fromHalf(uint16(c) << 8) })
	// The FNUZ types put their only NaN where negative zero would be.
	E4M3FNUZ = float8(e4m3FNUZRoutine, func(c byte) float32 { return nanIf(c == 0x80, finiteFloat8(c, 3, 8)) })
	E5M2FNUZ = float8(e5m2FNUZRoutine, func(c byte) float32 { return nanIf(c == 0x80, finiteFloat8(c, 2, 16)) })
	E8M0     = float8(e8m0Routine, func(c byte) float32 { return nanIf(c == 0xff, float32(math.Ldexp(1, int(c)-127))) })
)

func scalar(size int, id routineID, value func([]byte) float32) *Block {
	return &Block{Weights: 1, Bytes: size, routine: id, portable: func(dst []float32, src []byte) {
		for i := range dst {
			dst[i] = value(src[i*size:])
		}
	}}
}

func float8(id routineID, value func(code byte) float32) *Block {
	table := byteTable(value)
	return scalar(1, id, func(b []byte) float32 { return table[b[0]] })
}

func byteTable(value func(code byte) float32) (table [256]float32) {
	for code := range table {
		table[code] = value(byte(code))
	}
	return table
}

func nanIf(isNaN bool, v float32) float32 {
	if isNaN {
		return float32(math.NaN())
	}
	return v
}

func finiteFloat8(code byte, fractionBits, bias int) float32 {
	exponent, fraction := int(code&0x7f)>>fractionBits, int(code)&(1<<fractionBits-1)
	if exponent > 0 {
		fraction += 1 << fractionBits
	}
	size := math.Ldexp(float64(fraction), max(exponent, 1)-bias-fractionBits)
	return float32(math.Copysign(size, float64(int8(code))))
}

func half(b []byte) float32 { return fromHalf(u16(b)) }

func fromHalf(h uint16) float32 {
	sign, rest := uint32(h&0x8000)<<16, uint32(h&0x7fff)
	switch {
	case rest < 0x400: // subnormal
		return math.Float32frombits(sign | math.Float32bits(float32(rest)*0x1p-24))
	case rest >= 0x7c00: // infinity or NaN
		return math.Float32frombits(sign | infinityBits | rest<<13)
	}
	return math.Float32frombits(sign | (rest<<13 + (127-15)<<23))
}
