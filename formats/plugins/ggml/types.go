package ggml

import (
	"fmt"

	"github.com/ggufs/ggufs/formats/decode"
	"github.com/ggufs/ggufs/internal/kernel"
)

// A Type is one of ggml's tensor types.
type Type struct {
	Name string
	// Weights values take Bytes bytes. Both are 0 when the size is unknown.
	Weights, Bytes int64

	block *kernel.Block
	// wide lists the fields that a big-endian file swaps; nil means that no convention exists.
	wide []field
}

type field struct{ offset, size int }

func live(name string, block *kernel.Block, wide []field) Type {
	return Type{name, int64(block.Weights), int64(block.Bytes), block, wide}
}

func number(name string, block *kernel.Block) Type {
	return live(name, block, []field{{0, block.Bytes}})
}

func halves(offsets ...int) []field {
	fields := []field{}
	for _, offset := range offsets {
		fields = append(fields, field{offset, 2})
	}
	return fields
}

// FirstContestedID is the lowest id that forks of ggml use for types of their own.
const FirstContestedID = 41

var types = map[uint32]Type{
	0: number("F32", kernel.F32), 1: number("F16", kernel.F16), 30: number("BF16", kernel.BF16), 28: number("F64", kernel.F64),
	24: number("I8", kernel.I8), 25: number("I16", kernel.I16), 26: number("I32", kernel.I32), 27: number("I64", kernel.I64),

	2:  live("Q4_0", kernel.Q4_0, halves(0)),
	3:  live("Q4_1", kernel.Q4_1, halves(0, 2)),
	6:  live("Q5_0", kernel.Q5_0, []field{{0, 2}, {2, 4}}),
	7:  live("Q5_1", kernel.Q5_1, []field{{0, 2}, {2, 2}, {4, 4}}),
	8:  live("Q8_0", kernel.Q8_0, halves(0)),
	9:  live("Q8_1", kernel.Q8_1, nil),
	10: live("Q2_K", kernel.Q2K, halves(80, 82)),
	11: live("Q3_K", kernel.Q3K, halves(108)),
	12: live("Q4_K", kernel.Q4K, halves(0, 2)),
	13: live("Q5_K", kernel.Q5K, halves(0, 2)),
	14: live("Q6_K", kernel.Q6K, halves(208)),
	15: live("Q8_K", kernel.Q8K, nil),
	16: live("IQ2_XXS", kernel.IQ2XXS, nil),
	17: live("IQ2_XS", kernel.IQ2XS, nil),
	18: live("IQ3_XXS", kernel.IQ3XXS, nil),
	19: live("IQ1_S", kernel.IQ1S, nil),
	20: live("IQ4_NL", kernel.IQ4NL, halves(0)),
	21: live("IQ3_S", kernel.IQ3S, nil),
	22: live("IQ2_S", kernel.IQ2S, nil),
	23: live("IQ4_XS", kernel.IQ4XS, halves(0, 2)),
	29: live("IQ1_M", kernel.IQ1M, nil),
	34: live("TQ1_0", kernel.TQ1_0, halves(52)),
	35: live("TQ2_0", kernel.TQ2_0, halves(64)),
	39: live("MXFP4", kernel.MXFP4, halves()),
	40: live("NVFP4", kernel.NVFP4, halves()),
	41: live("Q1_0", kernel.Q1_0, halves(0)),
	42: live("Q2_0", kernel.Q2_0, halves(0)),

	// These were removed from ggml. Their rows are interleaved, so they do not read as Q4_0.
	31: {Name: "Q4_0_4_4", Weights: 32, Bytes: 18},
	32: {Name: "Q4_0_4_8", Weights: 32, Bytes: 18},
	33: {Name: "Q4_0_8_8", Weights: 32, Bytes: 18},
}

var typesByName = func() map[string]Type {
	byName := map[string]Type{}
	for _, t := range types {
		byName[t.Name] = t
	}
	return byName
}()

// TypeOf returns the type with that id in a GGUF file.
func TypeOf(id uint32) Type {
	if t, ok := types[id]; ok {
		return t
	}
	return Unknown(id)
}

// Unknown is a type of which only the id is known.
func Unknown(id uint32) Type { return Type{Name: fmt.Sprint("unknown_", id)} }

// Layout returns the decoder of a type's blocks, or nil.
func Layout(name string) decode.Layout {
	if block := typesByName[name].block; block != nil {
		return block
	}
	return nil
}
