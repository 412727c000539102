// Package gptq reads GPTQ weights of 2, 3, 4 or 8 bits, which are stored transposed.
package gptq

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/formats/decode"
	"github.com/ggufs/ggufs/formats/quant"
)

func init() { quant.Register(read) }

func read(ctx context.Context, r *quant.Release, codes *formats.Stored) (*quant.Weight, error) {
	w := r.Linear(codes, ".qweight", "GPTQ", "I32")
	if w == nil {
		return nil, nil
	}
	scale, zero, order := w.Take(".scales"), w.Take(".qzeros"), w.Take(".g_idx")
	if scale == nil || len(codes.Shape) != 2 || len(scale.Shape) != 2 || scale.Shape[1] != codes.Shape[1] || codes.Shape[1] == 0 {
		return nil, nil
	}
	if err := cmp.Or(quant.Require("scales", scale, nil, quant.Floats...), quant.Require("qzeros", zero, nil, "I32")); err != nil {
		return w, err
	}
	// Layers may differ in width, so it comes from the shapes.
	groups, rows := scale.Shape[0], scale.Shape[1]
	bits := 32 * zero.Shape.Columns() / rows
	if !slices.Contains([]int64{2, 3, 4, 8}, bits) || rows*bits%32 != 0 || 32*codes.Shape[0]%bits != 0 ||
		!slices.Equal(zero.Shape, formats.Shape{groups, rows * bits / 32}) {
		return w, quant.Unfit("its qzeros fit none of 2, 3, 4 and 8 bits")
	}
	w.Shape, w.Type = formats.Shape{rows, 32 * codes.Shape[0] / bits}, fmt.Sprint("GPTQ", bits)
	offset, err := zeroOffset(r)
	if err != nil {
		return w, err
	}
	if order == nil && groups > 1 && r.Settings.Is("desc_act", "true") {
		return w, quant.Unfit("its g_idx is missing")
	}
	zeros := decode.Add(decode.Unsigned(zero.Data, int(bits)), decode.Uniform(decode.Constant(offset)))
	return w, w.Decode(ctx, quant.Affine{
		// Codes are packed down the columns, so transposing whole words gives packed rows.
		Codes: decode.Unsigned(decode.TransposeWords(r.Cache, codes.Data, codes.Shape), int(bits)),
		Zeros: decode.Transpose(r.Cache, zeros, scale.Shape), Scales: decode.Transpose(r.Cache, quant.Numbers(scale), scale.Shape),
		ScaleShape: formats.Shape{rows, groups}, Order: order,
	})
}

// zeroOffset is what was taken from the zero points, which nothing in the tensors shows.
func zeroOffset(r *quant.Release) (float32, error) {
	if r.Method != "gptq" && (r.Method != "" || !r.Metadata.Has("quantize_config") && r.Settings["desc_act"] == nil) {
		return 0, quant.Unfit("without a GPTQ config, its zero points could be version 1 or 2")
	}
	switch format := r.Settings.Word("checkpoint_format", "format"); format {
	case "", "gptq":
		return 1, nil
	case "gptq_v2":
		return 0, nil
	default:
		return 0, quant.Unfit("ggufs does not read checkpoint_format %.40q", format)
	}
}
