package decode

import (
	"cmp"
	"context"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/internal/kernel"
	"github.com/ggufs/ggufs/internal/span"
)

// Slice drops the first skip values.
func Slice(d formats.Decoder, skip int64) formats.Decoder {
	return Func(func(ctx context.Context, dst []float32, first int64) error {
		return formats.Read(ctx, d, dst, skip+first)
	})
}

// eachRow cuts a range at the ends of rows.
func eachRow(dst []float32, first, columns int64, read func(dst []float32, row, column int64) error) error {
	for row, column := first/columns, first%columns; len(dst) > 0; row, column = row+1, 0 {
		n := min(int64(len(dst)), columns-column)
		if err := read(dst[:n], row, column); err != nil {
			return err
		}
		dst = dst[n:]
	}
	return nil
}

// Rows gathers rows of the given length. For each, locate returns a decoder and where the row starts in it.
func Rows(columns int64, locate func(row int64) (formats.Decoder, int64)) formats.Decoder {
	return Func(func(ctx context.Context, dst []float32, first int64) error {
		return eachRow(dst, first, columns, func(dst []float32, row, column int64) error {
			d, start := locate(row)
			return formats.Read(ctx, d, dst, start+column)
		})
	})
}

// Crop drops the padding from rows that are stored longer than they are.
func Crop(d formats.Decoder, storedColumns, columns int64) formats.Decoder {
	if storedColumns == columns {
		return d
	}
	return Rows(columns, func(row int64) (formats.Decoder, int64) { return d, row * storedColumns })
}

// Columns widens the rows of d, which have width values: column c is a copy of column index[c].
// The index is little-endian int32, and the caller has checked its range.
func Columns(d formats.Decoder, width int64, index blob.Blob) formats.Decoder {
	columns := index.Size() / wordBytes
	return Func(func(ctx context.Context, dst []float32, first int64) error {
		firstRow, lastRow := first/columns, (first+int64(len(dst))-1)/columns
		low, high := int64(0), columns // the columns that are needed
		if firstRow == lastRow {
			low, high = first%columns, first%columns+int64(len(dst))
		}
		rows, picks := span.Floats.Get((lastRow-firstRow+1)*width), span.Bytes.Get((high-low)*wordBytes)
		defer span.Floats.Put(rows)
		defer span.Bytes.Put(picks)
		if err := cmp.Or(formats.Read(ctx, d, *rows, firstRow*width), index.ReadAt(ctx, *picks, low*wordBytes)); err != nil {
			return err
		}
		return eachRow(dst, first, columns, func(dst []float32, row, column int64) error {
			kernel.Gather(dst, (*rows)[(row-firstRow)*width:][:width], (*picks)[(column-low)*wordBytes:])
			return nil
		})
	})
}
