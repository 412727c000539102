package fs

import (
	"context"
	"io"
	iofs "io/fs"
	"syscall"
	"time"

	"github.com/ggufs/ggufs/blob"
)

// FS offers the tree to the standard library. Its files are also io.ReaderAt and
// io.Seeker. Reads end when ctx does.
func (t *Tree) FS(ctx context.Context) iofs.FS { return standardFS{ctx, t} }

type standardFS struct {
	ctx  context.Context
	tree *Tree
}

func (f standardFS) Open(path string) (iofs.File, error) {
	if !iofs.ValidPath(path) {
		return nil, &iofs.PathError{Op: "open", Path: path, Err: iofs.ErrInvalid}
	}
	n, ok := f.tree.Lookup(path)
	if !ok {
		return nil, &iofs.PathError{Op: "open", Path: path, Err: iofs.ErrNotExist}
	}
	if n.kind == Directory {
		return &openDir{dirEntry: dirEntry{f.ctx, n}}, nil
	}
	content, err := n.Open(f.ctx)
	if err != nil {
		return nil, &iofs.PathError{Op: "open", Path: path, Err: err}
	}
	return &openFile{io.NewSectionReader(readerAt{f.ctx, n, content}, 0, content.Size()), n}, nil
}

// Mode is a node's type and permissions, given the read bits of the model's files.
func (n Node) Mode(readBits iofs.FileMode) iofs.FileMode {
	if n.kind == Directory {
		return iofs.ModeDir | readBits | readBits>>2
	}
	return readBits
}

type fileInfo struct {
	node Node
	size int64
}

func (i fileInfo) Name() string        { return i.node.Name() }
func (i fileInfo) Size() int64         { return i.size }
func (i fileInfo) Mode() iofs.FileMode { return i.node.Mode(i.node.tree.model.Access().Mode) }
func (i fileInfo) ModTime() time.Time  { return i.node.tree.model.Access().ModTime }
func (i fileInfo) IsDir() bool         { return i.node.kind == Directory }
func (i fileInfo) Sys() any            { return nil }

type dirEntry struct {
	ctx  context.Context
	node Node
}

func (e dirEntry) Name() string        { return e.node.Name() }
func (e dirEntry) IsDir() bool         { return e.node.kind == Directory }
func (e dirEntry) Type() iofs.FileMode { return e.node.Mode(0) }

func (e dirEntry) Info() (iofs.FileInfo, error) {
	size, err := e.node.Size(e.ctx)
	return fileInfo{e.node, size}, err
}

type openDir struct {
	dirEntry
	next int
}

func (d *openDir) Stat() (iofs.FileInfo, error) { return d.Info() }
func (d *openDir) Close() error                 { return nil }

func (d *openDir) Read([]byte) (int, error) {
	return 0, &iofs.PathError{Op: "read", Path: d.Name(), Err: syscall.EISDIR}
}

func (d *openDir) ReadDir(limit int) (entries []iofs.DirEntry, _ error) {
	for children, _ := d.node.Len(); d.next < children && (limit <= 0 || len(entries) < limit); d.next++ {
		entries = append(entries, dirEntry{d.ctx, d.node.Child(d.next)})
	}
	if limit > 0 && len(entries) == 0 {
		return nil, io.EOF
	}
	return entries, nil
}

type openFile struct {
	*io.SectionReader
	node Node
}

func (f *openFile) Stat() (iofs.FileInfo, error) { return fileInfo{f.node, f.Size()}, nil }
func (f *openFile) Close() error                 { return nil }

// readerAt leaves the end of the file to the io.SectionReader around it.
type readerAt struct {
	ctx     context.Context
	node    Node
	content blob.Blob
}

func (r readerAt) ReadAt(p []byte, off int64) (int, error) {
	err := r.ctx.Err()
	if err == nil {
		err = r.content.ReadAt(r.ctx, p, off)
	}
	if err != nil {
		return 0, err
	}
	r.node.CountRead(len(p))
	return len(p), nil
}
