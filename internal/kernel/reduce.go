package kernel

import (
	"math"
	"unsafe"
)

// Moments are sums over values, in double precision.
type Moments struct {
	Sum, Squares float64 // of each value less the pivot
	Min, Max     float32
	Nonzero      int
}

// Summarize takes the moments of values about pivot. If any value is NaN or
// infinite, so is Squares, and the other figures mean nothing.
func Summarize(values []float32, pivot float32) Moments {
	lanes := new(struct {
		sum, squares [8]float64
		min, max     [16]float32
		nonzero      [16]int32
		pivot        [8]float64
	})
	m := Moments{Min: float32(math.Inf(1)), Max: float32(math.Inf(-1))}
	for i := range 16 {
		lanes.min[i], lanes.max[i], lanes.pivot[i/2] = m.Min, m.Max, float64(pivot)
	}
	for _, v := range values[vectorize(momentsRoutine, values, values, unsafe.Pointer(lanes), len(values)):] {
		deviation := float64(v) - float64(pivot)
		m.Sum, m.Squares, m.Min, m.Max = m.Sum+deviation, m.Squares+deviation*deviation, min(m.Min, v), max(m.Max, v)
		if v != 0 {
			m.Nonzero++
		}
	}
	for i := range 16 {
		m.Min, m.Max, m.Nonzero = min(m.Min, lanes.min[i]), max(m.Max, lanes.max[i]), m.Nonzero+int(lanes.nonzero[i])
	}
	m.Sum, m.Squares = m.Sum+total(lanes.sum), m.Squares+total(lanes.squares)
	return m
}

// Distance holds sums over pairs of values a and b, in double precision.
type Distance struct {
	ErrorSquares, ASquares, BSquares, Products float64
	Largest                                    float64 // difference, rounded as a float32 is
}

// Compare measures a against b. If any value is NaN or infinite, so is
// ASquares or BSquares, and the other figures mean nothing.
func Compare(a, b []float32) Distance {
	lanes := new(struct {
		errors, a, b, products [8]float64
		largest                [16]float32
	})
	done := vectorize(distanceRoutine, a, b[:len(a)], unsafe.Pointer(lanes), len(a))
	d := Distance{total(lanes.errors), total(lanes.a), total(lanes.b), total(lanes.products), 0}
	for _, v := range lanes.largest {
		d.Largest = max(d.Largest, float64(v))
	}
	for i := done; i < len(a); i++ {
		x, y := float64(a[i]), float64(b[i])
		d.Add(Distance{(x - y) * (x - y), x * x, y * y, x * y, math.Abs(float64(a[i] - b[i]))})
	}
	return d
}

// Add includes the pairs that other covers.
func (d *Distance) Add(other Distance) {
	d.ErrorSquares += other.ErrorSquares
	d.ASquares += other.ASquares
	d.BSquares += other.BSquares
	d.Products += other.Products
	d.Largest = max(d.Largest, other.Largest)
}

func total(lanes [8]float64) (sum float64) {
	for _, v := range lanes {
		sum += v
	}
	return sum
}
