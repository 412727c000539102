package formats

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"sync/atomic"

	"github.com/ggufs/ggufs/blob"
)

// A FileError says which of a model's files is at fault.
type FileError struct {
	Name string
	Err  error
}

func (e *FileError) Error() string { return fmt.Sprintf("%.300s: %v", e.Name, e.Err) }
func (e *FileError) Unwrap() error { return e.Err }

type progressKey struct{}

// ParallelReads is enough to hide a network's latency when many small pieces are needed.
const ParallelReads = 16

// Parallel calls read for 0 to n-1, up to workers at a time. Of the errors it returns
// the lowest-numbered, so that a message does not depend on timing.
func Parallel(n, workers int, read func(i int) error) error {
	if n == 1 {
		return read(0)
	}
	var (
		group    sync.WaitGroup
		next     atomic.Int64
		mu       sync.Mutex
		first    error
		failedAt = n
	)
	batch := max(n/workers/256, 1) // Taken one by one, a million quick calls would mostly wait for the counter.
	fail := func(i int, err error) {
		next.Store(int64(n))
		mu.Lock()
		defer mu.Unlock()
		if i < failedAt {
			first, failedAt = err, i
		}
	}
	take := func() int { return int(next.Add(int64(batch))) - batch }
	work := func() {
		for start := take(); start < n; start = take() {
			for i := start; i < min(start+batch, n); i++ {
				if err := read(i); err != nil {
					fail(i, err)
					return
				}
			}
		}
	}
	for range min(n, workers) {
		group.Go(work)
	}
	group.Wait()
	return first
}

// OpenExisting opens those of the named files that are there.
func OpenExisting(ctx context.Context, folder blob.Folder, names ...string) (map[string]blob.Blob, error) {
	var mu sync.Mutex
	files := map[string]blob.Blob{}
	return files, Parallel(len(names), ParallelReads, func(i int) error {
		file, err := folder.Open(ctx, names[i])
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return &FileError{names[i], err}
		}
		mu.Lock()
		defer mu.Unlock()
		files[names[i]] = file
		return nil
	})
}

// EachShard calls read for the named files in parallel, and reports progress.
func EachShard(ctx context.Context, names []string, read func(i int) error) error {
	progress, _ := ctx.Value(progressKey{}).(func(done, total int))
	var mu sync.Mutex
	done := 0
	return Parallel(len(names), ParallelReads, func(i int) error {
		if err := read(i); err != nil {
			return &FileError{names[i], err}
		}
		mu.Lock()
		defer mu.Unlock()
		if done++; progress != nil {
			progress(done, len(names))
		}
		return nil
	})
}
