package fs

import (
	"context"
	"sync/atomic"
	"syscall"

	"github.com/ggufs/ggufs/blob"
)

const (
	// Reads up to smallRead go through the cache. Larger ones decode faster than a cache could copy.
	smallRead = 64 << 10
	// Two blocks hold at most 16,384 weights, in any view.
	cacheBlockBytes = 8 << 10
	// A longer run than this is worth fetching ahead of. The kernel's read-ahead for one mapped row is not.
	streamingRun = 256 << 10
)

// served is an open file.
type served struct {
	blob.Blob
	tree   *Tree
	cached blob.Blob
	// end is where the last read ended, and run how many bytes in a row led up to that.
	end, run atomic.Int64
	// large is whether the last read was.
	large atomic.Bool
}

type cacheOwner struct {
	tree *Tree
	id   uint64
}

// Open returns the content of a file.
func (n Node) Open(ctx context.Context) (blob.Blob, error) {
	if n.kind == Directory {
		return nil, syscall.EISDIR
	}
	content, err := n.open(ctx)
	if err != nil {
		return nil, err
	}
	s := &served{Blob: content, tree: n.tree}
	if n.kind == Decoded && n.tree.model.Cache.Stats().Limit > 0 {
		s.cached = n.tree.model.Cache.Over(cacheOwner{n.tree, n.ID()}, content, cacheBlockBytes)
	}
	return s, nil
}

func (s *served) ReadAt(ctx context.Context, p []byte, off int64) error {
	from, size := s.Blob, int64(len(p))
	continues := s.end.Swap(off+size) == off
	if !continues {
		s.run.Store(0)
	}
	endsStream := s.large.Swap(size > smallRead) && continues
	if size <= smallRead && !endsStream && s.cached != nil && !blob.IsStreaming(ctx) {
		from = s.cached
	}
	// One large read in the middle of a file is a slice, but at its start it is a whole tensor.
	if run := s.run.Add(size); s.tree.model.Remote && run > streamingRun && (run > size || off <= smallRead) {
		ctx = blob.Streaming(ctx)
	}
	return from.ReadAt(ctx, p, off)
}

// CountRead adds to the tree's counters. It is apart from reading, so that decoding ahead does not count.
func (n Node) CountRead(bytes int) {
	if n.kind != Live {
		n.tree.reads.Add(1)
		n.tree.bytesServed.Add(int64(bytes))
	}
}
