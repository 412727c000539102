package main

// The layouts are drawn beside the portable decoders of package kernel.

func decoder(name string, values, srcBytes int, describe func(b *builder)) routine {
	return routine{name: name, values: values, srcBytes: srcBytes, dstBytes: 4 * values, describe: describe}
}

// direct describes a decoder that needs no values per group.
func direct(name string, values, srcBytes int, weight func(b *builder, i index) *expr) routine {
	return decoder(name, values, srcBytes, func(b *builder) {
		b.output(func(i index) *expr { return weight(b, i) })
	})
}

func ggmlRoutines() []routine {
	return []routine{
		direct("q1_0", 128, 18, func(b *builder, i index) *expr {
			return b.times(b.half(0), b.place(packed(2, 1, 1, i), 1), 1)
		}),
		direct("q2_0", 64, 18, func(b *builder, i index) *expr {
			return b.times(b.half(0), b.bits(packed(2, 2, 1, i)), 1)
		}),
		direct("q4_0", 32, 18, func(b *builder, i index) *expr {
			return b.times(b.half(0), b.bits(packed(2, 4, 16, i)), 8)
		}),
		direct("q4_1", 32, 20, func(b *builder, i index) *expr {
			return b.do(opAdd, b.times(b.half(0), b.bits(packed(4, 4, 16, i)), 0), b.half(2))
		}),
		direct("q5_0", 32, 22, func(b *builder, i index) *expr {
			return b.times(b.half(0), b.bits(packed(6, 4, 16, i), packed(2, 1, 1, i)), 16)
		}),
		direct("q5_1", 32, 24, func(b *builder, i index) *expr {
			return b.do(opAdd, b.times(b.half(0), b.bits(packed(8, 4, 16, i), packed(4, 1, 1, i)), 0), b.half(2))
		}),
		direct("q8_0", 32, 34, func(b *builder, i index) *expr { return b.times(b.half(0), b.signedBytes(2, i), 0) }),
		direct("q8_1", 32, 36, func(b *builder, i index) *expr { return b.times(b.half(0), b.signedBytes(4, i), 0) }),
		direct("q8K", 256, 292, func(b *builder, i index) *expr {
			return b.times(b.read(opSplat, src, 4, 0), b.signedBytes(4, i), 0)
		}),
		direct("tq1_0", 256, 54, ternary),
		direct("tq2_0", 256, 66, func(b *builder, i index) *expr {
			return b.times(b.half(64), b.bits(packed(0, 2, 32, i)), 1)
		}),
		decoder("q2K", 256, 84, q2K),
		decoder("q3K", 256, 110, q3K),
		decoder("q4K", 256, 144, func(b *builder) {
			withMinima(b, func(i index) *expr { return b.bits(packed(16, 4, 32, i)) })
		}),
		decoder("q5K", 256, 176, func(b *builder) {
			withMinima(b, func(i index) *expr { return b.bits(packed(48, 4, 32, i), packed(16, 1, 32, i)) })
		}),
		decoder("q6K", 256, 210, q6K),
		direct("iq4NL", 32, 18, func(b *builder, i index) *expr { return b.scaledEntry(b.half(0), packed(2, 4, 16, i)) }),
		decoder("iq4XS", 256, 136, iq4XS),
		direct("mxfp4", 32, 17, func(b *builder, i index) *expr {
			return b.scaledEntry(b.read(opScaleTable, src, 1, 0), packed(1, 4, 16, i))
		}),
		direct("nvfp4", 64, 36, func(b *builder, i index) *expr {
			return b.scaledEntry(b.read(opScaleTable, src, 1, i[0]/16), packed(4, 4, 8, i))
		}),
	}
}

func (b *builder) scaledEntry(scale *expr, code field) *expr {
	return b.do(opMul, scale, b.lookup(b.bits(code)))
}

func ternary(b *builder, i index) *expr {
	at, power := make(index, len(i)), make(index, len(i))
	for lane, i := range i {
		first, offset, run := 0, 0, 32
		if i >= 240 {
			first, offset, run = 240, 48, 4
		} else if i >= 160 {
			first, offset, run = 160, 32, 16
		}
		at[lane], power[lane] = offset+i%run, []int{1, 3, 9, 27, 81}[(i-first)/run]
	}
	fraction := b.and(b.do(opMulInt, b.bits(spaced(0, 8, 8, at)), b.perLane(power)), 0xff)
	return b.times(b.half(52), b.shift(b.do(opMulInt, fraction, b.integer(3)), -8), 1)
}

func q2K(b *builder) {
	scale := b.perGroup(16, func(t index) *expr { return b.times(b.half(80), b.bits(spaced(0, 4, 8, t)), 0) })
	minimum := b.perGroup(16, func(t index) *expr { return b.times(b.half(82), b.bits(spaced(0, 4, 8, t).after(4)), 0) })
	b.output(func(i index) *expr {
		return b.do(opSub, b.times(scale.at(i), b.bits(packed(16, 2, 32, i)), 0), minimum.at(i))
	})
}

func q3K(b *builder) {
	scale := b.perGroup(16, func(t index) *expr {
		return b.times(b.half(108), b.bits(packed(96, 4, 8, t), packed(104, 2, 4, t)), 32)
	})
	b.output(func(i index) *expr {
		return b.times(scale.at(i), b.bits(packed(32, 2, 32, i), packed(0, 1, 32, i)), 4)
	})
}

// withMinima is Q4_K or Q5_K.
func withMinima(b *builder, code func(i index) *expr) {
	factor := func(which int) groupValue {
		return b.perGroup(32, func(g index) *expr {
			low := g.each(func(g int) int { return pick(g < 4, 8*(4+4*which+g), 8*(8+g)+4*which) })
			high := g.each(func(g int) int { return pick(g < 4, 8*(4+4*which+g)+4, 8*(4*which+g)+6) })
			return b.times(b.half(2*which), b.bits(field{low, 4}, field{high, 2}), 0)
		})
	}
	scale, minimum := factor(0), factor(1)
	b.output(func(i index) *expr { return b.do(opSub, b.times(scale.at(i), code(i), 0), minimum.at(i)) })
}

func q6K(b *builder) {
	scale := b.perGroup(16, func(t index) *expr { return b.times(b.half(208), b.signedBytes(192, t), 0) })
	b.output(func(i index) *expr {
		return b.times(scale.at(i), b.bits(packed(0, 4, 64, i), packed(128, 2, 32, i)), 32)
	})
}

func iq4XS(b *builder) {
	scale := b.perGroup(32, func(g index) *expr {
		return b.times(b.half(0), b.bits(packed(4, 4, 1, g), packed(2, 2, 1, g)), 32)
	})
	b.output(func(i index) *expr { return b.scaledEntry(scale.at(i), packed(8, 4, 16, i)) })
}
