// Package awq reads 4-bit AWQ weights in the GEMM layout, which are stored transposed.
package awq

import (
	"cmp"
	"context"

	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/formats/decode"
	"github.com/ggufs/ggufs/formats/quant"
)

func init() { quant.Register(read) }

// From the lowest, a word's nibbles hold rows 0, 2, 4, 6, 1, 3, 5 and 7.
var interleaved = decode.NewNibbleLayout(decode.Counting, [8]int{0, 4, 1, 5, 2, 6, 3, 7})

func read(ctx context.Context, r *quant.Release, codes *formats.Stored) (*quant.Weight, error) {
	w := r.Linear(codes, ".qweight", "AWQ", "I32")
	if w == nil {
		return nil, nil
	}
	scale, zero := w.Take(".scales"), w.Take(".qzeros")
	if scale == nil || len(codes.Shape) != 2 || len(scale.Shape) != 2 || scale.Shape[1] != 8*codes.Shape[1] || codes.Shape[1] == 0 {
		return nil, nil
	}
	groups, rows := scale.Shape[0], scale.Shape[1]
	w.Shape = formats.Shape{rows, codes.Shape[0]}
	if r.Method != "" && r.Method != "awq" {
		return w, quant.Unfit("its tensors are AWQ's, but its quant_method is %.40q", r.Method)
	}
	if err := cmp.Or(quant.Require("scales", scale, nil, quant.Floats...), quant.Require("qzeros", zero, formats.Shape{groups, rows / 8}, "I32")); err != nil {
		return w, err
	}
	return w, w.Decode(ctx, quant.Affine{
		Codes:  decode.TransposeNibbles(r.Cache, codes.Data, codes.Shape, interleaved),
		Zeros:  decode.TransposeNibbles(r.Cache, zero.Data, zero.Shape, interleaved),
		Scales: decode.Transpose(r.Cache, quant.Numbers(scale), scale.Shape), ScaleShape: formats.Shape{rows, groups},
	})
}
