package decode

import (
	"context"

	"github.com/ggufs/ggufs/formats"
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
