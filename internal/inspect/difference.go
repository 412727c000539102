package inspect

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/internal/kernel"
)

// A Difference measures tensor B against A, over the places where both are finite.
type Difference struct {
	A, B *formats.Tensor
	kernel.Distance
	Compared int64
	// Unlike counts the places where one is NaN or infinite, and the other is not the same.
	Unlike int64
}

// RMSE is the root of the mean squared error.
func (d *Difference) RMSE() float64 { return math.Sqrt(d.ErrorSquares / float64(max(d.Compared, 1))) }

// Relative is the length of the error over the length of A.
func (d *Difference) Relative() float64 {
	if d.ErrorSquares == 0 {
		return 0
	}
	return math.Sqrt(d.ErrorSquares / d.ASquares)
}

// Cosine is 1 for equal tensors, even of zeros, and NaN when only one is all zeros.
func (d *Difference) Cosine() float64 {
	if d.ErrorSquares == 0 {
		return 1
	}
	return max(min(d.Products/math.Sqrt(d.ASquares)/math.Sqrt(d.BSquares), 1), -1)
}

// Compare measures pairs of tensors of equal shape, and returns the worst first.
func Compare(ctx context.Context, pairs [][]*formats.Tensor, progress Progress) ([]Difference, error) {
	differences := make([]Difference, len(pairs))
	for i, pair := range pairs {
		differences[i].A, differences[i].B = pair[0], pair[1]
	}
	err := scan(ctx, pairs, progress, (*Difference).gather, func(job int, chunk *Difference) {
		d := &differences[job]
		d.Add(chunk.Distance)
		d.Compared, d.Unlike = d.Compared+chunk.Compared, d.Unlike+chunk.Unlike
	})
	slices.SortStableFunc(differences, func(x, y Difference) int {
		return cmp.Or(cmp.Compare(y.Unlike, x.Unlike), cmp.Compare(y.Relative(), x.Relative()))
	})
	return differences, err
}

func (d *Difference) gather(t tile) {
	a, b := t.values[0], t.values[1]
	distance := kernel.Compare(a, b)
	if !isFinite(distance.ASquares + distance.BSquares + distance.Largest) {
		kept, largest := 0, 0.0
		for i := range a {
			x, y := float64(a[i]), float64(b[i])
			if isFinite(x) && isFinite(y) {
				a[kept], b[kept], largest = a[i], b[i], max(largest, math.Abs(x-y))
				kept++
			} else if x != y && (!math.IsNaN(x) || !math.IsNaN(y)) {
				d.Unlike++
			}
		}
		a = a[:kept]
		distance = kernel.Compare(a, b)
		distance.Largest = largest
	}
	d.Add(distance)
	d.Compared += int64(len(a))
}
