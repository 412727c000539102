// Package decode has the stages that schemes build decoders from: unpacking stored
// bytes, combining values with scales, and moving rows and columns. Stages compose,
// since scales and zero points are decoders too.
package decode

import (
	"context"
	"math"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/internal/kernel"
	"github.com/ggufs/ggufs/internal/span"
)

// A Layout is a storage format made of equal blocks.
type Layout interface {
	Geometry() (weights, bytes int)
	// Decode fills dst, a whole number of blocks, from src.
	Decode(dst []float32, src []byte)
}

type blocks struct {
	layout Layout
	data   blob.Blob
}

// Blocks decodes data as one run of blocks.
func Blocks(layout Layout, data blob.Blob) formats.Decoder { return &blocks{layout, data} }

func (b *blocks) Grain() int64 {
	weights, _ := b.layout.Geometry()
	return int64(weights)
}

func (b *blocks) Decode(ctx context.Context, dst []float32, first int64) error {
	if b.layout == Layout(kernel.F32) {
		return b.data.ReadAt(ctx, kernel.Bytes(dst), 4*first)
	}
	weights, bytes := b.layout.Geometry()
	src := span.Bytes.Get(int64(len(dst) / weights * bytes))
	defer span.Bytes.Put(src)
	if err := b.data.ReadAt(ctx, *src, first/int64(weights)*int64(bytes)); err != nil {
		return err
	}
	b.layout.Decode(dst, *src)
	return nil
}

// A Table gives the value of each nibble.
type Table = [16]float32

var (
	// E2M1 is the four-bit float of MXFP4 and NVFP4.
	E2M1 = &Table{0, 0.5, 1, 1.5, 2, 3, 4, 6, float32(math.Copysign(0, -1)), -0.5, -1, -1.5, -2, -3, -4, -6}
	// Counting reads a nibble as an unsigned integer.
	Counting = &Table{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}
)

var numberLayouts = map[string]Layout{
	"F64": kernel.F64, "F32": kernel.F32, "F16": kernel.F16, "BF16": kernel.BF16, "BOOL": kernel.Bool,
	"I8": kernel.I8, "I16": kernel.I16, "I32": kernel.I32, "I64": kernel.I64,
	"U8": kernel.U8, "U16": kernel.U16, "U32": kernel.U32, "U64": kernel.U64,
	"F8_E4M3": kernel.E4M3, "F8_E5M2": kernel.E5M2, "F8_E8M0": kernel.E8M0,
	"F8_E4M3FNUZ": kernel.E4M3FNUZ, "F8_E5M2FNUZ": kernel.E5M2FNUZ,
	"F4": kernel.Nibbles(E2M1, false),
}

// Numbers decodes data of a safetensors type such as BF16. It returns nil for a type that has no real values.
func Numbers(dtype string, data blob.Blob) formats.Decoder {
	if layout := numberLayouts[dtype]; layout != nil && data != nil {
		return Blocks(layout, data)
	}
	return nil
}

// Nibbles decodes two indexes into table from each byte.
func Nibbles(data blob.Blob, table *Table, highFirst bool) formats.Decoder {
	return Blocks(kernel.Nibbles(table, highFirst), data)
}

// Unsigned decodes a little-endian stream of integers that are 1 to 8 bits wide.
func Unsigned(data blob.Blob, width int) formats.Decoder { return Blocks(kernel.Unsigned(width), data) }

type byteTable []float32

// ByteTable decodes each byte as an index into a table of 256 values.
func ByteTable(data blob.Blob, table *[256]float32) formats.Decoder {
	return Blocks(new(byteTable(table[:])), data)
}

func (*byteTable) Geometry() (weights, bytes int) { return 1, 1 }

func (t *byteTable) Decode(dst []float32, src []byte) {
	for i, b := range src {
		dst[i] = (*t)[b]
	}
}

// Func is a decoder that takes any range.
type Func func(ctx context.Context, dst []float32, first int64) error

// Grain implements formats.Decoder.
func (Func) Grain() int64 { return 1 }

// Decode implements formats.Decoder.
func (f Func) Decode(ctx context.Context, dst []float32, first int64) error {
	return f(ctx, dst, first)
}

// Constant gives v everywhere.
func Constant(v float32) formats.Decoder {
	return Func(func(_ context.Context, dst []float32, _ int64) error {
		for i := range dst {
			dst[i] = v
		}
		return nil
	})
}

// Deferred builds its decoder at the first read, so that opening a model reads no tables.
func Deferred(build func(context.Context) (formats.Decoder, error)) formats.Decoder {
	once := blob.Once(build)
	return Func(func(ctx context.Context, dst []float32, first int64) error {
		d, err := once(ctx)
		if err != nil {
			return err
		}
		return formats.Read(ctx, d, dst, first)
	})
}
