package kernel

import (
	"sync"
	"unsafe"
)

// A page is as much of a table as one lookup reaches.
type page struct {
	entries [16]float32
	first   int32
}

var pages = sync.Pool{New: func() any { return new(page) }}

// Gather sets dst[i] to the entry of table that the i-th int32 of index names.
func Gather(dst, table []float32, index []byte) {
	at, done := unsafe.Slice((*uint32)(address(index[:4*len(dst)])), len(dst)), 0
	// A pass for each page beats the processor's own gather, unless there are more pages than lanes.
	if lanes := active.routines[gatherRoutine].stepValues / 4; len(table) <= lanes*lanes {
		p := pages.Get().(*page)
		defer pages.Put(p)
		for p.first = 0; int(p.first) < len(table); p.first += int32(len(p.entries)) {
			copy(p.entries[:], table[p.first:])
			done = vectorize(gatherRoutine, dst, at, unsafe.Pointer(p), len(dst))
		}
	}
	for i := done; i < len(at); i++ {
		dst[i] = table[at[i]]
	}
}
