package inspect

import "math"

// A Histogram needs no range in advance. Its bins are a power of two wide and start
// at multiples of that, so they can be joined in pairs when the range grows.
type Histogram struct {
	// Bin i counts the values from (first+i)*Width up to the next bin.
	Counts []int64
	Width  float64

	first     float64
	low, high float64
}

// Start is the lower edge of bin i.
func (h *Histogram) Start(i int) float64 { return (h.first + float64(i)) * h.Width }

// Used is the bins up to the last that holds a value. The first always does.
func (h *Histogram) Used() []int64 {
	if h.Counts == nil {
		return nil
	}
	return h.Counts[:h.bin(h.high)+1]
}

func (h *Histogram) bin(v float64) int { return int(math.Floor(v/h.Width) - h.first) }

// cover makes room for values from low to high, in bins at least leastWidth wide.
func (h *Histogram) cover(low, high, leastWidth float64, bins int) {
	old := *h
	if old.Counts != nil {
		low, high = min(low, old.low), max(high, old.high)
	}
	// Bins finer than float32's own steps would tell nothing.
	_, exponent := math.Frexp(max((high-low)/float64(2*bins), max(-low, high)*0x1p-24, 0x1p-149))
	h.Width = max(math.Ldexp(1, exponent), old.Width, leastWidth)
	for math.Floor(high/h.Width)-math.Floor(low/h.Width) >= float64(bins) {
		h.Width *= 2
	}
	h.low, h.high, h.first = low, high, math.Floor(low/h.Width)
	if h.Width != old.Width || h.first != old.first {
		h.Counts = make([]int64, bins)
		h.absorb(&old)
	}
}

func (h *Histogram) absorb(other *Histogram) {
	for i, n := range other.Counts {
		if n > 0 {
			h.Counts[h.bin(other.Start(i))] += n
		}
	}
}

func (h *Histogram) add(values []float32, low, high float64, bins int) {
	h.cover(low, high, 0, bins)
	counts, perUnit, first := h.Counts, 1/h.Width, int(h.first)
	for _, v := range values {
		counts[int(math.Floor(float64(v)*perUnit))-first]++
	}
}

func (h *Histogram) merge(other *Histogram) {
	if other.Counts != nil {
		h.cover(other.low, other.high, other.Width, len(other.Counts))
		h.absorb(other)
	}
}

// Sparkline draws the histogram in at most width characters, on a logarithmic scale so that outliers show.
func (h *Histogram) Sparkline(width int) string {
	coarse := new(Histogram)
	if h.Counts != nil {
		coarse.cover(h.low, h.high, h.Width, width)
		coarse.absorb(h)
	}
	var tallest int64
	for _, n := range coarse.Counts {
		tallest = max(tallest, n)
	}
	bars, line := []rune("▁▂▃▄▅▆▇█"), []rune{}
	for _, n := range coarse.Used() {
		if n == 0 {
			line = append(line, ' ')
		} else {
			line = append(line, bars[int(float64(len(bars)-1)*math.Log1p(float64(n))/math.Log1p(float64(tallest)))])
		}
	}
	return string(line)
}
