package quant

import (
	"context"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/formats/decode"
	"github.com/ggufs/ggufs/internal/span"
)

// ComfyUI stores one-byte scales as cuBLAS wants them: in tiles of 128 rows and 4 columns.
const tileRows, tileColumns = 128, 4

// TiledScales decodes such scales for a weight with one for each group of columns.
func (r *Release) TiledScales(scale *formats.Stored, weight formats.Shape, group int64, types ...string) (formats.Decoder, error) {
	if len(weight) != 2 {
		return nil, Unfit("tiled scales need a matrix")
	}
	groups := span.Count(weight[1], group)
	padded := formats.Shape{span.Count(weight[0], tileRows) * tileRows, span.Count(groups, tileColumns) * tileColumns}
	if err := Require("tiled scale", scale, padded, types...); err != nil {
		return nil, err
	}
	rowMajor := r.Cache.Over(nil, &untiled{scale.Data, padded[1]}, max(tileRows*padded[1], 1))
	return decode.Crop(Scales(&formats.Stored{Type: scale.Type, Data: rowMajor}), padded[1], groups), nil
}

// untiled only takes reads of one row of tiles.
type untiled struct {
	blob.Blob
	columns int64
}

func (u *untiled) ReadAt(ctx context.Context, p []byte, off int64) error {
	tiles := span.Bytes.Get(int64(len(p)))
	defer span.Bytes.Put(tiles)
	if err := u.Blob.ReadAt(ctx, *tiles, off); err != nil {
		return err
	}
	for row := range int64(tileRows) {
		for column := int64(0); column < u.columns; column += tileColumns {
			*(*[tileColumns]byte)(p[row*u.columns+column:]) = [tileColumns]byte((*tiles)[column*tileRows+row%32*16+row/32*4:])
		}
	}
	return nil
}
