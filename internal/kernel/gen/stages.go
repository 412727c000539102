package main

import "fmt"

// stageRoutines are the pieces that safetensors schemes are assembled from.
func stageRoutines() []routine {
	routines := []routine{
		direct("lowNibbles", 32, 16, func(b *builder, i index) *expr { return b.lookup(b.bits(spaced(0, 4, 4, i))) }),
		direct("highNibbles", 32, 16, func(b *builder, i index) *expr {
			return b.lookup(b.bits(spaced(0, 4, 4, i.each(func(i int) int { return i ^ 1 }))))
		}),
		// The word after the table is the shift that brings the wanted nibble to the top.
		direct("wordNibbles", 32, 128, func(b *builder, i index) *expr {
			return b.lookup(b.shift(b.do(opShiftLeftBy, b.load(src, 4*i[0]), b.read(opSplat, table, 4, 64)), -28))
		}),
		// The word after the table is the index of its first entry. Lower indexes keep what dst has.
		{name: "gather", scalable: true, values: 4, srcBytes: 16, dstBytes: 16, describe: func(b *builder) {
			b.output(func(i index) *expr {
				at := b.load(src, 4*i[0])
				return b.do(opIfGreater, b.read(opSplat, table, 4, 64), at, b.load(dst, 4*i[0]), b.lookup(b.and(at, 15)))
			})
		}},
	}
	for _, width := range []int{2, 3, 4, 5, 6, 8} {
		routines = append(routines, direct(fmt.Sprint("unsigned", width), 32, 4*width, func(b *builder, i index) *expr {
			return b.float(b.bits(spaced(0, width, width, i)))
		}))
	}
	for _, a := range []struct {
		name string
		op   opcode
	}{{"multiply", opMul}, {"add", opAdd}, {"subtract", opSub}} {
		grouped := direct(a.name+"Groups", 16, 4, func(b *builder, i index) *expr {
			return b.do(a.op, b.load(dst, 4*i[0]), b.read(opSplat, src, 4, 0))
		})
		grouped.grouped = true
		routines = append(routines, grouped, direct(a.name+"Pairs", 16, 64, func(b *builder, i index) *expr {
			return b.do(a.op, b.load(dst, 4*i[0]), b.load(src, 4*i[0]))
		}))
	}
	return routines
}
