// Package packed reads the pack-quantized integers of compressed-tensors, of 4 or 8 bits.
package packed

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/formats/decode"
	"github.com/ggufs/ggufs/formats/quant"
	"github.com/ggufs/ggufs/internal/span"
)

func init() { quant.Register(read) }

func read(ctx context.Context, r *quant.Release, codes *formats.Stored) (*quant.Weight, error) {
	w := r.Linear(codes, ".weight_packed", "compressed-tensors", "I32")
	if w == nil {
		return nil, nil
	}
	shape, scale, zero, order := w.Take(".weight_shape"), w.Take(".weight_scale"), w.Take(".weight_zero_point"), w.Take(".weight_g_idx")
	if err := cmp.Or(quant.Require("weight_shape", shape, formats.Shape{2}, "I64", "I32"), quant.Require("weight_scale", scale, nil, quant.Floats...)); err != nil {
		return w, err
	}
	dims, err := quant.Integers(ctx, shape)
	if err != nil {
		return w, err
	}
	bits := width(r, dims, codes.Shape)
	if bits == 0 {
		return w, quant.Unfit("its weight_shape and settings give neither 4 nor 8 bits")
	}
	w.Shape, w.Type = dims, fmt.Sprint("CT_INT", bits)
	if order == nil && r.EveryGroup("actorder", "group") {
		return w, quant.Unfit("its weight_g_idx is missing")
	}

	perWord := int64(32 / bits)
	a := quant.Affine{
		Codes:  decode.Crop(decode.Unsigned(codes.Data, bits), codes.Shape[1]*perWord, dims[1]),
		Scales: quant.Numbers(scale), ScaleShape: scale.Shape, Order: order,
		Zero: float32(int(1) << (bits - 1)), // Codes are offset, not two's complement.
	}
	if zero != nil || r.EveryGroup("symmetric", "false") {
		words, groups := span.Count(scale.Shape.Rows(), perWord), scale.Shape.Columns()
		if err := quant.Require("weight_zero_point", zero, formats.Shape{words, groups}, "I32"); err != nil {
			return w, err
		}
		// Zero points are packed down their columns.
		byGroup := decode.Unsigned(decode.TransposeWords(r.Cache, zero.Data, zero.Shape), bits)
		a.Zeros = decode.Transpose(r.Cache, byGroup, formats.Shape{groups, words * perWord})
	}
	return w, w.Decode(ctx, a)
}

// width returns the one number of bits that the shapes and the settings allow, or 0.
func width(r *quant.Release, shape, stored formats.Shape) (found int) {
	if formats.CheckShape(shape) != nil {
		return 0
	}
	for _, bits := range []int{4, 8} {
		configured := slices.ContainsFunc(r.Groups, func(g quant.Settings) bool { return g.Integer("num_bits") == int64(bits) })
		if (configured || len(r.Groups) == 0) && slices.Equal(stored, formats.Shape{shape[0], span.Count(shape[1], int64(32/bits))}) {
			if found != 0 {
				return 0
			}
			found = bits
		}
	}
	return found
}
