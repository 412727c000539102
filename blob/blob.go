// Package blob defines the one abstraction that ggufs is built on: sources, the
// tensors inside them and the files that are served are all sized, random-access bytes.
package blob

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sort"
	"sync"
)

// A Blob is a fixed run of bytes. It is safe for concurrent use.
type Blob interface {
	Size() int64
	// ReadAt fills p or fails. The range must lie within the blob.
	ReadAt(ctx context.Context, p []byte, off int64) error
}

// ErrChanged is wrapped by the errors of a source that is no longer what was opened.
var ErrChanged = errors.New("changed since it was opened")

// CheckRange reports a read of p at off that does not fit in size bytes.
func CheckRange(size int64, p []byte, off int64) error {
	if off < 0 || int64(len(p)) > size-off {
		return fmt.Errorf("%d bytes at offset %d of %d: %w", len(p), off, size, io.ErrUnexpectedEOF)
	}
	return nil
}

// Bytes is a Blob in memory.
type Bytes []byte

// Size implements Blob.
func (b Bytes) Size() int64 { return int64(len(b)) }

// ReadAt implements Blob.
func (b Bytes) ReadAt(_ context.Context, p []byte, off int64) error {
	if err := CheckRange(b.Size(), p, off); err != nil {
		return err
	}
	copy(p, b[off:])
	return nil
}

type section struct {
	whole       Blob
	start, size int64
}

// Section is size bytes of b from start.
func Section(b Blob, start, size int64) Blob {
	if s, ok := b.(Sectioner); ok {
		return s.Section(start, size)
	}
	return &section{b, start, size}
}

// A Sectioner makes its own sections, for instance to stop reading ahead at their ends.
type Sectioner interface {
	Section(start, size int64) Blob
}

func (s *section) Size() int64 { return s.size }

func (s *section) ReadAt(ctx context.Context, p []byte, off int64) error {
	if err := CheckRange(s.size, p, off); err != nil {
		return err
	}
	return s.whole.ReadAt(ctx, p, s.start+off)
}

type joined struct {
	parts []Blob
	ends  []int64
}

// Join is the parts, one after another.
func Join(parts ...Blob) Blob {
	j, end := &joined{parts, make([]int64, len(parts))}, int64(0)
	for i, part := range parts {
		end += part.Size()
		j.ends[i] = end
	}
	return j
}

func (j *joined) Size() int64 {
	if len(j.ends) == 0 {
		return 0
	}
	return j.ends[len(j.ends)-1]
}

func (j *joined) ReadAt(ctx context.Context, p []byte, off int64) error {
	if err := CheckRange(j.Size(), p, off); err != nil {
		return err
	}
	for i := sort.Search(len(j.ends), func(i int) bool { return j.ends[i] > off }); len(p) > 0; i++ {
		left := j.ends[i] - off
		n := min(left, int64(len(p)))
		if err := j.parts[i].ReadAt(ctx, p[:n], j.parts[i].Size()-left); err != nil {
			return err
		}
		p, off = p[n:], off+n
	}
	return nil
}

// ReadAll returns the content of b, unless it is larger than limit.
func ReadAll(ctx context.Context, b Blob, limit int64) ([]byte, error) {
	if b.Size() > limit {
		return nil, fmt.Errorf("too large: %d bytes, and the limit is %d", b.Size(), limit)
	}
	return Head(ctx, b, limit)
}

// Head returns the first n bytes of b, or all of a shorter one.
func Head(ctx context.Context, b Blob, n int64) ([]byte, error) {
	data := make([]byte, min(n, b.Size()))
	return data, b.ReadAt(ctx, data, 0)
}

// Once defers build to the first call. A failure is not remembered, as the next try may succeed.
func Once[T any](build func(context.Context) (T, error)) func(context.Context) (T, error) {
	var (
		mu    sync.Mutex
		value T
		built bool
	)
	return func(ctx context.Context) (_ T, err error) {
		mu.Lock()
		defer mu.Unlock()
		if !built {
			value, err = build(ctx)
			built = err == nil
		}
		return value, err
	}
}

type streamingKey struct{}

// Streaming marks the reads made with the returned context as part of a long,
// mostly sequential run. A slow source may then read ahead.
func Streaming(ctx context.Context) context.Context {
	return context.WithValue(ctx, streamingKey{}, true)
}

// IsStreaming reports whether ctx came from Streaming.
func IsStreaming(ctx context.Context) bool { return ctx.Value(streamingKey{}) != nil }
