package formats

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"
)

// A FileError says which of a model's files is at fault.
type FileError struct {
	Name string
	Err  error
}

func (e *FileError) Error() string { return fmt.Sprintf("%.300s: %v", e.Name, e.Err) }
func (e *FileError) Unwrap() error { return e.Err }

type progressKey struct{}

// parallelReads is enough to hide a network's latency when many small pieces are needed.
const parallelReads = 16

// Parallel calls read for 0 to n-1, several at a time. Of the errors it returns the
// lowest-numbered, so that a message does not depend on timing.
func Parallel(n int, read func(i int) error) error {
	var (
		group    errgroup.Group
		mu       sync.Mutex
		first    error
		failedAt = n
	)
	group.SetLimit(parallelReads)
	for i := 0; i < n; i++ {
		mu.Lock()
		failed := first != nil
		mu.Unlock()
		if failed {
			break
		}
		group.Go(func() error {
			err := read(i)
			mu.Lock()
			defer mu.Unlock()
			if err != nil && i < failedAt {
				first, failedAt = err, i
			}
			return nil
		})
	}
	_ = group.Wait()
	return first
}

// EachShard calls read for the named files in parallel, and reports progress.
func EachShard(ctx context.Context, names []string, read func(i int) error) error {
	progress, _ := ctx.Value(progressKey{}).(func(done, total int))
	var mu sync.Mutex
	done := 0
	return Parallel(len(names), func(i int) error {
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
