package fs

import (
	"context"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/internal/kernel"
	"github.com/ggufs/ggufs/internal/span"
)

// An encoding writes each value in a fixed number of bytes.
type encoding struct {
	view, dtype string
	valueBytes  int64
	// encode is nil for float32, which is decoded straight into the reply.
	encode func(dst []byte, src []float32)
}

var (
	f32  = &encoding{"f32", "F32", 4, nil}
	text = &encoding{"text", "", kernel.TextBytes, kernel.ToText}

	standardEncodings = []*encoding{f32, {"f16", "F16", 2, kernel.ToF16}, {"bf16", "BF16", 2, kernel.ToBF16}}
	optionalEncodings = []*encoding{{"f8_e4m3", "F8_E4M3", 1, kernel.ToE4M3}, {"f8_e5m2", "F8_E5M2", 1, kernel.ToE5M2}}
)

// values is a tensor in an encoding. Every view of weights is built on it.
type values struct {
	*encoding
	tree   *Tree
	tensor *formats.Tensor
}

func (t *Tree) values(e *encoding, tensor *formats.Tensor) blob.Blob {
	if tensor.Plain != nil && tensor.Type == e.dtype && e != f32 {
		return tensor.Plain
	}
	return &values{e, t, tensor}
}

func (v *values) Size() int64 { return v.tensor.Shape.Elements() * v.valueBytes }

func (v *values) ReadAt(ctx context.Context, p []byte, off int64) error {
	if err := blob.CheckRange(v.Size(), p, off); err != nil {
		return err
	}
	tile := int64(formats.Tile)
	if v.encode != nil {
		tile /= 2 // It shares the core's cache with what it is encoded into.
	}
	return span.Read(&span.Bytes, p, off, v.valueBytes, tile*v.valueBytes, func(p []byte, off int64) error {
		return v.readValues(ctx, p, off/v.valueBytes)
	})
}

func (v *values) readValues(ctx context.Context, p []byte, first int64) error {
	count, grain := int64(len(p))/v.valueBytes, v.tensor.Decoder.Grain()
	v.tree.weightsDecoded.Add((span.Count(first+count, grain) - first/grain) * grain)
	if v.encode == nil {
		return formats.Read(ctx, v.tensor.Decoder, kernel.Floats(p), first)
	}
	tile := span.Floats.Get(count)
	defer span.Floats.Put(tile)
	if err := formats.Read(ctx, v.tensor.Decoder, *tile, first); err != nil {
		return err
	}
	v.encode(p, *tile)
	if columns := v.tensor.Shape.Columns(); v.encoding == text {
		for end := columns - first%columns; end <= count; end += columns {
			p[end*v.valueBytes-1] = '\n'
		}
	}
	return nil
}
