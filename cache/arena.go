package cache

import "github.com/ggufs/ggufs/internal/hugepage"

const (
	pageBytes  = 8 << 10
	chunkPages = 16 * hugepage.Size / pageBytes
)

// An arena hands out equal pages, so blocks of any size can take each other's place. It lies
// outside Go's heap, where the collector would leave room for as much garbage again.
type arena struct {
	chunks [][]byte
	free   []int32
	// Pages from untouched on have never been used, and so take no memory yet.
	untouched int32
}

func (a *arena) page(n int32) []byte {
	return a.chunks[n/chunkPages][n%chunkPages*pageBytes:][:pageBytes]
}

// take returns count pages, or false if the system has no more memory.
func (a *arena) take(count int) ([]int32, bool) {
	for len(a.free) < count {
		if int(a.untouched) == len(a.chunks)*chunkPages {
			chunk, err := hugepage.Map(chunkPages * pageBytes)
			if err != nil {
				return nil, false
			}
			a.chunks = append(a.chunks, chunk)
		}
		a.free = append(a.free, a.untouched)
		a.untouched++
	}
	pages := make([]int32, count)
	a.free = a.free[:len(a.free)-copy(pages, a.free[len(a.free)-count:])]
	return pages, true
}

func (a *arena) release() {
	for _, chunk := range a.chunks {
		hugepage.Unmap(chunk)
	}
}
