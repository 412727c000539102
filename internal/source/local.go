package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/ggufs/ggufs/blob"
)

func (s *Set) locatePath(path string) (Location, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Location{}, withoutPath(err)
	}
	// Siblings lie beside a link, not beside its target, so only the folder is resolved.
	dir, file := path, ""
	if !info.IsDir() {
		dir, file = filepath.Split(path)
	}
	if dir, err = filepath.EvalSymlinks(dir); err == nil {
		dir, err = filepath.Abs(dir)
	}
	return Location{Folder: s.localFolder(dir), File: file, Label: filepath.Join(dir, file)}, err
}

// withoutPath drops the path from an error whose reader names the file anyway.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func (s *Set) localFolder(dir string) *folder {
	return &folder{
		open: func(_ context.Context, name string) (blob.Blob, error) { return s.openFile(filepath.Join(dir, name)) },
		list: func(context.Context) (names []string, err error) {
			entries, err := os.ReadDir(dir)
			for _, e := range entries {
				if !e.IsDir() {
					names = append(names, e.Name())
				}
			}
			return names, withoutPath(err)
		},
	}
}

// A file is read by its descriptor alone, so deleting or renaming it is harmless.
type file struct {
	*os.File
	set     *Set
	opened  unix.Stat_t
	changed atomic.Bool
}

func (s *Set) openFile(path string) (blob.Blob, error) {
	// Without O_NONBLOCK, opening a pipe would wait for a writer.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, withoutPath(err)
	}
	s.own(f)
	local := &file{File: f, set: s}
	info, err := f.Stat()
	if err = errors.Join(err, local.stat(&local.opened)); err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file; ggufs needs to seek, so save a stream to a file first")
	}
	s.restrict(Access{int(local.opened.Uid), int(local.opened.Gid), info.Mode(), info.ModTime()})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.paths = append(s.paths, path)
	return local, nil
}

func (f *file) stat(st *unix.Stat_t) error { return unix.Fstat(int(f.Fd()), st) }

func (f *file) Size() int64 { return f.opened.Size }

func (f *file) ReadAt(_ context.Context, p []byte, off int64) error {
	n, err := f.File.ReadAt(p, off)
	f.set.bytesRead.Add(int64(n))
	// A write moves the time before it moves the bytes, so checking afterwards misses none.
	var now unix.Stat_t
	if err := f.stat(&now); err != nil {
		return fmt.Errorf("%s: %w", f.Name(), err)
	}
	if now.Size != f.opened.Size || now.Mtim != f.opened.Mtim {
		f.changed.Store(true)
	}
	if f.changed.Load() {
		return fmt.Errorf("%s: %w; open or mount it again", f.Name(), blob.ErrChanged)
	}
	return err
}
