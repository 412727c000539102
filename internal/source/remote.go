package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/cache"
	"github.com/ggufs/ggufs/internal/span"
)

const (
	// A block holds most shards' headers, or any row, and takes less time to send than to ask for.
	blockBytes = 128 << 10
	// Reading ahead asks for chunkBlocks at a time, up to aheadBytes past the reader.
	chunkBlocks = 8
	aheadBytes  = 64 << 20
)

var arriving span.Pool[byte]

// A remote is an object read through the cache. Readers of one block share its request.
type remote struct {
	object *object
	size   int64
	cache  *cache.Cache

	mu      sync.Mutex
	pending map[int64]*block
}

// A block is on its way. The last of its users hands it to the cache.
type block struct {
	index int64
	done  chan struct{}
	data  *[]byte
	err   error
	users int
}

func newRemote(o *object) *remote {
	return &remote{object: o, size: o.size, cache: o.set.remoteCache, pending: map[int64]*block{}}
}

// probe learns an object's size by asking for its first block, which is always wanted.
func probe(ctx context.Context, o *object) (*remote, error) {
	var first []byte
	err := retry(ctx, func() error {
		body, err := o.get(ctx, 0, blockBytes)
		if err != nil {
			return err
		}
		defer body.Close()
		first = make([]byte, min(o.size, blockBytes))
		n, err := io.ReadFull(body, first)
		if o.set.bytesRead.Add(int64(n)); err != nil {
			first = nil // The size is what matters here; a read will ask again.
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	r := newRemote(o)
	if first != nil {
		r.cache.Put(r.key(0), first)
	}
	return r, nil
}

func (r *remote) key(index int64) cache.Key { return cache.Key{Owner: r, Index: index} }

func (r *remote) Size() int64 { return r.size }

func (r *remote) ReadAt(ctx context.Context, p []byte, off int64) (err error) {
	if err := blob.CheckRange(r.size, p, off); err != nil || len(p) == 0 {
		return err
	}
	// part is the piece of p that a block holds, and where it starts in the block.
	part := func(index int64) ([]byte, int64) {
		start := max(index*blockBytes, off)
		return p[start-off : min((index+1)*blockBytes-off, int64(len(p)))], start - index*blockBytes
	}
	var awaited, missing []*block
	r.mu.Lock()
	for index := off / blockBytes; index*blockBytes < off+int64(len(p)); index++ {
		if dst, skip := part(index); !r.cache.Copy(r.key(index), dst, skip) {
			missing = r.request(missing, index)
			awaited = append(awaited, r.pending[index])
			r.pending[index].users++
		}
	}
	r.mu.Unlock()
	r.start(missing, nil)

	for _, b := range awaited {
		if err == nil {
			select {
			case <-b.done:
				if dst, skip := part(b.index); b.err == nil {
					copy(dst, (*b.data)[skip:])
				}
				err = b.err
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
		r.release(b)
	}
	return err
}

// request adds a block to missing, unless it is on its way already. The caller holds mu.
func (r *remote) request(missing []*block, index int64) []*block {
	if r.pending[index] != nil {
		return missing
	}
	r.pending[index] = &block{index: index, done: make(chan struct{}), users: 1}
	return append(missing, r.pending[index])
}

func (r *remote) release(b *block) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if b.users--; r.pending[b.index] == b && b.users == 0 {
		delete(r.pending, b.index)
		r.cache.Put(r.key(b.index), *b.data)
		arriving.Put(b.data)
	}
}

// start fetches each run of consecutive blocks with one request. With slots, requests are small and take turns.
func (r *remote) start(missing []*block, slots chan struct{}) {
	for len(missing) > 0 {
		n := 1
		for n < len(missing) && missing[n].index == missing[0].index+int64(n) && (slots == nil || n < chunkBlocks) {
			n++
		}
		run := missing[:n]
		missing = missing[n:]
		// Taking a free slot here keeps the nearest requests first.
		held := false
		select {
		case slots <- struct{}{}:
			held = true
		default:
		}
		go func() {
			if slots != nil {
				if !held {
					slots <- struct{}{}
				}
				defer func() { <-slots }()
			}
			r.fetch(run)
		}()
	}
}

// fetch outlives the reader that caused it, as others may be waiting too. A reply
// that is cut off is resumed, and each byte that arrives renews the deadline.
func (r *remote) fetch(run []*block) {
	at, end := run[0].index*blockBytes, min((run[len(run)-1].index+1)*blockBytes, r.size)
	var err error
	for at < end && err == nil {
		err = retry(r.object.ctx, func() error {
			body, err := r.object.get(r.object.ctx, at, end)
			if err != nil {
				return err
			}
			defer body.Close()
			before := at
			for len(run) > 0 && err == nil {
				b := run[0]
				if b.data == nil {
					b.data = arriving.Get(min(blockBytes, r.size-b.index*blockBytes))
				}
				var n int
				n, err = io.ReadFull(body, (*b.data)[at%blockBytes:])
				if at += int64(n); err == nil {
					close(b.done)
					r.release(b)
					run = run[1:]
				}
			}
			if r.object.set.bytesRead.Add(at - before); at > before {
				return nil
			}
			return fmt.Errorf("the reply was cut off: %w", err)
		})
	}
	if err == nil {
		return
	}
	if !errors.Is(err, blob.ErrChanged) {
		err = fmt.Errorf("cannot fetch: %w", err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, b := range run {
		b.err = fmt.Errorf("%s: %w", r.object.name, err)
		delete(r.pending, b.index)
		close(b.done)
	}
}

// Section makes a tensor the unit of reading ahead, so that streaming one fetches no other.
func (r *remote) Section(start, size int64) blob.Blob {
	return &remoteSection{file: r, start: start, size: size}
}

type remoteSection struct {
	file        *remote
	start, size int64
	// requested is the block up to which reading ahead has gone.
	requested atomic.Int64
}

func (s *remoteSection) Size() int64 { return s.size }

func (s *remoteSection) ReadAt(ctx context.Context, p []byte, off int64) error {
	if err := blob.CheckRange(s.size, p, off); err != nil {
		return err
	}
	if blob.IsStreaming(ctx) {
		s.readAhead(s.start + off)
	}
	return s.file.ReadAt(ctx, p, s.start+off)
}

func (s *remoteSection) readAhead(off int64) {
	r := s.file
	// The cache must hold what is ahead until it is read, as it also holds what is behind.
	window := cmp.Or(min(r.cache.Stats().Limit/4, aheadBytes)/blockBytes, 1)
	from, last := off/blockBytes, span.Count(s.start+s.size, blockBytes)
	to := min(from+window, last)
	if done := s.requested.Load(); done > from && done <= from+2*window {
		if from = done; to-from < min(chunkBlocks, window/2) && to < last || to <= from {
			return
		}
	}
	s.requested.Store(to)
	var missing []*block
	r.mu.Lock()
	for index := from; index < to; index++ {
		if !r.cache.Has(r.key(index)) {
			missing = r.request(missing, index)
		}
	}
	r.mu.Unlock()
	r.start(missing, r.object.ahead)
}
