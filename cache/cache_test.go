package cache

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/ggufs/ggufs/blob"
)

func TestKeepsTheMostRecentlyUsedWithinItsLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const size, room = pageBytes + 100, 4
		c := New(room*cost(2) + 1)
		var recent []int64 // oldest first
		for _, index := range rapid.SliceOf(rapid.Int64Range(0, 9)).Draw(t, "uses") {
			got, want := make([]byte, size), bytes.Repeat([]byte{byte(index)}, size)
			hit := c.Copy(Key{Index: index}, got, 0)
			if hit != slices.Contains(recent, index) || hit && !bytes.Equal(got, want) {
				t.Fatalf("block %d: hit is %v after %v", index, hit, recent)
			}
			if !hit {
				c.Put(Key{Index: index}, want)
			}
			recent = append(slices.DeleteFunc(recent, func(i int64) bool { return i == index }), index)
			recent = recent[max(len(recent)-room, 0):]
		}
		if s := c.Stats(); s.Bytes > s.Limit || s.Misses-s.Evictions != int64(len(recent)) {
			t.Fatalf("the counters are %+v", s)
		}
	})
}

type counted struct {
	blob.Bytes
	read atomic.Int64
}

func (c *counted) ReadAt(ctx context.Context, p []byte, off int64) error {
	c.read.Add(int64(len(p)))
	return c.Bytes.ReadAt(ctx, p, off)
}

func TestReaderGivesTheSourcesBytes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source := blob.Bytes(rapid.SliceOfN(rapid.Byte(), 0, 2000).Draw(t, "source"))
		r := New(rapid.Int64Range(0, 10*pageBytes).Draw(t, "limit")).Over(nil, source, rapid.Int64Range(1, 300).Draw(t, "block"))
		for range 20 {
			start := rapid.IntRange(0, len(source)).Draw(t, "start")
			got := make([]byte, rapid.IntRange(0, len(source)-start).Draw(t, "length"))
			if err := r.ReadAt(t.Context(), got, int64(start)); err != nil || !bytes.HasPrefix(source[start:], got) {
				t.Fatalf("wrong bytes, or %v", err)
			}
		}
	})
}

func TestReadersOfOneBlockShareItsLoad(t *testing.T) {
	source := &counted{Bytes: make([]byte, 1000)}
	r := New(1<<20).Over(nil, source, 1000)
	var readers sync.WaitGroup
	for range 16 {
		readers.Go(func() { _ = r.ReadAt(t.Context(), make([]byte, 10), 500) })
	}
	if readers.Wait(); source.read.Load() != 1000 {
		t.Errorf("%d bytes were loaded", source.read.Load())
	}
}

func TestStreamInSmallReadsDropsWhatIsBehind(t *testing.T) {
	c := New(1 << 30)
	r := c.Over(nil, make(blob.Bytes, 8*streamBytes), 8192)
	for off := int64(0); off < r.Size(); off += 4096 {
		_ = r.ReadAt(t.Context(), make([]byte, 4096), off)
	}
	if held := c.Stats().Bytes; held > 2*streamBytes {
		t.Errorf("the stream left %d bytes", held)
	}
}
