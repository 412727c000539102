package decode

import (
	"context"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/ggufs/ggufs/cache"
	"github.com/ggufs/ggufs/formats"
)

// positions gives each value its own number.
var positions = Func(func(_ context.Context, dst []float32, first int64) error {
	for i := range dst {
		dst[i] = float32(first + int64(i))
	}
	return nil
})

// requireValues reads a random range.
func requireValues(t *rapid.T, d formats.Decoder, count int64, want func(at int64) int64) {
	first := rapid.Int64Range(0, count-1).Draw(t, "first")
	got := make([]float32, count-first-rapid.Int64Range(0, count-first).Draw(t, "unread"))
	if err := formats.Read(t.Context(), d, got, first); err != nil {
		t.Fatal(err)
	}
	for i, v := range got {
		if at := first + int64(i); v != float32(want(at)) {
			t.Fatalf("value %d is %v, want %v", at, v, want(at))
		}
	}
}

func TestGridOfAnyRank(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var shape, block formats.Shape
		for _, longest := range []int64{300, 40, 6, 3}[:rapid.IntRange(0, 4).Draw(t, "rank")] {
			length := longest + 1 - rapid.Int64Range(1, longest).Draw(t, "length")
			shape, block = slices.Insert(shape, 0, length), slices.Insert(block, 0, rapid.Int64Range(1, length+1).Draw(t, "block"))
		}
		requireValues(t, Add(Constant(0), Grid{positions, shape, block}), shape.Elements(), func(at int64) (operand int64) {
			stride := int64(1)
			for axis, length := range slices.Backward(shape) {
				operand += at % length / block[axis] * stride
				at, stride = at/length, stride*((length+block[axis]-1)/block[axis])
			}
			return operand
		})
	})
}

func TestTransposeInBands(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows, columns := 400-rapid.Int64Range(0, 399).Draw(t, "rows"), 300-rapid.Int64Range(0, 299).Draw(t, "columns")
		shape := formats.Shape{rapid.Int64Range(1, 3).Draw(t, "matrices"), rows, columns}
		blocks := cache.New(rapid.SampledFrom([]int64{0, 200 << 10, 64 << 20}).Draw(t, "cache"))
		requireValues(t, Transpose(blocks, positions, shape), shape.Elements(), func(at int64) int64 {
			inMatrix := at % (rows * columns)
			return at - inMatrix + inMatrix%rows*columns + inMatrix/rows
		})
	})
}
