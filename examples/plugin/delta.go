// Package plugin is the example of docs/plugins.md. It reads a made-up scheme in which
// M.delta holds two 4-bit codes a byte, and M.step a scale for each row: w = (code-8) * step.
package plugin

import (
	"context"

	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/formats/decode"
	"github.com/ggufs/ggufs/formats/quant"
)

func init() { quant.Register(read) }

func read(_ context.Context, r *quant.Release, codes *formats.Stored) (*quant.Weight, error) {
	w := r.Linear(codes, ".delta", "DELTA4", "U8")
	if w == nil {
		return nil, nil // It is not ours.
	}
	w.Shape = codes.Shape.WithColumns(2 * codes.Shape.Columns())
	step := w.Take(".step")
	if err := quant.Require("step", step, formats.Shape{w.Shape.Rows()}, quant.Floats...); err != nil {
		return w, err // This withholds the one weight, and tells the user why.
	}
	centred := decode.Subtract(decode.Unsigned(codes.Data, 4), decode.Uniform(decode.Constant(8)))
	w.Decoder = decode.Multiply(centred, decode.Runs(quant.Numbers(step), w.Shape.Columns()))
	return w, nil
}
