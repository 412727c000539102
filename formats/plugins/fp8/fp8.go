// Package fp8 reads weights of one byte each, FP8 or int8, that have a scale for the
// tensor, for each row, or for each group or block.
package fp8

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/formats/decode"
	"github.com/ggufs/ggufs/formats/quant"
)

func init() { quant.Register(read) }

var (
	codeTypes = []string{"F8_E4M3", "F8_E5M2", "F8_E4M3FNUZ", "F8_E5M2FNUZ", "I8"}
	// comfyTypes is what ComfyUI's formats hold, which it may label U8.
	comfyTypes = map[string]string{"float8_e4m3fn": "F8_E4M3", "float8_e5m2": "F8_E5M2", "mxfp8": "F8_E4M3"}
	// Other publishers pack two weights into an I8, with nothing in the tensors to show it.
	int8Methods = []string{"", "compressed-tensors", "modelopt"}

	// Every scale multiplies, the one named inverse too.
	linearScales  = []string{".weight_scale_inv", ".weight_scale", ".scale", ".qscale_weight", ".scale_weight"}
	stackedScales = []string{"_scale_inv", "_scale"}
	scaleTypes    = slices.Concat(quant.Floats, quant.Exponents)
)

func read(ctx context.Context, r *quant.Release, codes *formats.Stored) (*quant.Weight, error) {
	stem, linear := strings.CutSuffix(codes.Name, ".weight")
	dtype, comfy := codes.Type, r.Comfy(stem).Word("format")
	if dtype == "U8" {
		dtype = comfyTypes[comfy]
	}
	if !slices.Contains(codeTypes, dtype) {
		return nil, nil
	}
	w, suffixes, zeroSuffix := r.Weight(codes, stem, codes.Name, dtype), stackedScales, "_zero_point"
	if linear {
		suffixes, zeroSuffix = linearScales, ".weight_zero_point"
	}
	for _, suffix := range suffixes {
		w.Take(suffix)
	}
	if len(w.Parts) == 1 {
		return nil, nil // The fallback decides whether it should have had a scale.
	}
	scale, scales := w.Parts[1], len(w.Parts)-1
	if dtype == "I8" && scale.Type == "F8_E8M0" && scale.Name == stem+".scale" {
		return nil, nil // DeepSeek's FP4
	}
	w.Take(quant.ComfyMarker)
	zero := w.Take(zeroSuffix)
	if scales > 1 {
		return w, quant.Unfit("it has more than one scale")
	}
	if err := check(r, dtype, scale, zero); err != nil {
		return w, err
	}

	a := quant.Affine{Codes: decode.Numbers(dtype, codes.Data), Scales: quant.Scales(scale)}
	if comfy == "mxfp8" {
		const group = 32
		scales, err := r.TiledScales(scale, w.Shape, group, quant.Exponents...)
		w.Decoder = decode.Multiply(a.Codes, quant.Groups(scales, w.Shape, group))
		return w, err
	}
	if zero != nil {
		a.Zeros = quant.Numbers(zero)
	}
	var err error
	a.ScaleShape, err = scaleAxes(r, w.Shape, scale.Shape, scale.Name == codes.Name+"_scale" && !linear)
	return w, cmp.Or(err, w.Decode(ctx, a))
}

func check(r *quant.Release, dtype string, scale, zero *formats.Stored) error {
	if zero != nil || dtype == "I8" && r.EveryGroup("symmetric", "false") {
		if err := quant.Require("zero point", zero, scale.Shape, slices.Concat(codeTypes, quant.Floats, []string{"I32"})...); err != nil {
			return err
		}
	}
	if dtype != "I8" {
		return quant.Require("scale", scale, nil, scaleTypes...)
	}
	if !slices.Contains(int8Methods, r.Method) {
		return quant.Unfit("ggufs does not read the I8 weights of quant_method %.40q", r.Method)
	}
	return quant.Require("scale", scale, nil, quant.Floats...)
}

// scaleAxes puts the scale's axes where the weight has them.
func scaleAxes(r *quant.Release, weight, scale formats.Shape, fbgemmName bool) (formats.Shape, error) {
	switch {
	case len(weight) == 2 && len(scale) == 4 && scale[1] == 1 && scale[3] == 1: // ModelOpt's blocks
		return formats.Shape{scale[0], scale[2]}, nil
	case fbgemmName && len(weight) == 3 && slices.Equal(scale, formats.Shape{weight[0], weight[2], 1}):
		// fbgemm's down_proj scale runs along the last axis, in spite of its shape.
		if weight[1] == weight[2] && r.Method != "" && r.Method != "fbgemm_fp8" {
			return scale, quant.Unfit("its scale could run along either axis of its square experts")
		}
		return formats.Shape{weight[0], 1, weight[2]}, nil
	}
	return scale, nil
}
