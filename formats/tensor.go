// Package formats turns a source into a Model: named tensors that decode to float32.
//
// It knows no file format. Containers, schemes and exporters register themselves,
// so a program imports the ones that it wants, usually all:
//
//	import _ "github.com/ggufs/ggufs/formats/plugins/all"
package formats

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/internal/span"
)

// A Shape is in numpy's order: the last axis varies fastest.
type Shape []int64

// Elements is the number of values.
func (s Shape) Elements() int64 {
	n := int64(1)
	for _, d := range s {
		n *= d
	}
	return n
}

// Columns is the length of a row, which is 1 for a scalar.
func (s Shape) Columns() int64 {
	if len(s) == 0 {
		return 1
	}
	return s[len(s)-1]
}

// Rows counts the rows of all leading axes together.
func (s Shape) Rows() int64 { return s[:max(len(s)-1, 0)].Elements() }

// WithColumns is the shape with another length of row.
func (s Shape) WithColumns(n int64) Shape {
	lead := max(len(s)-1, 0)
	return append(s[:lead:lead], n)
}

// String writes 4096x14336, or nothing for a scalar.
func (s Shape) String() string {
	dims := make([]string, len(s))
	for i, d := range s {
		dims[i] = strconv.FormatInt(d, 10)
	}
	return strings.Join(dims, "x")
}

// Stored is a tensor as its container holds it.
type Stored struct {
	Name, Type string
	Shape      Shape
	// Data is nil when the type, and so the size, is unknown.
	Data      blob.Blob
	BigEndian bool

	// These are set while the schemes run. A marker may be claimed, and have no owner.
	claimed bool
	owner   *Tensor
}

// A Tensor is a weight as the unquantized model has it.
type Tensor struct {
	Name, Type string
	Shape      Shape
	// Parts is the stored weight, then its companions, such as scales.
	Parts []*Stored
	// Decoder gives the values in row-major order. It is nil when the tensor is withheld.
	Decoder Decoder
	// Withheld says why the values cannot be known. Tensors with equal reasons are reported together.
	Withheld string
	// Plain is the little-endian data of a tensor that is just numbers of Type, else nil.
	Plain blob.Blob
}

// Withhold returns a copy of t that has no values, for the given reason.
func (t Tensor) Withhold(format string, args ...any) Tensor {
	t.Decoder, t.Plain, t.Withheld = nil, nil, fmt.Sprintf(format, args...)
	return t
}

// Tensor starts a logical tensor that has the name, type and shape of s.
func (s *Stored) Tensor() Tensor {
	return Tensor{Name: s.Name, Type: s.Type, Shape: s.Shape, Parts: []*Stored{s}}
}

// StoredBytes is the size of all parts, and whether that is known.
func (t *Tensor) StoredBytes() (n int64, known bool) {
	for _, part := range t.Parts {
		if part.Data == nil {
			return 0, false
		}
		n += part.Data.Size()
	}
	return n, true
}

// IsInteger reports whether the tensor is unscaled integers or booleans.
func (t *Tensor) IsInteger() bool {
	return t.Plain != nil && (t.Type == "BOOL" || strings.HasPrefix(t.Type, "I") || strings.HasPrefix(t.Type, "U"))
}

// Read fills dst with the values from number first on.
func (t *Tensor) Read(ctx context.Context, dst []float32, first int64) error {
	if t.Decoder == nil {
		return fmt.Errorf("tensor %.200q is withheld: %s", t.Name, t.Withheld)
	}
	if first < 0 || int64(len(dst)) > t.Shape.Elements()-first {
		return fmt.Errorf("tensor %.200q has %d values, so not %d from %d on", t.Name, t.Shape.Elements(), len(dst), first)
	}
	return Read(ctx, t.Decoder, dst, first)
}

// A Decoder produces values. It is safe for concurrent use.
type Decoder interface {
	// Grain is how many values decode together.
	Grain() int64
	// Decode fills dst with the values from number first on. Both first and len(dst)
	// are whole grains, and dst is at most a Tile or one grain. Call it through Read.
	Decode(ctx context.Context, dst []float32, first int64) error
}

// Tile is the most values decoded in one call: few enough to stay in a
// core's cache from stage to stage, and enough to pay for a system call.
const Tile = 1 << 17

// Read fills dst from any position of d.
func Read(ctx context.Context, d Decoder, dst []float32, first int64) error {
	return span.Read(&span.Floats, dst, first, d.Grain(), Tile, func(dst []float32, first int64) error {
		return d.Decode(ctx, dst, first)
	})
}
