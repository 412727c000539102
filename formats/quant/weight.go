package quant

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/formats/decode"
)

// A Reader looks at one stored tensor. If that holds the codes of a weight in its scheme,
// it returns the weight, with either its Decoder set or an Unfit error. Otherwise it returns nil.
type Reader func(ctx context.Context, r *Release, codes *formats.Stored) (*Weight, error)

// Register adds a scheme that shows read every stored tensor, several at a time.
func Register(read Reader) {
	formats.RegisterScheme(Format, func(ctx context.Context, c *formats.Checkpoint) (tensors []formats.Tensor, _ error) {
		r, err := Load(ctx, c)
		if err != nil {
			return nil, err
		}
		weights := make([]*Weight, len(c.Stored))
		err = formats.Parallel(len(weights), formats.ParallelReads, func(i int) error {
			w, err := read(ctx, r, c.Stored[i])
			if reason, ok := errors.AsType[unfit](err); ok {
				w.Tensor, err = w.Withhold("%s: %s", w.Type, reason), nil
			}
			weights[i] = w
			return err
		})
		weights = slices.DeleteFunc(weights, func(w *Weight) bool { return w == nil })
		tensors = make([]formats.Tensor, len(weights))
		for i, w := range weights {
			tensors[i] = w.Tensor
		}
		return tensors, err
	})
}

type unfit string

func (u unfit) Error() string { return string(u) }

// Unfit is the error that withholds one weight, whereas any other refuses the model.
func Unfit(format string, args ...any) error { return unfit(fmt.Sprintf(format, args...)) }

// A Weight is a logical tensor being put together.
type Weight struct {
	formats.Tensor
	release *Release
	stem    string
}

// Weight starts a tensor. Its companions have names that start with stem.
func (r *Release) Weight(codes *formats.Stored, stem, name, scheme string) *Weight {
	w := &Weight{codes.Tensor(), r, stem}
	w.Name, w.Type = name, scheme
	return w
}

// Linear starts the tensor M.weight from codes named M and then suffix. It returns
// nil if codes has another name, or none of the types.
func (r *Release) Linear(codes *formats.Stored, suffix, scheme string, types ...string) *Weight {
	module, ok := strings.CutSuffix(codes.Name, suffix)
	if !ok || !slices.Contains(types, codes.Type) {
		return nil
	}
	return r.Weight(codes, module, module+".weight", scheme)
}

// Stem is the start of the companions' names, which is usually the module.
func (w *Weight) Stem() string { return w.stem }

// Take claims a companion, and returns nil if there is none.
func (w *Weight) Take(suffix string) *formats.Stored {
	s := w.release.Find(w.stem, suffix)
	if s != nil && !slices.Contains(w.Parts, s) {
		w.Parts = append(w.Parts, s)
	}
	return s
}

// Floats are the types that an ordinary scale may have.
var Floats = []string{"F32", "BF16", "F16"}

// Require checks that a companion, known to users as what, is there with one of
// the types and, unless shape is nil, with that shape.
func Require(what string, s *formats.Stored, shape formats.Shape, types ...string) error {
	switch {
	case s == nil:
		return Unfit("its %s is missing", what)
	case !slices.Contains(types, s.Type):
		return Unfit("its %s is %.40s, not %s", what, s.Type, strings.Join(types, " or "))
	case shape != nil && !slices.Equal(s.Shape, shape):
		return Unfit("its %s has shape [%s], not [%s]", what, s.Shape, shape)
	}
	return nil
}

// RequireOne is Require for a single float.
func RequireOne(what string, s *formats.Stored) error {
	if s != nil && s.Shape.Elements() != 1 {
		return Unfit("its %s is not a single number", what)
	}
	return Require(what, s, nil, Floats...)
}

// Numbers decodes a stored tensor as it is typed.
func Numbers(s *formats.Stored) formats.Decoder { return decode.Numbers(s.Type, s.Data) }

// Exponents are the types of a scale that is a power of two.
var Exponents = []string{"F8_E8M0", "U8"}

// Scales is Numbers, except that a U8 scale is an exponent and never an integer.
func Scales(s *formats.Stored) formats.Decoder {
	if s.Type == "U8" {
		return decode.Numbers("F8_E8M0", s.Data)
	}
	return Numbers(s)
}
