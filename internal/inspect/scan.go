// Package inspect measures and compares weights, on every core and in bounded memory.
package inspect

import (
	"context"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/formats"
)

// Progress is told how many weights have been read.
type Progress func(done, total int64)

const chunkWeights = 16 * formats.Tile

// A tile is the same range of each tensor of a job.
type tile struct {
	first  int64
	values [][]float32
}

// scan streams jobs, each being tensors of one size. Tiles are gathered into a result for each
// chunk, and those are merged in order, so that sums do not depend on timing.
func scan[R any](ctx context.Context, jobs [][]*formats.Tensor, progress Progress, gather func(*R, tile), merge func(job int, chunk *R)) error {
	type chunk struct {
		job        int
		first, end int64
		result     R
		done       chan struct{}
	}
	workers := min(runtime.GOMAXPROCS(0), 64)
	work, inOrder := make(chan *chunk, workers), make(chan *chunk, 4*workers)
	group, ctx := errgroup.WithContext(blob.Streaming(ctx))
	var total int64
	var read atomic.Int64
	for _, job := range jobs {
		total += job[0].Shape.Elements()
	}
	group.Go(func() error {
		defer close(work)
		defer close(inOrder)
		for i, job := range jobs {
			for first, size := int64(0), job[0].Shape.Elements(); first < size; first += chunkWeights {
				c := &chunk{job: i, first: first, end: min(first+chunkWeights, size), done: make(chan struct{})}
				for _, queue := range []chan *chunk{inOrder, work} {
					select {
					case queue <- c:
					case <-ctx.Done():
						return ctx.Err()
					}
				}
			}
		}
		return nil
	})
	for range workers {
		group.Go(func() error {
			var t tile
			for c := range work {
				for t.first = c.first; t.first < c.end; t.first += formats.Tile {
					if err := t.read(ctx, jobs[c.job], min(c.end-t.first, formats.Tile)); err != nil {
						return err
					}
					gather(&c.result, t)
				}
				close(c.done)
				progress(read.Add(c.end-c.first), total)
			}
			return nil
		})
	}
	for c := range inOrder {
		select {
		case <-c.done:
			merge(c.job, &c.result)
		case <-ctx.Done():
		}
	}
	return group.Wait()
}

func (t *tile) read(ctx context.Context, tensors []*formats.Tensor, count int64) error {
	for i, tensor := range tensors {
		if i == len(t.values) {
			t.values = append(t.values, make([]float32, formats.Tile))
		}
		t.values[i] = t.values[i][:count]
		if err := tensor.Read(ctx, t.values[i], t.first); err != nil {
			return err
		}
	}
	return nil
}
