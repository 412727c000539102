// Package nvfp4 reads NVFP4: E2M1 codes, an E4M3 scale for each 16, and one float for the tensor.
package nvfp4

import (
	"cmp"
	"context"

	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/formats/decode"
	"github.com/ggufs/ggufs/formats/quant"
)

const (
	scheme    = "NVFP4"
	scaleType = "F8_E4M3"
	group     = 16
)

func init() { quant.Register(read) }

func read(_ context.Context, r *quant.Release, codes *formats.Stored) (*quant.Weight, error) {
	// ModelOpt and ComfyUI multiply by the tensor's float, and compressed-tensors divides.
	globalName, combine := "weight_scale_2", decode.Multiply
	w := r.Linear(codes, ".weight", scheme, "U8")
	if w == nil {
		globalName, combine = "weight_global_scale", decode.Divide
		if w = r.Linear(codes, ".weight_packed", scheme, "U8"); w == nil {
			return nil, nil
		}
	}
	scale, global := w.Take(".weight_scale"), w.Take("."+globalName)
	if global == nil && (scale == nil || scale.Type != scaleType) {
		return nil, nil
	}
	w.Take(quant.ComfyMarker)
	w.Shape = codes.Shape.WithColumns(2 * codes.Shape.Columns())
	if w.Shape.Columns()%group != 0 {
		return w, quant.Unfit("its rows are not whole groups of %d", group)
	}

	// ComfyUI has ModelOpt's names and, mostly, its shapes. Only its marker tells them apart.
	comfy := r.Comfy(w.Stem()).Word("format") == "nvfp4"
	var scales formats.Decoder
	var err error
	if comfy {
		scales, err = r.TiledScales(scale, w.Shape, group, scaleType)
	} else if err = quant.Require("weight_scale", scale, w.Shape.WithColumns(w.Shape.Columns()/group), scaleType); err == nil {
		scales = quant.Numbers(scale)
	}
	if err := cmp.Or(err, quant.RequireOne(globalName, global)); err != nil {
		return w, err
	}
	scales = combine(scales, decode.Uniform(quant.Numbers(global)))
	w.Decoder = decode.Multiply(decode.Nibbles(codes.Data, decode.E2M1, comfy), decode.Runs(scales, group))
	return w, nil
}
