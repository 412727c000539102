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
)

// served is an open file.
type served struct {
	blob.Blob
	tree   *Tree
	kind   Kind
	cached blob.Blob
	// streamEnd is where the last large read ended.
	streamEnd atomic.Int64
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
	s := &served{Blob: content, tree: n.tree, kind: n.kind}
	s.streamEnd.Store(-1)
	if n.kind == Decoded && n.tree.model.Cache.Stats().Limit > 0 {
		s.cached = n.tree.model.Cache.Over(cacheOwner{n.tree, n.ID()}, content, cacheBlockBytes)
	}
	return s, nil
}

func (s *served) ReadAt(ctx context.Context, p []byte, off int64) error {
	from := s.Blob
	if len(p) > smallRead {
		s.streamEnd.Store(off + int64(len(p)))
	} else if endsStream := off == s.streamEnd.Load(); s.cached != nil && !endsStream {
		from = s.cached
	}
	if err := from.ReadAt(ctx, p, off); err != nil {
		return err
	}
	if s.kind != Live {
		s.tree.reads.Add(1)
		s.tree.bytesServed.Add(int64(len(p)))
	}
	return nil
}
