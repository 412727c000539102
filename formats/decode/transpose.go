package decode

import (
	"context"
	"runtime"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/cache"
	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/internal/kernel"
	"github.com/ggufs/ggufs/internal/span"
)

const wordBytes = 4

// TransposeWords swaps the last two axes of data, an array of 32-bit words with the given
// shape. One output row needs a piece of every stored row, so rows are made a band at a time,
// which the cache keeps. Packed codes are best transposed like this, before they are expanded.
func TransposeWords(c *cache.Cache, data blob.Blob, shape formats.Shape) blob.Blob {
	const leastBand, largestBand = 64 << 10, 8 << 20
	t := &transposed{data, max(shape[len(shape)-2], 1), shape.Columns()}
	rowBytes := t.rows * wordBytes
	// A stream keeps two bands of codes, and as many of scales and of zero points.
	band := min(max(c.Stats().Limit/8, leastBand), largestBand)
	return c.Over(nil, t, max(band/rowBytes, 1)*rowBytes)
}

// Transpose is TransposeWords for the values of a decoder.
func Transpose(c *cache.Cache, d formats.Decoder, shape formats.Shape) formats.Decoder {
	return Blocks(kernel.F32, TransposeWords(c, &floats{d, shape.Elements()}, shape))
}

// TransposeNibbles decodes rows from words of the given shape, in which each word holds one
// column of eight rows.
func TransposeNibbles(c *cache.Cache, data blob.Blob, shape formats.Shape, layout *NibbleLayout) formats.Decoder {
	words, columns := TransposeWords(c, data, shape), shape[len(shape)-2]
	var nibbles [len(layout)]formats.Decoder
	for r := range nibbles {
		nibbles[r] = Blocks(layout[r], words)
	}
	return Rows(columns, func(row int64) (formats.Decoder, int64) { return nibbles[row%8], row / 8 * columns })
}

// A NibbleLayout says how the eight nibbles of a word make eight rows.
type NibbleLayout [8]Layout

// NewNibbleLayout reads row r from nibble order[r], counting from the lowest, as an index into table.
func NewNibbleLayout(table *Table, order [8]int) *NibbleLayout {
	layout := new(NibbleLayout)
	for r, nibble := range order {
		layout[r] = kernel.WordNibble(table, nibble)
	}
	return layout
}

// transposed only takes reads of whole output rows.
type transposed struct {
	blob.Blob
	rows, columns int64 // of a stored matrix
}

func (t *transposed) ReadAt(ctx context.Context, p []byte, off int64) error {
	ctx = blob.Streaming(ctx) // A band runs through the whole matrix.
	for dst, first := kernel.Floats(p), off/wordBytes/t.rows; len(dst) > 0; {
		matrix, column := first/t.columns, first%t.columns
		width := min(int64(len(dst))/t.rows, t.columns-column, formats.Tile)
		if err := t.readColumns(ctx, dst, matrix*t.rows*t.columns+column, width); err != nil {
			return err
		}
		dst, first = dst[width*t.rows:], first+width
	}
	return nil
}

// readColumns turns width columns, the first of which starts at a given word, into rows of dst.
func (t *transposed) readColumns(ctx context.Context, dst []float32, start, width int64) error {
	// Reading across a gap of this many words costs less than another call.
	const shortGap = 2048
	stride := width
	if t.columns-width < shortGap && t.columns <= formats.Tile {
		stride = t.columns
	}
	step := formats.Tile / stride
	if step > 16 {
		step -= step % 16 // whole cache lines of dst
	}
	readRows := func(row int64) error {
		rows := min(step, t.rows-row)
		tile, run := span.Floats.Get((rows-1)*stride+width), width
		defer span.Floats.Put(tile)
		if stride == t.columns {
			run = int64(len(*tile))
		}
		for at := int64(0); at < int64(len(*tile)); at += run {
			if err := t.Blob.ReadAt(ctx, kernel.Bytes((*tile)[at:at+run]), (start+(row+at/width)*t.columns)*wordBytes); err != nil {
				return err
			}
		}
		kernel.Transpose(dst[row:], *tile, int(rows), int(width), int(t.rows), int(stride))
		return nil
	}
	// Every reader of the tensor waits for this band, so their cores are free.
	return formats.Parallel(int(span.Count(t.rows, step)), min(runtime.GOMAXPROCS(0), 4), func(i int) error { return readRows(int64(i) * step) })
}

// floats only takes reads of whole values.
type floats struct {
	decoder formats.Decoder
	count   int64
}

func (f *floats) Size() int64 { return f.count * wordBytes }

func (f *floats) ReadAt(ctx context.Context, p []byte, off int64) error {
	return formats.Read(ctx, f.decoder, kernel.Floats(p), off/wordBytes)
}
