// Command ceiling mounts a file system that does nothing, on go-fuse's own loop, with direct
// I/O and 1 MiB requests. A file's name is its size, and its content whatever the buffer held.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"strconv"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

type root struct{ fs.Inode }

func (r *root) Lookup(ctx context.Context, name string, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	size, err := strconv.ParseInt(name, 10, 64)
	if err != nil {
		return nil, syscall.ENOENT
	}
	out.Size = uint64(size)
	return r.NewInode(ctx, &file{size: size}, fs.StableAttr{Mode: syscall.S_IFREG}), 0
}

type file struct {
	fs.Inode
	size int64
}

func (f *file) Getattr(_ context.Context, _ fs.FileHandle, out *fuse.AttrOut) syscall.Errno {
	out.Size = uint64(f.size)
	return 0
}

func (f *file) Open(context.Context, uint32) (fs.FileHandle, uint32, syscall.Errno) {
	return nil, fuse.FOPEN_DIRECT_IO, 0
}

func (f *file) Read(_ context.Context, _ fs.FileHandle, dst []byte, off int64) (fuse.ReadResult, syscall.Errno) {
	return fuse.ReadResultData(dst[:max(min(int64(len(dst)), f.size-off), 0)]), 0
}

func main() {
	hour := time.Hour
	server, err := fs.Mount(os.Args[1], new(root), &fs.Options{EntryTimeout: &hour, AttrTimeout: &hour, MountOptions: fuse.MountOptions{
		DirectMount: true, MaxWrite: 1 << 20, DisableSplice: true,
	}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("ready")
	_, _ = io.Copy(io.Discard, os.Stdin) // The harness closes it when it is done.
	if err := server.Unmount(); err != nil {
		log.Fatal(err)
	}
}
