// Package mlx reads MLX's affine weights, for which w = code*scale + bias.
package mlx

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

func read(_ context.Context, r *quant.Release, codes *formats.Stored) (*quant.Weight, error) {
	w := r.Linear(codes, ".weight", "MLX", "U32")
	if w == nil {
		return nil, nil
	}
	scale, bias := w.Take(".scales"), w.Take(".biases")
	if scale == nil && bias == nil || scale != nil && scale.Type == "U8" { // U8 scales are MXFP4's.
		return nil, nil
	}
	settings := r.MLX(w.Stem())
	bits, group := settings.Integer("bits"), settings.Integer("group_size")
	if bits == 0 || group <= 0 {
		return w, quant.Unfit("without its config, its bits and group size are ambiguous")
	}
	storedBits := 32 * codes.Shape.Columns()
	if !slices.Contains([]int64{2, 3, 4, 5, 6, 8}, bits) || storedBits%bits != 0 || storedBits/bits%group != 0 {
		return w, quant.Unfit("its rows are not whole groups of %d codes of %d bits", group, bits)
	}
	w.Shape, w.Type = codes.Shape.WithColumns(storedBits/bits), fmt.Sprint("MLX", bits)
	groups := w.Shape.WithColumns(w.Shape.Columns() / group)
	if err := cmp.Or(quant.Require("scales", scale, groups, quant.Floats...), quant.Require("biases", bias, groups, quant.Floats...)); err != nil {
		return w, err
	}
	scaled := decode.Multiply(decode.Unsigned(codes.Data, int(bits)), decode.Runs(quant.Numbers(scale), group))
	w.Decoder = decode.Add(scaled, decode.Runs(quant.Numbers(bias), group))
	return w, nil
}
