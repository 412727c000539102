package inspect

import (
	"context"
	"math"
	"regexp"
	"strconv"

	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/internal/kernel"
)

// A Summary describes the float32 values of a tensor. Its range, mean and spread are those of the finite ones.
type Summary struct {
	Finite, Zeros, NaN, Inf int64
	Min, Max, Mean          float64
	Histogram               Histogram
	// FirstBad is the number of the first value that is not finite, if there is one.
	FirstBad int64
	BadValue float32

	squares float64 // of the distances from the mean
}

// Std is the population's standard deviation.
func (s *Summary) Std() float64 { return math.Sqrt(s.squares / float64(s.Finite)) }

// Bad counts the values that are not finite.
func (s *Summary) Bad() int64 { return s.NaN + s.Inf }

// Summarize measures each tensor. Histograms take about as long again as the rest.
func Summarize(ctx context.Context, tensors []*formats.Tensor, histograms bool, progress Progress) ([]Summary, error) {
	jobs, summaries := make([][]*formats.Tensor, len(tensors)), make([]Summary, len(tensors))
	for i := range tensors {
		jobs[i] = tensors[i : i+1]
	}
	const terminalBins = 64
	bins := 0
	if histograms {
		bins = terminalBins
	}
	return summaries, scan(ctx, jobs, progress,
		func(s *Summary, t tile) { s.gather(t, bins) },
		func(job int, chunk *Summary) { summaries[job].merge(chunk) })
}

func isFinite(v float64) bool { return v-v == 0 }

// gather may reorder the tile's values.
func (s *Summary) gather(t tile, bins int) {
	var part Summary
	values := t.values[0]
	// Summing about one of the values keeps the variance from cancelling.
	m := kernel.Summarize(values, values[0])
	if !isFinite(m.Squares) {
		if values = part.dropBad(values, t.first); len(values) > 0 {
			m = kernel.Summarize(values, values[0])
		}
	}
	if n := float64(len(values)); n > 0 {
		part.Finite, part.Zeros = int64(len(values)), int64(len(values)-m.Nonzero)
		part.Min, part.Max = float64(m.Min), float64(m.Max)
		part.Mean, part.squares = float64(values[0])+m.Sum/n, max(m.Squares-m.Sum*m.Sum/n, 0)
		if bins > 0 {
			s.Histogram.add(values, part.Min, part.Max, bins)
		}
	}
	s.merge(&part)
}

// dropBad counts the values that are not finite, and returns the others.
func (s *Summary) dropBad(values []float32, first int64) []float32 {
	finite := values[:0]
	for i, v := range values {
		if isFinite(float64(v)) {
			finite = append(finite, v)
			continue
		}
		if s.Bad() == 0 {
			s.FirstBad, s.BadValue = first+int64(i), v
		}
		if math.IsNaN(float64(v)) {
			s.NaN++
		} else {
			s.Inf++
		}
	}
	return finite
}

// merge includes values that come later in the tensor.
func (s *Summary) merge(later *Summary) {
	if s.Bad() == 0 {
		s.FirstBad, s.BadValue = later.FirstBad, later.BadValue
	}
	s.Zeros, s.NaN, s.Inf = s.Zeros+later.Zeros, s.NaN+later.NaN, s.Inf+later.Inf
	s.Histogram.merge(&later.Histogram)
	if later.Finite == 0 {
		return
	}
	if s.Finite == 0 {
		s.Min, s.Max = later.Min, later.Max
	}
	s.Min, s.Max = min(s.Min, later.Min), max(s.Max, later.Max)
	shift, share := later.Mean-s.Mean, float64(later.Finite)/float64(s.Finite+later.Finite)
	s.squares += later.squares + shift*shift*float64(s.Finite)*share
	s.Mean += shift * share
	s.Finite += later.Finite
}

// A Place is where a value lies in a tensor.
type Place struct {
	Index []int64 `json:"index"`
	// Expert is the first of three axes, or the number in the name of one expert's matrix.
	Expert *int64 `json:"expert,omitzero"`
	Row    int64  `json:"row"`
	Column int64  `json:"column"`
}

var expertName = regexp.MustCompile(`(?:\bexperts|\.ffn_(?:gate|up|down))\.(\d+)\.`)

// Locate finds value number n of a tensor.
func Locate(t *formats.Tensor, n int64) Place {
	p := Place{Index: make([]int64, len(t.Shape)), Row: n / t.Shape.Columns(), Column: n % t.Shape.Columns()}
	for axis := len(t.Shape) - 1; axis >= 0; axis-- {
		p.Index[axis], n = n%t.Shape[axis], n/t.Shape[axis]
	}
	if len(t.Shape) == 3 {
		p.Expert, p.Row = &p.Index[0], p.Index[1]
	} else if match := expertName.FindStringSubmatch(t.Name); match != nil {
		expert, _ := strconv.ParseInt(match[1], 10, 64)
		p.Expert = &expert
	}
	return p
}
