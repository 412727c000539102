package cache

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/internal/hugepage"
	"github.com/ggufs/ggufs/internal/span"
)

// A reader that misses this many bytes in a row is streaming.
const streamBytes = 1 << 20

// A Reader is a blob that is read through a cache, in whole blocks. A streaming
// read drops the blocks behind it, so it neither fills the cache nor flushes it.
type Reader struct {
	cache      *Cache
	owner      any
	source     blob.Blob
	blockBytes int64

	loading      [4]sync.Mutex // Readers of one block wait for a single load.
	next, streak atomic.Int64
}

// Over reads source through the cache. Readers with equal owners share their blocks;
// a nil owner shares with no one.
func (c *Cache) Over(owner any, source blob.Blob, blockBytes int64) *Reader {
	r := &Reader{cache: c, owner: owner, source: source, blockBytes: blockBytes}
	if owner == nil {
		r.owner = r
	}
	return r
}

// Size implements blob.Blob.
func (r *Reader) Size() int64 { return r.source.Size() }

// ReadAt implements blob.Blob.
func (r *Reader) ReadAt(ctx context.Context, p []byte, off int64) error {
	if err := blob.CheckRange(r.Size(), p, off); err != nil {
		return err
	}
	for len(p) > 0 {
		key, skip := Key{r.owner, off / r.blockBytes}, off%r.blockBytes
		n := min(int64(len(p)), r.blockBytes-skip)
		if !r.cache.Copy(key, p[:n], skip) {
			if err := r.load(ctx, key, p[:n], skip); err != nil {
				return err
			}
		}
		p, off = p[n:], off+n
	}
	return nil
}

func (r *Reader) load(ctx context.Context, key Key, p []byte, skip int64) error {
	loading := &r.loading[key.Index%int64(len(r.loading))]
	loading.Lock()
	defer loading.Unlock()
	if r.cache.Copy(key, p, skip) {
		return nil
	}
	if r.next.Swap(key.Index+1) != key.Index {
		r.streak.Store(0)
	}
	if streak := r.streak.Add(1); streak > 2 && streak*r.blockBytes > streamBytes {
		r.cache.Drop(Key{key.Owner, key.Index - 2})
	}
	start := key.Index * r.blockBytes
	return withBuffer(min(r.blockBytes, r.Size()-start), func(block []byte) error {
		if err := r.source.ReadAt(ctx, block, start); err != nil {
			return err
		}
		copy(p, block[skip:])
		r.cache.Put(key, block)
		return nil
	})
}

// withBuffer keeps large buffers out of the pool, where all would grow to their size.
func withBuffer(size int64, use func([]byte) error) error {
	if size <= hugepage.Size/2 {
		buffer := span.Bytes.Get(size)
		defer span.Bytes.Put(buffer)
		return use(*buffer)
	}
	buffer, err := hugepage.Map(int(span.Count(size, hugepage.Size) * hugepage.Size))
	if err != nil {
		return err
	}
	defer hugepage.Unmap(buffer)
	return use(buffer[:size])
}
