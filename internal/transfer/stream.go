// Package transfer writes a tree's files out, to a stream or to disk.
package transfer

import (
	"context"
	"os"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/ggufs/ggufs/blob"
)

// Stream writes content to out. With a second core, it decodes one piece while it writes another.
func Stream(ctx context.Context, out *os.File, content blob.Blob) error {
	// A piece stays in the core's cache between being decoded and being written.
	const pieceBytes = 512 << 10
	growPipe(out)
	if content.Size() > 4*pieceBytes {
		ctx = blob.Streaming(ctx)
	}
	size, workers := content.Size(), int64(min(runtime.GOMAXPROCS(0), 4))
	if info, err := out.Stat(); err != nil || info.Mode()&os.ModeDevice != 0 || size <= pieceBytes {
		workers = 1
	}
	// Workers take pieces in rotation, and pass on the turn to write.
	turns := make([]chan struct{}, workers)
	for i := range turns {
		turns[i] = make(chan struct{}, 1)
	}
	turns[0] <- struct{}{}
	group, ctx := errgroup.WithContext(ctx)
	for i := range workers {
		group.Go(func() error {
			piece := make([]byte, min(pieceBytes, size))
			for off := i * pieceBytes; off < size; off += workers * pieceBytes {
				piece = piece[:min(pieceBytes, size-off)]
				if err := content.ReadAt(ctx, piece, off); err != nil {
					return err
				}
				select {
				case <-turns[i]:
				case <-ctx.Done():
					return ctx.Err()
				}
				if _, err := out.Write(piece); err != nil {
					return err
				}
				turns[(i+1)%workers] <- struct{}{}
			}
			return nil
		})
	}
	return group.Wait()
}
