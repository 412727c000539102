package main

import "math/bits"

// The grid types take each row of 4 or 8 weights from a table of signed bytes.

const signBit = 1 << 31

func gridRoutines() []routine {
	return []routine{
		decoder("iq2XXS", 256, 66, iq2XXS), decoder("iq2XS", 256, 74, iq2XS), decoder("iq2S", 256, 82, iq2S),
		decoder("iq3XXS", 256, 98, iq3XXS), decoder("iq3S", 256, 110, iq3S),
		decoder("iq1S", 256, 50, iq1S), decoder("iq1M", 256, 56, iq1M),
	}
}

// gridValues returns the grid's value for each weight, given the number of each row.
func (b *builder) gridValues(rowWeights int, row func(r index) *expr) func(i index) *expr {
	piece := min(rowWeights, b.lanes)
	offsets := b.perGroup(piece, func(p index) *expr {
		offset := b.shift(row(p.over(rowWeights/piece)), bits.TrailingZeros(uint(rowWeights)))
		if piece < rowWeights {
			offset = b.or(offset, b.perLane(p.each(func(p int) int { return p * piece % rowWeights })))
		}
		return offset
	})
	return func(i index) *expr {
		var slots []int
		for lane := 0; lane < b.lanes; lane += piece {
			slots = append(slots, offsets.offset+4*(i[lane]/piece))
		}
		return b.float(b.read(opGridRows, scratch, piece, slots...))
	}
}

// oddScale is d * (2n+1) * unit. Every product is exact, so their order is free.
func (b *builder) oddScale(weights int, d *expr, unit float32, n func(group index) field) groupValue {
	if unit != 1 {
		d = b.do(opMul, d, b.number(unit))
	}
	return b.perGroup(weights, func(group index) *expr { return b.times(d, b.place(n(group), 1), -1) })
}

// paritySigns returns sign bits, given seven of each eight; the last makes their count even.
func (b *builder) paritySigns(seven func(r index) field) func(i index) *expr {
	signs := b.perGroup(8, func(r index) *expr {
		stored := b.bits(seven(r))
		parity := stored
		for _, by := range []int{4, 2, 1} {
			parity = b.do(opXor, parity, b.shift(parity, by))
		}
		return b.or(stored, b.and(parity, 0x80))
	})
	return func(i index) *expr {
		return b.and(b.do(opShiftLeftBy, signs.at(i), b.perLane(i.each(func(i int) int { return 31 - i%8 }))), signBit)
	}
}

func (b *builder) storedSigns(offset int) func(i index) *expr {
	return func(i index) *expr { return b.place(packed(offset, 1, 1, i), 31) }
}

func (b *builder) signedGrid(scale groupValue, value, sign func(i index) *expr) {
	b.output(func(i index) *expr { return b.do(opXor, b.do(opMul, scale.at(i), value(i)), sign(i)) })
}

// quartered is item r of an array with four items in each word, and words wordBits apart.
func quartered(offset, width, wordBits int, r index) field {
	return field{r.each(func(r int) int { return 8*offset + wordBits*(r/4) + width*(r%4) }), width}
}

func iq2XXS(b *builder) {
	b.signedGrid(
		b.oddScale(16, b.half(0), 0.125, func(t index) field { return spaced(6, 4, 64, t.over(2)).after(28) }),
		b.gridValues(8, func(r index) *expr { return b.bits(quartered(2, 8, 64, r)) }),
		b.paritySigns(func(r index) field { return quartered(6, 7, 64, r) }))
}

func iq2XS(b *builder) {
	b.signedGrid(
		b.oddScale(16, b.half(0), 0.125, func(t index) field { return packed(66, 4, 1, t) }),
		b.gridValues(8, func(r index) *expr { return b.bits(spaced(2, 9, 16, r)) }),
		b.paritySigns(func(r index) field { return spaced(2, 7, 16, r).after(9) }))
}

func iq2S(b *builder) {
	b.signedGrid(
		b.oddScale(16, b.half(0), 0.125, func(t index) field { return packed(74, 4, 1, t) }),
		b.gridValues(8, func(r index) *expr { return b.bits(spaced(2, 8, 8, r), packed(66, 2, 1, r)) }),
		b.storedSigns(34))
}

func iq3XXS(b *builder) {
	b.signedGrid(
		b.oddScale(32, b.half(0), 0.25, func(g index) field { return spaced(66, 4, 32, g).after(28) }),
		b.gridValues(4, func(r index) *expr { return b.bits(spaced(2, 8, 8, r)) }),
		b.paritySigns(func(r index) field { return quartered(66, 7, 32, r) }))
}

func iq3S(b *builder) {
	b.signedGrid(
		b.oddScale(32, b.half(0), 1, func(g index) field { return packed(106, 4, 1, g) }),
		b.gridValues(4, func(r index) *expr { return b.bits(spaced(2, 8, 8, r), packed(66, 1, 1, r)) }),
		b.storedSigns(74))
}

// shiftedGrid is IQ1, whose values are moved by an eighth either way.
func (b *builder) shiftedGrid(scale groupValue, value func(i index) *expr, weights int, down func(group index) field) {
	delta := b.perGroup(weights, func(group index) *expr { return b.or(b.place(down(group), 31), b.number(0.125)) })
	b.output(func(i index) *expr { return b.do(opMul, scale.at(i), b.do(opAdd, value(i), delta.at(i))) })
}

func iq1S(b *builder) {
	b.shiftedGrid(
		b.oddScale(32, b.half(0), 1, func(g index) field { return spaced(34, 3, 16, g).after(12) }),
		b.gridValues(8, func(r index) *expr { return b.bits(spaced(2, 8, 8, r), quartered(34, 3, 16, r)) }),
		32, func(g index) field { return spaced(34, 1, 16, g).after(15) })
}

func iq1M(b *builder) {
	var nibbles []field
	for word := range 4 {
		nibbles = append(nibbles, spaced(48+2*word, 4, 0, make(index, b.lanes)).after(12))
	}
	b.shiftedGrid(
		b.oddScale(16, b.halves(b.bits(nibbles...)), 1, func(t index) field { return quartered(48, 3, 16, t) }),
		b.gridValues(8, func(r index) *expr { return b.bits(spaced(0, 8, 8, r), spaced(32, 3, 4, r)) }),
		8, func(r index) field { return spaced(32, 1, 4, r).after(3) })
}
