package mount

import (
	"context"
	"fmt"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/fs"
)

type openFile struct {
	node    fs.Node
	content blob.Blob
}

func (f *filesystem) Open(_ <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	if in.Flags&syscall.O_ACCMODE != syscall.O_RDONLY {
		return fuse.EROFS
	}
	n := f.node(in.NodeId)
	content, err := n.Open(f.ctx)
	if err != nil {
		return f.fail(fmt.Errorf("%s: %w", n.Name(), err))
	}
	// Direct I/O passes the exact range, saves a copy, and keeps expanded weights out of the page cache.
	out.OpenFlags = fuse.FOPEN_NOFLUSH | fuse.FOPEN_KEEP_CACHE
	if n.Kind() == fs.Live {
		out.OpenFlags = fuse.FOPEN_NOFLUSH | fuse.FOPEN_DIRECT_IO
	} else if f.direct && n.Kind() != fs.Table {
		out.OpenFlags |= fuse.FOPEN_DIRECT_IO
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.lastHandle++
	f.files[f.lastHandle], out.Fh = openFile{n, content}, f.lastHandle
	return fuse.OK
}

func (f *filesystem) Release(_ <-chan struct{}, in *fuse.ReleaseIn) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.files, in.Fh)
}

func (f *filesystem) Read(_ <-chan struct{}, in *fuse.ReadIn, dst []byte) (fuse.ReadResult, fuse.Status) {
	file := f.file(in.Fh)
	dst = file.clip(dst, in.Offset)
	if err := fill(f.ctx, file, dst, int64(in.Offset)); err != nil {
		return nil, f.fail(err)
	}
	file.node.CountRead(len(dst))
	return fuse.ReadResultData(dst), fuse.OK
}

// file trusts the kernel to read only what it has open.
func (f *filesystem) file(handle uint64) openFile {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.files[handle]
}

// clip cuts a reply at the end of the file, and nowhere else: the kernel takes a short one for the end.
func (file openFile) clip(reply []byte, off uint64) []byte {
	size := uint64(file.content.Size())
	return reply[:min(uint64(len(reply)), size-min(off, size))]
}

func fill(ctx context.Context, file openFile, reply []byte, off int64) (err error) {
	if len(reply) == 0 {
		return nil
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = panicError(cause)
		}
	}()
	return file.content.ReadAt(ctx, reply, off)
}
