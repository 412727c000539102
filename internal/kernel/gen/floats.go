package main

import "math"

const (
	infinity  = 0x7f800000
	quietNaN  = 0x7fc00000
	magnitude = 0x7fffffff
)

func floatRoutines() []routine {
	code := func(b *builder, i index) *expr { return b.bits(spaced(0, 8, 8, i)) }
	bf16 := direct("bf16", 64, 128, func(b *builder, i index) *expr { return b.place(spaced(0, 16, 16, i), 16) })
	bf16.memoryBound = true
	return []routine{
		direct("f16", 64, 128, func(b *builder, i index) *expr {
			return b.do(opFromHalves, b.read(opLoad, src, 2*b.lanes, 2*i[0]))
		}),
		bf16,
		direct("i8", 64, 64, func(b *builder, i index) *expr { return b.float(b.signedBytes(0, i)) }),
		direct("e4m3", 64, 64, func(b *builder, i index) *expr {
			return b.nanIf(b.and(code(b, i), 0x7f), 0x7f, b.widen(code(b, i), 3, 7))
		}),
		direct("e5m2", 64, 64, func(b *builder, i index) *expr { return b.halves(b.shift(code(b, i), 8)) }),
		direct("e4m3FNUZ", 64, 64, func(b *builder, i index) *expr { return b.nanIf(code(b, i), 0x80, b.widen(code(b, i), 3, 8)) }),
		direct("e5m2FNUZ", 64, 64, func(b *builder, i index) *expr { return b.nanIf(code(b, i), 0x80, b.widen(code(b, i), 2, 16)) }),
		direct("e8m0", 64, 64, func(b *builder, i index) *expr {
			return b.nanIf(code(b, i), 0xff, b.do(opMaxInt, b.shift(code(b, i), 23), b.integer(1<<22)))
		}),
		encoder("toF16", 2, func(b *builder, v *expr) *expr { return b.do(opToHalves, v) }),
		encoder("toBF16", 2, func(b *builder, v *expr) *expr {
			quiet := b.or(b.shift(v, -16), b.integer(0x40))
			return b.do(opPack16, b.do(opIfGreater, b.and(v, magnitude), b.integer(infinity), quiet, b.roundOff(v, 16)))
		}),
		encoder("toE4M3", 1, func(b *builder, v *expr) *expr { return b.narrow(v, 3, 7, 0x7f, 0x7f) }),
		encoder("toE5M2", 1, func(b *builder, v *expr) *expr { return b.narrow(v, 2, 15, 0x7c, 0x7e) }),
	}
}

func encoder(name string, valueBytes int, encode func(b *builder, v *expr) *expr) routine {
	return routine{name: name, values: 64, srcBytes: 256, dstBytes: 64 * valueBytes, describe: func(b *builder) {
		b.output(func(i index) *expr { return encode(b, b.load(src, 4*i[0])) })
	}}
}

func (b *builder) nanIf(code *expr, nanCode int, otherwise *expr) *expr {
	return b.do(opIfEqual, code, b.integer(nanCode), b.integer(quietNaN), otherwise)
}

// widen converts finite 8-bit floats. Read as a normal number, a subnormal x comes out
// as (x + least)/2, least being the smallest normal; undoing that lowers no normal number.
func (b *builder) widen(code *expr, fractionBits, bias int) *expr {
	normal := b.plus(b.shift(b.and(code, 0x7f), 23-fractionBits), (127-bias)<<23)
	subnormal := b.do(opSub, b.do(opAdd, normal, normal), b.number(float32(math.Ldexp(1, 1-bias))))
	return b.or(b.do(opMinInt, normal, subnormal), b.and(b.shift(code, 24), signBit))
}

// roundOff drops the low bits, rounding to nearest even.
func (b *builder) roundOff(v *expr, bits int) *expr {
	return b.shift(b.do(opAddInt, b.plus(v, 1<<(bits-1)-1), b.and(b.shift(v, -bits), 1)), -bits)
}

// narrow adds a pivot whose last place is worth one step of the smaller format, so the addition does
// the rounding. The pivot's low bits hold the code that the value's binade starts from.
func (b *builder) narrow(v *expr, fractionBits, bias, overflow, nan int) *expr {
	dropped, leastNormal := 23-fractionBits, (128-bias)<<23
	size := b.and(v, magnitude)
	capped := b.do(opMinInt, size, b.integer(overflow<<dropped+(127-bias)<<23))
	binade := b.do(opMaxInt, b.and(capped, infinity), b.integer(leastNormal))
	pivot := b.do(opAddInt, b.plus(binade, dropped<<23-leastNormal>>dropped), b.shift(binade, -dropped))
	code := b.and(b.do(opAdd, capped, pivot), 0x7f)
	if nan != overflow {
		code = b.do(opIfGreater, size, b.integer(infinity), b.integer(nan), code)
	}
	return b.do(opPack8, b.or(code, b.and(b.shift(v, -24), 0x80)))
}
