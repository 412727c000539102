package main

import "slices"

// An index says which item each lane is working on.
type index []int

func (x index) each(f func(int) int) index {
	out := make(index, len(x))
	for lane, i := range x {
		out[lane] = f(i)
	}
	return out
}

func (x index) over(n int) index { return x.each(func(i int) int { return i / n }) }

// stride returns the difference between neighbouring lanes, or -1 if it varies.
func (x index) stride() int {
	for lane := range x {
		if x[lane] != x[0]+lane*(x[1]-x[0]) {
			return -1
		}
	}
	return x[1] - x[0]
}

// vectors covers count items; spare lanes repeat the last one.
func (b *builder) vectors(count int) (all []index) {
	for first := 0; first < count; first += b.lanes {
		x := make(index, b.lanes)
		for lane := range x {
			x[lane] = min(first+lane, count-1)
		}
		all = append(all, x)
	}
	return all
}

// output stores value(i) for every value of the step.
func (b *builder) output(value func(i index) *expr) {
	laneBytes := b.dstBytes / b.values
	for _, i := range b.vectors(b.values) {
		b.store(dst, laneBytes*i[0], laneBytes, value(i))
	}
}

// A groupValue is computed once for each group of weights, and kept in the scratch.
type groupValue struct {
	b       *builder
	offset  int
	weights int
}

func (b *builder) perGroup(weights int, value func(group index) *expr) groupValue {
	v := groupValue{b, b.scratchBytes, weights}
	for _, group := range b.vectors(b.values / weights) {
		b.store(scratch, b.scratchBytes, 4, value(group))
		b.scratchBytes += 4 * b.lanes
	}
	return v
}

// at spreads the value over the weights i.
func (v groupValue) at(i index) *expr {
	b, group := v.b, i.over(v.weights)
	if group.stride() == 0 {
		return b.read(opSplat, scratch, 4, v.offset+4*group[0])
	}
	first := group[0] / b.lanes * b.lanes
	return b.do(opPermute, b.load(scratch, v.offset+4*first), b.perLane(group.each(func(g int) int { return g - first })))
}

// A field is an unsigned integer in the block, at a bit that each lane names for itself.
type field struct {
	bit   index
	width int
}

// packed is item k of an array of width-bit items at a byte offset. Each run of
// items fills the lowest free bits of as many bytes.
func packed(offset, width, run int, k index) field {
	return field{k.each(func(k int) int {
		return 8*(offset+run*(k/(8*run/width))+k%run) + width*(k/run%(8/width))
	}), width}
}

// spaced is item k of an array whose items start step bits apart.
func spaced(offset, width, step int, k index) field {
	return field{k.each(func(k int) int { return 8*offset + step*k }), width}
}

// after moves the field up by some bits.
func (f field) after(bits int) field {
	return field{f.bit.each(func(bit int) int { return bit + bits }), f.width}
}

// bits joins fields into one integer, least significant first.
func (b *builder) bits(fields ...field) (v *expr) {
	to := 0
	for _, f := range fields {
		if part := b.place(f, to); v == nil {
			v = part
		} else {
			v = b.or(v, part)
		}
		to += f.width
	}
	return v
}

// place puts the field at bit to of each lane, and clears the rest.
func (b *builder) place(f field, to int) *expr {
	v, from, filled := b.fetch(f)
	mask := (1<<f.width - 1) << to
	if from.stride() != 0 {
		v = b.do(opShiftLeftBy, v, b.perLane(from.each(func(bit int) int { return 32 - f.width - bit })))
		from, filled = index{32 - f.width}, 32
	}
	v = b.shift(v, to-from[0])
	if cleanAbove, cleanBelow := from[0]+f.width == filled, to == 0 || from[0] == 0; cleanAbove && cleanBelow {
		return v
	}
	return b.and(v, mask)
}

// fetch brings the field's bytes into the lanes in the cheapest way that stays inside
// the block. The field then starts at bit from, among the low filled bits.
func (b *builder) fetch(f field) (v *expr, from index, filled int) {
	first := f.bit.over(8)
	last := f.after(f.width - 1).bit.over(8)
	from = f.bit.each(func(bit int) int { return bit % 8 })
	for _, size := range []int{1, 2} {
		if first.stride() == size && slices.Max(from)+f.width <= 8*size && first[0]+size*b.lanes <= b.srcBytes {
			return b.read(opWiden, src, size, first[0]), from, 8 * size
		}
	}
	if start, ok := b.window(first, last, 4); ok {
		return b.read(opSplat, src, 4, start), f.after(-8 * start).bit, 32
	}
	starts := make(index, b.lanes/4)
	for _, size := range []int{8, 16} {
		if start, ok := b.window(first, last, size); ok && v == nil {
			v, starts = b.read(opSplat, src, size, start), starts.each(func(int) int { return start })
		}
	}
	if v == nil {
		for quad := range starts {
			start, ok := b.window(first[4*quad:][:4], last[4*quad:][:4], 16)
			if !ok {
				panic(b.name + ": four lanes of a field span more than 16 bytes")
			}
			starts[quad] = start
		}
		v = b.read(opWindows, src, 16, starts...)
	}
	control := make([]int, b.lanes)
	for lane := range control {
		start := starts[lane/4]
		control[lane] = 0x80800000 | (last[lane]-start)<<8 | (first[lane] - start)
	}
	return b.do(opShuffle, v, b.perLane(control)), from, 16
}

// window finds size bytes of the block that hold the bytes first to last.
func (b *builder) window(first, last index, size int) (start int, ok bool) {
	start = min(slices.Min(first), b.srcBytes-size)
	return start, start >= 0 && slices.Max(last) < start+size
}

// signedBytes is the int8 k of an array at offset.
func (b *builder) signedBytes(offset int, k index) *expr {
	return b.read(opWidenInt8, src, 1, offset+k[0])
}
