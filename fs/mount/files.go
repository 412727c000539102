package mount

import (
	"fmt"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/ggufs/ggufs/fs"
)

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
	f.files[f.lastHandle], out.Fh = content, f.lastHandle
	return fuse.OK
}

func (f *filesystem) Release(_ <-chan struct{}, in *fuse.ReleaseIn) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.files, in.Fh)
}

func (f *filesystem) Read(_ <-chan struct{}, in *fuse.ReadIn, dst []byte) (fuse.ReadResult, fuse.Status) {
	n, err := f.read(in.Fh, dst, in.Offset)
	if err != nil {
		return nil, f.fail(err)
	}
	return fuse.ReadResultData(dst[:n]), fuse.OK
}

// read fills dst up to the end of the file, or fails: the kernel takes a short reply for the end.
func (f *filesystem) read(handle uint64, dst []byte, off uint64) (n int, err error) {
	f.mu.RLock()
	content := f.files[handle]
	f.mu.RUnlock()
	if content == nil {
		return 0, syscall.EBADF
	}
	if size := uint64(content.Size()); off < size {
		n = int(min(uint64(len(dst)), size-off))
		err = content.ReadAt(f.ctx, dst[:n], int64(off))
	}
	return n, err
}
