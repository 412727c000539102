package inspect

import (
	"context"
	"math"
	"slices"

	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/internal/span"
)

// A Picture is a tensor shrunk to a grid, with its leading axes stacked as rows. Each cell holds
// the value of largest magnitude that it covers, NaN counting as the largest, so no outlier is lost.
type Picture struct {
	Summary
	Cells         []float32
	Rows, Columns int64
	// A cell covers CellRows by CellColumns weights.
	CellRows, CellColumns int64
}

// A strip is what one chunk adds to a picture: its cells from firstCell on.
type strip struct {
	Summary
	firstCell int64
	cells     []float32
}

// Draw makes the picture of a tensor that is not empty, in one pass.
func Draw(ctx context.Context, t *formats.Tensor, side int64, progress Progress) (*Picture, error) {
	const bins = 256
	rows, columns := t.Shape.Rows(), t.Shape.Columns()
	p := &Picture{CellRows: span.Count(rows, side), CellColumns: span.Count(columns, side)}
	p.Rows, p.Columns = span.Count(rows, p.CellRows), span.Count(columns, p.CellColumns)
	p.Cells = make([]float32, p.Rows*p.Columns)
	gather := func(s *strip, t tile) {
		if s.cells == nil {
			s.firstCell = t.first / columns / p.CellRows * p.Columns
		}
		for at, values := t.first, t.values[0]; len(values) > 0; {
			row, column := at/columns, at%columns
			cells := row/p.CellRows*p.Columns - s.firstCell
			if missing := int(cells+p.Columns) - len(s.cells); missing > 0 {
				s.cells = slices.Grow(s.cells, missing)[:cells+p.Columns]
			}
			run := values[:min(int64(len(values)), columns-column)]
			pool(s.cells[cells+column/p.CellColumns:], run, column%p.CellColumns, p.CellColumns)
			at, values = at+int64(len(run)), values[len(run):]
		}
		s.gather(t, bins)
	}
	return p, scan(ctx, [][]*formats.Tensor{{t}}, progress, gather, func(_ int, s *strip) {
		p.merge(&s.Summary)
		pool(p.Cells[s.firstCell:], s.cells, 0, 1)
	})
}

// pool folds each width values into a cell. The first cell has had skip already.
func pool(cells, values []float32, skip, width int64) {
	for i := 0; len(values) > 0; i, skip = i+1, 0 {
		// With the sign rotated to the bottom, bit patterns order as magnitudes do, and NaN is on top.
		largest, n := rotated(cells[i]), min(width-skip, int64(len(values)))
		for _, v := range values[:n] {
			largest = max(largest, rotated(v))
		}
		cells[i], values = math.Float32frombits(largest>>1|largest<<31), values[n:]
	}
}

func rotated(v float32) uint32 { return math.Float32bits(v)<<1 | math.Float32bits(v)>>31 }
