package transfer

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/fs"
	"github.com/ggufs/ggufs/internal/span"
)

const pieceBytes = 512 << 10

// Options are the settings of Copy.
type Options struct {
	// Force allows overwriting.
	Force bool
	// ContentsOnly merges a folder into an existing destination, rather than putting it inside.
	ContentsOnly bool
	Progress     func(done, total int64)
}

// A target is a file being written under a temporary name.
type target struct {
	path    string
	content blob.Blob
	file    *os.File
	pending atomic.Int64 // pieces
}

type piece struct {
	*target
	off int64
}

// Copy writes a file or a folder of the tree to dest, on all cores.
func Copy(ctx context.Context, tree *fs.Tree, n fs.Node, dest string, opts Options) error {
	p, err := newPlan(ctx, tree, n, dest, opts)
	if err != nil {
		return err
	}
	for _, folder := range p.folders {
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return err
		}
	}
	defer p.discardUnfinished()

	group, ctx := errgroup.WithContext(blob.Streaming(ctx))
	pieces := make(chan piece, 16)
	var done atomic.Int64
	for range min(runtime.GOMAXPROCS(0), 32) {
		group.Go(func() error {
			buffer := make([]byte, pieceBytes)
			for piece := range pieces {
				data := buffer[:min(pieceBytes, piece.content.Size()-piece.off)]
				if err := p.write(ctx, piece, data); err != nil {
					return fmt.Errorf("%s: %w", piece.path, err)
				}
				p.Progress(done.Add(int64(len(data))), p.bytes)
			}
			return nil
		})
	}
	// A copy is no more readable than its source.
	readBits := tree.Model().Access().Mode
	group.Go(func() error {
		defer close(pieces)
		return p.feed(ctx, pieces, readBits|0o600)
	})
	return group.Wait()
}

func (p *plan) feed(ctx context.Context, pieces chan<- piece, mode os.FileMode) (err error) {
	for _, t := range p.files {
		temporary := filepath.Join(filepath.Dir(t.path), ".ggufs-"+rand.Text()[:10]+".partial")
		if t.file, err = os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode); err != nil {
			return fmt.Errorf("%s: %w", t.path, errors.Unwrap(err))
		}
		count := max(span.Count(t.content.Size(), pieceBytes), 1)
		if t.pending.Store(count); count > 1 {
			if err := reserve(t.file, t.content.Size()); err != nil {
				return fmt.Errorf("%s: %w", t.path, err)
			}
		}
		for i := range count {
			select {
			case pieces <- piece{t, i * pieceBytes}:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	return nil
}

func (p *plan) write(ctx context.Context, piece piece, data []byte) error {
	err := ctx.Err()
	if err == nil {
		err = piece.content.ReadAt(ctx, data, piece.off)
	}
	if err == nil {
		_, err = piece.file.WriteAt(data, piece.off)
	}
	if err != nil || piece.pending.Add(-1) > 0 {
		return err
	}
	if err := piece.file.Close(); err != nil {
		return err
	}
	if !p.Force {
		// If the file system cannot rename exclusively, the plan's check has to do.
		if err := renameExclusive(piece.file.Name(), piece.path); err == nil || errors.Is(err, os.ErrExist) {
			return err
		}
	}
	return os.Rename(piece.file.Name(), piece.path)
}

// discardUnfinished removes whatever still has a temporary name.
func (p *plan) discardUnfinished() {
	for _, t := range p.files {
		if t.file != nil {
			_, _ = t.file.Close(), os.Remove(t.file.Name())
		}
	}
}
