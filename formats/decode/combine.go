package decode

import (
	"context"

	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/internal/kernel"
	"github.com/ggufs/ggufs/internal/span"
)

// A Grid spreads operands, such as scales, over a tensor of any rank: each covers one
// block. Blocks start at index 0, and the last on an axis may be short.
type Grid struct {
	Operands     formats.Decoder // in row-major order
	Shape, Block formats.Shape
}

// Uniform is the grid with one operand for everything.
func Uniform(operand formats.Decoder) Grid { return Runs(operand, formats.MaxElements) }

// Runs is the grid with one operand for each n consecutive values, across rows.
func Runs(operands formats.Decoder, n int64) Grid {
	return Grid{operands, formats.Shape{formats.MaxElements}, formats.Shape{n}}
}

// Multiply gives values times their operands. Like the three below, it rounds once, in float32.
func Multiply(values formats.Decoder, by Grid) formats.Decoder {
	return combine(kernel.Multiply, values, by)
}

// Divide gives values over their operands.
func Divide(values formats.Decoder, by Grid) formats.Decoder {
	return combine(kernel.Divide, values, by)
}

// Add gives values plus their operands.
func Add(values formats.Decoder, by Grid) formats.Decoder { return combine(kernel.Add, values, by) }

// Subtract gives values less their operands.
func Subtract(values formats.Decoder, by Grid) formats.Decoder {
	return combine(kernel.Subtract, values, by)
}

type axis struct{ length, block int64 }

func (a axis) blocks() int64 { return span.Count(a.length, a.block) }

type combined struct {
	op               kernel.Operation
	values, operands formats.Decoder
	axes             []axis // fastest first
}

func combine(op kernel.Operation, values formats.Decoder, grid Grid) formats.Decoder {
	// Axes are merged where the blocks run on evenly, so that short rows cost no more than long ones.
	axes := append(make([]axis, 0, 2), axis{1, 1})
	for i := len(grid.Shape) - 1; i >= 0; i-- {
		length := max(grid.Shape[i], 1)
		outer, inner := axis{length, max(min(grid.Block[i], length), 1)}, &axes[len(axes)-1]
		switch {
		case inner.block == inner.length:
			*inner = axis{outer.length * inner.length, outer.block * inner.length}
		case outer.block == 1 && inner.length%inner.block == 0:
			inner.length *= outer.length
		default:
			axes = append(axes, outer)
		}
	}
	return &combined{op, values, grid.Operands, axes}
}

func (*combined) Grain() int64 { return 1 }

// rowStart is the number of the first operand of a row.
func (c *combined) rowStart(row int64) (start int64) {
	stride := c.axes[0].blocks()
	for _, a := range c.axes[1:] {
		start += row % a.length / a.block * stride
		row, stride = row/a.length, stride*a.blocks()
	}
	return start
}

func (c *combined) Decode(ctx context.Context, dst []float32, first int64) error {
	if err := formats.Read(ctx, c.values, dst, first); err != nil {
		return err
	}
	window := span.Floats.Get(formats.Tile)
	defer span.Floats.Put(window)
	columns, group, perRow := c.axes[0].length, c.axes[0].block, c.axes[0].blocks()
	lastRow := (first + int64(len(dst)) - 1) / columns
	var low, high int64 // the operands in the window
	for row, column := first/columns, first%columns; len(dst) > 0; row, column = row+1, 0 {
		n, start := min(int64(len(dst)), columns-column), c.rowStart(row)
		from, to := start+column/group, start+(column+n-1)/group+1
		if from < low || to > high {
			low, high = from, to
			if row < lastRow && perRow <= formats.Tile { // One read then serves the rows to come.
				low, high = start, min(max(c.rowStart(lastRow), start)+perRow, start+formats.Tile)
			}
			if err := formats.Read(ctx, c.operands, (*window)[:high-low], low); err != nil {
				return err
			}
		}
		operands, run := (*window)[from-low:to-low], dst[:n]
		if skip := column % group; skip > 0 {
			head := min(group-skip, n)
			c.op.Apply(run[:head], operands, int(head))
			operands, run = operands[1:], run[head:]
		}
		c.op.Apply(run, operands, int(min(group, formats.Tile)))
		dst = dst[n:]
	}
	return nil
}
