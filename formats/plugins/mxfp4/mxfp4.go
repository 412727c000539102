// Package mxfp4 reads MXFP4: E2M1 codes, low nibble first, with a power of two for each 32.
package mxfp4

import (
	"context"
	"slices"
	"strings"

	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/formats/decode"
	"github.com/ggufs/ggufs/formats/quant"
)

const (
	scheme = "MXFP4"
	group  = 32
)

func init() {
	quant.Register(readLinear)
	quant.Register(readBlocks)
}

// linearLayouts are those of DeepSeek, compressed-tensors and MLX.
var linearLayouts = []struct {
	codes, dtype string
	perItem      int64
	scale        string
	scaleTypes   []string
}{
	{".weight", "I8", 2, ".scale", []string{"F8_E8M0"}},
	{".weight_packed", "U8", 2, ".weight_scale", quant.Exponents},
	{".weight", "U32", 8, ".scales", []string{"U8"}},
}

func readLinear(_ context.Context, r *quant.Release, codes *formats.Stored) (*quant.Weight, error) {
	for _, layout := range linearLayouts {
		w := r.Linear(codes, layout.codes, scheme, layout.dtype)
		if w == nil {
			continue
		}
		scale := w.Take(layout.scale)
		if scale == nil || !slices.Contains(layout.scaleTypes, scale.Type) {
			continue
		}
		if mode := r.MLX(w.Stem()).Word("mode"); layout.dtype == "U32" && mode != "" && mode != "mxfp4" {
			w.Type = "MLX"
			return w, quant.Unfit("ggufs does not read mode %.40q", mode)
		}
		w.Shape = codes.Shape.WithColumns(codes.Shape.Columns() * layout.perItem)
		return w, rowMajor(w, codes, scale)
	}
	return nil, nil
}

func rowMajor(w *quant.Weight, codes, scale *formats.Stored) error {
	if w.Shape.Columns()%group != 0 {
		return quant.Unfit("its rows are not whole groups of %d", group)
	}
	if err := quant.Require("scale", scale, w.Shape.WithColumns(w.Shape.Columns()/group), quant.Exponents...); err != nil {
		return err
	}
	w.Decoder = decode.Multiply(decode.Nibbles(codes.Data, decode.E2M1, false), decode.Runs(quant.Scales(scale), group))
	return nil
}

var inOrder = decode.NewNibbleLayout(decode.E2M1, [8]int{0, 1, 2, 3, 4, 5, 6, 7})

// readBlocks takes gpt-oss: W.blocks in its original layout, and W_blocks in that of transformers.
func readBlocks(_ context.Context, r *quant.Release, codes *formats.Stored) (*quant.Weight, error) {
	stem, ok := strings.CutSuffix(codes.Name, "blocks")
	original, rank := strings.HasSuffix(stem, "."), len(codes.Shape)
	if !ok || !original && !strings.HasSuffix(stem, "_") || codes.Type != "U8" || rank < 3 {
		return nil, nil
	}
	w := r.Weight(codes, stem, stem[:len(stem)-1], scheme)
	scale := w.Take("scales")
	if codes.Shape.Columns() != group/2 || !original && rank != 4 {
		return w, quant.Unfit("its blocks are not shaped as gpt-oss's are")
	}
	w.Shape = codes.Shape[:rank-1].WithColumns(codes.Shape[rank-2] * group)
	if err := rowMajor(w, codes, scale); err != nil || original {
		return w, err
	}
	// Under these names, transformers has the last two axes swapped.
	experts, rows, columns := w.Shape[0], w.Shape[1], w.Shape[2]
	w.Shape = formats.Shape{experts, columns, rows}
	w.Decoder = decode.Multiply(
		decode.TransposeNibbles(r.Cache, codes.Data, formats.Shape{experts, rows, columns / 8}, inOrder),
		decode.Grid{Operands: decode.Transpose(r.Cache, quant.Scales(scale), scale.Shape), Shape: w.Shape, Block: formats.Shape{1, group, 1}})
	return w, nil
}
