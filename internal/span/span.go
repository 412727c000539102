// Package span serves arbitrary ranges from producers of whole units: values
// from blocks of weights, bytes from values.
package span

import "sync"

// Read fills dst with the items from off on. It calls whole only on ranges that start
// and end on a unit, of at most tile items unless one unit is larger.
func Read[T any](pool *Pool[T], dst []T, off, unit, tile int64, whole func(dst []T, off int64) error) error {
	for len(dst) > 0 {
		var err error
		skip, n := off%unit, min(int64(len(dst)), max(tile, unit))/unit*unit
		if skip == 0 && n > 0 {
			err = whole(dst[:n], off)
		} else {
			edge := pool.Get(unit)
			err = whole(*edge, off-skip)
			n = int64(copy(dst, (*edge)[skip:]))
			pool.Put(edge)
		}
		if err != nil {
			return err
		}
		dst, off = dst[n:], off+n
	}
	return nil
}

// Count is how many units it takes to hold n items.
func Count(n, unit int64) int64 { return n/unit + min(n%unit, 1) }

// A Pool lends scratch space, so that reads do not allocate.
type Pool[T any] struct{ free sync.Pool }

// The pools of the read path.
var (
	Bytes  Pool[byte]
	Floats Pool[float32]
)

// Smaller buffers would be regrown often, and would not be aligned to cache lines.
const leastCapacity = 1 << 16

// Get returns n items with arbitrary content.
func (p *Pool[T]) Get(n int64) *[]T {
	s, _ := p.free.Get().(*[]T)
	if s == nil || int64(cap(*s)) < n {
		s = new(make([]T, Count(n, leastCapacity)*leastCapacity))
	}
	*s = (*s)[:n]
	return s
}

// Put returns what Get lent.
func (p *Pool[T]) Put(s *[]T) { p.free.Put(s) }
