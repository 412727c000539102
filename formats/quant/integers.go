package quant

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/formats/decode"
)

// Affine is a matrix of integer codes, for which w = (code - zero) * scale.
type Affine struct {
	// Zeros and Scales both have ScaleShape. Without Zeros, every zero is Zero.
	Codes, Zeros, Scales formats.Decoder
	Zero                 float32
	ScaleShape           formats.Shape
	// Order, if there is one, names the group of each column.
	Order *formats.Stored
}

func (a Affine) decoder(grid func(operands formats.Decoder) decode.Grid) formats.Decoder {
	centred := a.Codes
	if a.Zeros != nil {
		centred = decode.Subtract(centred, grid(a.Zeros))
	} else if a.Zero != 0 {
		centred = decode.Subtract(centred, decode.Uniform(decode.Constant(a.Zero)))
	}
	return decode.Multiply(centred, grid(a.Scales))
}

// Decode sets the weight's decoder. Its Shape must be final.
func (w *Weight) Decode(ctx context.Context, a Affine) error {
	shape := w.Shape
	block, fitErr := w.release.Fit(shape, a.ScaleShape)
	regular := func() formats.Decoder {
		return a.decoder(func(operands formats.Decoder) decode.Grid {
			return decode.Grid{Operands: operands, Shape: shape, Block: block}
		})
	}
	if a.Order == nil {
		if fitErr == nil {
			w.Decoder = regular()
		}
		return fitErr
	}
	if err := Require("g_idx", a.Order, formats.Shape{shape.Columns()}, "I32"); err != nil {
		return err
	}
	groups := a.ScaleShape.Columns()
	if len(a.ScaleShape) != 2 || a.ScaleShape[0] != shape.Rows() || groups > shape.Columns() {
		return misfit(shape, a.ScaleShape)
	}
	choose := func(ctx context.Context) (formats.Decoder, error) {
		order, err := readOrder(ctx, a.Order)
		switch {
		case err != nil:
			return nil, err
		case slices.Contains(order, unset):
			return regular(), fitErr
		case slices.Min(order) < 0 || slices.Max(order) >= groups:
			return nil, Unfit("its g_idx names a group that has no scale")
		case fitErr == nil && isRegular(order, block[1]):
			return regular(), nil
		}
		index := w.release.Cache.Over(nil, a.Order.Data, 64<<10) // Every row needs it.
		return a.decoder(func(operands formats.Decoder) decode.Grid {
			return decode.Runs(decode.Columns(operands, groups, index), 1)
		}), nil
	}
	// A bad order should withhold its weight, but a large mixture of experts has gigabytes of them.
	const mostCheckedAtOpen = 4096
	var err error
	if name := w.Name; len(w.release.Stored) > mostCheckedAtOpen {
		w.Decoder = decode.Deferred(func(ctx context.Context) (formats.Decoder, error) {
			d, err := choose(ctx)
			if err != nil {
				return nil, fmt.Errorf("tensor %.200q: %w", name, err)
			}
			return d, nil
		})
	} else {
		w.Decoder, err = choose(ctx)
	}
	return err
}

// unset fills the order of a weight that has none.
const unset = -1

func readOrder(ctx context.Context, s *formats.Stored) ([]int64, error) {
	const mostColumns = 1 << 24
	if n := s.Shape.Elements(); n == 0 || n > mostColumns {
		return nil, Unfit("its g_idx is empty or too long")
	}
	return Integers(ctx, s)
}

func isRegular(order []int64, group int64) bool {
	for column, g := range order {
		if g != int64(column)/group {
			return false
		}
	}
	return true
}

// Integers reads a small I32 or I64 tensor exactly.
func Integers(ctx context.Context, s *formats.Stored) ([]int64, error) {
	data, err := blob.Head(ctx, s.Data, s.Data.Size())
	values := make([]int64, s.Shape.Elements())
	for i := range values {
		if s.Type == "I32" {
			values[i] = int64(int32(binary.LittleEndian.Uint32(data[4*i:])))
		} else {
			values[i] = int64(binary.LittleEndian.Uint64(data[8*i:]))
		}
	}
	return values, err
}
