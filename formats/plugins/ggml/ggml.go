// Package ggml decodes the tensor types of ggml, which GGUF files hold.
package ggml

import (
	"context"
	"slices"
	"strings"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/formats/decode"
	"github.com/ggufs/ggufs/internal/span"
)

func init() {
	formats.RegisterScheme("gguf", claimScaled)
	formats.RegisterFallback("gguf", claimRest)
}

func claimRest(_ context.Context, c *formats.Checkpoint) (tensors []formats.Tensor, _ error) {
	for s := range c.Unclaimed() {
		if typesByName[s.Type].block != nil {
			tensors = append(tensors, tensor(c, s))
		}
	}
	return tensors, nil
}

func tensor(c *formats.Checkpoint, s *formats.Stored) formats.Tensor {
	t, kind, data := s.Tensor(), typesByName[s.Type], s.Data
	if s.BigEndian {
		if kind.wide == nil {
			return t.Withhold("%s has no agreed big-endian layout", s.Type)
		}
		data = &swapped{data, kind}
	}
	t.Decoder = decode.Blocks(kind.block, data)
	if kind.Weights == 1 {
		t.Plain = data
	}
	// ComfyUI reshapes a tensor to quantize it, and records what it was.
	if key := "comfy.gguf.orig_shape." + s.Name; c.Metadata.Has(key) {
		shape, ok := formats.List[int64](&c.Metadata, key)
		if !ok || formats.CheckShape(shape) != nil || formats.Shape(shape).Elements() != s.Shape.Elements() {
			return t.Withhold("its comfy.gguf.orig_shape does not fit")
		}
		t.Shape = shape
	}
	return t
}

// claimScaled takes NVFP4 weights that have a second scale, for the tensor or for each expert.
func claimScaled(_ context.Context, c *formats.Checkpoint) (tensors []formats.Tensor, _ error) {
	for _, s := range c.Stored {
		if s.Type != "NVFP4" {
			continue
		}
		t := tensor(c, s)
		for _, scale := range []*formats.Stored{c.Find(strings.TrimSuffix(s.Name, ".weight"), ".scale"), c.Find(s.Name, ".scale")} {
			if scale != nil && !slices.Contains(t.Parts, scale) {
				t.Parts = append(t.Parts, scale)
			}
		}
		if len(t.Parts) > 1 && t.Decoder != nil {
			t = withSecondScale(c, t)
		}
		tensors = append(tensors, t)
	}
	return tensors, nil
}

func withSecondScale(c *formats.Checkpoint, t formats.Tensor) formats.Tensor {
	scale := t.Parts[1]
	count := scale.Shape.Elements()
	perExpert := len(t.Shape) >= 3 && count == t.Shape[0] && count > 0
	if len(t.Parts) > 2 || !slices.Contains([]string{"F32", "F16", "BF16"}, scale.Type) || count != 1 && !perExpert {
		return t.Withhold("its NVFP4 .scale is neither one float nor one for each expert")
	}
	factors := tensor(c, scale)
	if factors.Decoder == nil {
		return t.Withhold("its NVFP4 .scale is withheld")
	}
	t.Decoder = decode.Multiply(t.Decoder, decode.Runs(factors.Decoder, t.Shape.Elements()/count))
	return t
}

// swapped is big-endian blocks, turned little-endian.
type swapped struct {
	blob.Blob
	kind Type
}

func (s *swapped) ReadAt(ctx context.Context, p []byte, off int64) error {
	return span.Read(&span.Bytes, p, off, s.kind.Bytes, formats.Tile, func(p []byte, off int64) error {
		err := s.Blob.ReadAt(ctx, p, off)
		for block := range slices.Chunk(p, int(s.kind.Bytes)) {
			for _, f := range s.kind.wide {
				slices.Reverse(block[f.offset:][:f.size])
			}
		}
		return err
	})
}
