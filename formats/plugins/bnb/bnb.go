// Package bnb reads the NF4, FP4 and int8 weights of bitsandbytes.
package bnb

import (
	"cmp"
	"context"
	"strings"

	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/formats/decode"
	"github.com/ggufs/ggufs/formats/quant"
	"github.com/ggufs/ggufs/internal/span"
)

func init() {
	quant.Register(read4Bit)
	quant.Register(readInt8)
}

type quantState struct {
	Shape        formats.Shape `json:"shape"`
	Block        int64         `json:"blocksize"`
	NestedBlock  int64         `json:"nested_blocksize"`
	NestedOffset *float64      `json:"nested_offset"`
}

// read4Bit ignores the type of the codes: they may be labelled BF16, F16 or F32.
func read4Bit(ctx context.Context, r *quant.Release, codes *formats.Stored) (*quant.Weight, error) {
	const statePrefix = ".quant_state.bitsandbytes__"
	if codes.Shape.Columns() != 1 && r.Find(codes.Name, ".absmax") == nil {
		return nil, nil
	}
	w := r.Weight(codes, codes.Name, codes.Name, "bitsandbytes 4-bit")
	var stored *formats.Stored
	for _, kind := range []string{"nf4", "fp4"} {
		if s := w.Take(statePrefix + kind); s != nil {
			stored, w.Type = s, "BNB_"+strings.ToUpper(kind)
		}
	}
	table := w.Take(".quant_map")
	if bare := r.Method == "bitsandbytes" && len(codes.Shape) == 2 && codes.Shape[0] > 1 && strings.HasSuffix(codes.Name, ".weight"); len(w.Parts) == 1 && !bare {
		return nil, nil
	}
	absmax, nestedTable, nestedAbsmax := w.Take(".absmax"), w.Take(".nested_quant_map"), w.Take(".nested_absmax")
	if err := cmp.Or(quant.Require("quant_state", stored, nil, "U8"), quant.Require("quant_map", table, formats.Shape{16}, "F32")); err != nil {
		return w, err
	}
	var state quantState
	if err := quant.ReadJSON(ctx, stored, &state); err != nil {
		return w, err
	}
	if state.Shape == nil || state.Block <= 0 || formats.CheckShape(state.Shape) != nil || span.Count(state.Shape.Elements(), 2) != codes.Data.Size() {
		return w, quant.Unfit("its quant_state does not fit")
	}
	w.Shape = state.Shape
	scales, err := blockScales(state, absmax, nestedTable, nestedAbsmax)
	nibbles := withTable(table, func(values []float32) formats.Decoder {
		return decode.Nibbles(codes.Data, (*decode.Table)(values), true)
	})
	w.Decoder = decode.Multiply(nibbles, decode.Runs(scales, state.Block))
	return w, err
}

func blockScales(state quantState, absmax, table, nestedAbsmax *formats.Stored) (formats.Decoder, error) {
	blocks := span.Count(state.Shape.Elements(), state.Block)
	if state.NestedBlock == 0 && table == nil && nestedAbsmax == nil {
		if err := quant.Require("absmax", absmax, formats.Shape{blocks}, "F32"); err != nil {
			return nil, err
		}
		return quant.Numbers(absmax), nil
	}
	if state.NestedBlock <= 0 || state.NestedOffset == nil {
		return nil, quant.Unfit("its quant_state lacks the settings of double quantization")
	}
	if err := cmp.Or(
		quant.Require("absmax", absmax, formats.Shape{blocks}, "U8"),
		quant.Require("nested_quant_map", table, formats.Shape{256}, "F32"),
		quant.Require("nested_absmax", nestedAbsmax, formats.Shape{span.Count(blocks, state.NestedBlock)}, "F32"),
	); err != nil {
		return nil, err
	}
	codes := withTable(table, func(values []float32) formats.Decoder { return decode.ByteTable(absmax.Data, (*[256]float32)(values)) })
	scaled := decode.Multiply(codes, decode.Runs(quant.Numbers(nestedAbsmax), state.NestedBlock))
	return decode.Add(scaled, decode.Uniform(decode.Constant(float32(*state.NestedOffset)))), nil
}

// withTable reads the checkpoint's own table at the first use.
func withTable(table *formats.Stored, build func(values []float32) formats.Decoder) formats.Decoder {
	return decode.Deferred(func(ctx context.Context) (formats.Decoder, error) {
		values := make([]float32, table.Shape.Elements())
		err := formats.Read(ctx, quant.Numbers(table), values, 0)
		return build(values), err
	})
}

func readInt8(ctx context.Context, r *quant.Release, codes *formats.Stored) (*quant.Weight, error) {
	w := r.Linear(codes, ".weight", "BNB_INT8", "I8")
	if w == nil {
		return nil, nil
	}
	scale := w.Take(".SCB")
	if scale == nil {
		return nil, nil
	}
	if order := w.Take(".weight_format"); order != nil {
		value := []byte{1}
		if order.Data.Size() == 1 {
			if err := order.Data.ReadAt(ctx, value, 0); err != nil {
				return w, err
			}
		}
		if value[0] != 0 {
			return w, quant.Unfit("its bitsandbytes weight_format is a GPU tiling, not row-major")
		}
	}
	if err := quant.Require("SCB", scale, formats.Shape{codes.Shape.Rows()}, "F32"); err != nil {
		return w, err
	}
	// bitsandbytes multiplies twice, in this order, and never divides.
	scaled := decode.Multiply(quant.Numbers(codes), decode.Runs(quant.Numbers(scale), codes.Shape.Columns()))
	w.Decoder = decode.Multiply(scaled, decode.Uniform(decode.Constant(1.0/127)))
	return w, nil
}
