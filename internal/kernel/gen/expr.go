package main

import (
	"fmt"
	"math"
	"slices"
)

type opcode int

const (
	opConstant   opcode = iota // words
	opLoad                     // size bytes
	opSplat                    // size bytes, repeated
	opWindows                  // 16 bytes from each offset
	opWiden                    // an unsigned integer of size bytes in each lane
	opWidenInt8                // a signed byte in each lane
	opGridRows                 // signed bytes of the table, size from each offset that the scratch holds
	opScaleTable               // entry 16+n of the table in all lanes, n being a byte of src
	opStore                    // the low size bytes

	opShuffle // bytes within each 16
	opPermute // lanes
	opLookup  // entries 0 to 15 of the table

	opShiftLeft
	opShiftRight
	opShiftLeftBy
	opAnd
	opOr
	opXor
	opAddInt
	opSubInt
	opMulInt // x86 keeps 16 bits of the product
	opMinInt
	opMaxInt
	opIfEqual
	opIfGreater

	opFloat
	opAdd
	opSub
	opMul
	opMin
	opMax

	opPack16
	opPack8
	opFromHalves
	opToHalves

	opLowDoubles
	opHighDoubles
	opAddDouble
	opSubDouble
	opMulDouble
)

// A base is one of the pointers that a routine works on.
type base int

const (
	dst base = iota
	src
	table
	scratch
)

// An expr is one vector. Equal expressions are one pointer, so they can share a register.
type expr struct {
	op      opcode
	args    []*expr
	base    base
	offsets []int
	size    int // bytes, or bits for a shift
	words   []uint32
}

// A builder collects the stores that make up one step of a routine.
type builder struct {
	routine
	lanes        int
	known        map[string]*expr
	stores       []*expr
	scratchBytes int
	usesLookup   bool
}

func newBuilder(r routine, lanes int) *builder {
	return &builder{routine: r, lanes: lanes, known: map[string]*expr{}}
}

// frameBytes leaves room to align the scratch to a cache line.
func (b *builder) frameBytes() int {
	if b.scratchBytes == 0 {
		return 0
	}
	return b.scratchBytes + 64
}

func (b *builder) intern(e expr) *expr {
	key := fmt.Sprint(e)
	if b.known[key] == nil {
		b.known[key] = &e
	}
	return b.known[key]
}

func (b *builder) do(op opcode, args ...*expr) *expr { return b.intern(expr{op: op, args: args}) }

func (b *builder) read(op opcode, from base, size int, offsets ...int) *expr {
	return b.intern(expr{op: op, base: from, size: size, offsets: offsets})
}

func (b *builder) load(from base, offset int) *expr { return b.read(opLoad, from, 4*b.lanes, offset) }

// store writes the lanes of v, which are packed to laneBytes each.
func (b *builder) store(to base, offset, laneBytes int, v *expr) {
	b.stores = append(b.stores, &expr{op: opStore, args: []*expr{v}, base: to, offsets: []int{offset}, size: laneBytes * b.lanes})
}

func (b *builder) perLane(values []int) *expr {
	words := make([]uint32, len(values))
	for i, v := range values {
		words[i] = uint32(v)
	}
	return b.intern(expr{op: opConstant, words: words})
}

func (b *builder) integer(v int) *expr    { return b.perLane(slices.Repeat([]int{v}, b.lanes)) }
func (b *builder) number(v float32) *expr { return b.integer(int(math.Float32bits(v))) }

func (b *builder) and(v *expr, mask int) *expr { return b.do(opAnd, v, b.integer(mask)) }
func (b *builder) plus(v *expr, n int) *expr   { return b.do(opAddInt, v, b.integer(n)) }
func (b *builder) or(x, y *expr) *expr         { return b.do(opOr, x, y) }
func (b *builder) float(v *expr) *expr         { return b.do(opFloat, v) }

// shift moves bits up, or down when by is negative.
func (b *builder) shift(v *expr, by int) *expr {
	switch {
	case by > 0:
		return b.intern(expr{op: opShiftLeft, args: []*expr{v}, size: by})
	case by < 0:
		return b.intern(expr{op: opShiftRight, args: []*expr{v}, size: -by})
	}
	return v
}

// times multiplies scale by the integer code, less its bias.
func (b *builder) times(scale, code *expr, bias int) *expr {
	if bias != 0 {
		code = b.plus(code, -bias)
	}
	return b.do(opMul, scale, b.float(code))
}

// halves converts lanes that hold float16 bit patterns.
func (b *builder) halves(v *expr) *expr { return b.do(opFromHalves, b.do(opPack16, v)) }

// half is the float16 at a byte of the block, in all lanes.
func (b *builder) half(offset int) *expr {
	return b.do(opFromHalves, b.read(opSplat, src, 2, offset))
}

func (b *builder) lookup(index *expr) *expr {
	b.usesLookup = true
	if b.lanes == 4 { // NEON looks up bytes, not lanes.
		index = b.plus(b.do(opMulInt, index, b.integer(0x04040404)), 0x03020100)
	}
	return b.do(opLookup, index)
}
