package mount

import (
	"context"
	"errors"
	"fmt"
	"log"
	"runtime/debug"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/fs"
	"github.com/ggufs/ggufs/internal/escape"
)

const (
	// The tree never changes, so the kernel may remember it for as long as it likes.
	forever = 365 * 24 * time.Hour
	// Buffered readers fill this much at once; more would decode far past a small read.
	preferredRead = 16 << 10
	largestRead   = 1 << 20
)

// filesystem answers FUSE requests from a tree. Node IDs are the tree's own, so it keeps
// no state but its open files. Signals in a reader do not cancel its requests: a
// reply of EINTR would reach programs that never expect it from a file.
type filesystem struct {
	fuse.RawFileSystem
	ctx    context.Context
	tree   *fs.Tree
	access formats.Access
	log    *log.Logger
	// direct is whether the kernel can map a file that bypasses the page cache.
	direct bool

	mu         sync.RWMutex
	files      map[uint64]openFile
	lastHandle uint64
	loggedAt   map[string]time.Time
}

func newFilesystem(tree *fs.Tree, logger *log.Logger) *filesystem {
	return &filesystem{
		RawFileSystem: fuse.NewDefaultRawFileSystem(), ctx: context.Background(),
		tree: tree, access: tree.Model().Access(), log: logger,
		files: map[uint64]openFile{}, loggedAt: map[string]time.Time{},
	}
}

// fail logs the cause, which the reader cannot be told, once and not at every read.
func (f *filesystem) fail(err error) fuse.Status {
	const mostRemembered, quietPeriod = 1024, time.Minute
	message, changed := escape.Message(err.Error()), errors.Is(err, blob.ErrChanged)
	f.mu.Lock()
	defer f.mu.Unlock()
	if last, ok := f.loggedAt[message]; !ok || !changed && time.Since(last) > quietPeriod {
		if len(f.loggedAt) == mostRemembered {
			clear(f.loggedAt)
		}
		f.loggedAt[message] = time.Now()
		f.log.Print(message)
	}
	if changed {
		return fuse.Status(syscall.ESTALE)
	}
	return fuse.EIO
}

func panicError(cause any) error {
	return fmt.Errorf("internal error, please report it: %v\n%s", cause, debug.Stack())
}

func (f *filesystem) describe(n fs.Node, out *fuse.Attr) fuse.Status {
	size, err := n.Size(f.ctx)
	if err != nil {
		return f.fail(fmt.Errorf("%s: %w", n.Name(), err))
	}
	*out = fuse.Attr{
		Ino: n.ID(), Size: uint64(size), Blocks: uint64(size+511) / 512, Blksize: preferredRead, Nlink: 1,
		Mode:  fileType(n) | uint32(n.Mode(f.access.Mode).Perm()),
		Owner: fuse.Owner{Uid: uint32(f.access.UID), Gid: uint32(f.access.GID)},
	}
	if _, subdirs := n.Len(); n.Kind() == fs.Directory {
		out.Nlink = uint32(2 + subdirs)
	}
	out.SetTimes(&f.access.ModTime, &f.access.ModTime, &f.access.ModTime)
	return fuse.OK
}

func fileType(n fs.Node) uint32 {
	if n.Kind() == fs.Directory {
		return syscall.S_IFDIR
	}
	return syscall.S_IFREG
}

func (f *filesystem) enter(n fs.Node, out *fuse.EntryOut) fuse.Status {
	status := f.describe(n, &out.Attr)
	if status.Ok() {
		out.NodeId = n.ID()
		out.SetEntryTimeout(forever)
		out.SetAttrTimeout(forever)
	}
	return status
}

// node trusts the kernel to ask only about IDs that it was given.
func (f *filesystem) node(id uint64) fs.Node {
	n, ok := f.tree.Node(id)
	if !ok {
		panic(fmt.Sprint("request for unknown node ", id))
	}
	return n
}

func (f *filesystem) Lookup(_ <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	if n, ok := f.node(in.NodeId).Find(name); ok {
		return f.enter(n, out)
	}
	out.SetEntryTimeout(forever) // With no node, this caches the absence.
	return fuse.OK
}

func (f *filesystem) GetAttr(_ <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	out.SetTimeout(forever)
	return f.describe(f.node(in.NodeId), &out.Attr)
}

func (f *filesystem) StatFs(_ <-chan struct{}, _ *fuse.InHeader, out *fuse.StatfsOut) fuse.Status {
	const blockBytes = 4096
	var stored int64
	for _, s := range f.tree.Model().Stored {
		if s.Data != nil {
			stored += s.Data.Size()
		}
	}
	*out = fuse.StatfsOut{Bsize: blockBytes, Frsize: blockBytes, Blocks: uint64(stored/blockBytes + 1), Files: f.tree.Len(), NameLen: 255}
	return fuse.OK
}

func (f *filesystem) OpenDir(_ <-chan struct{}, _ *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	out.OpenFlags = fuse.FOPEN_CACHE_DIR | fuse.FOPEN_KEEP_CACHE
	return fuse.OK
}

func (f *filesystem) ReadDir(_ <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	return f.list(in, func(e fuse.DirEntry, _ *fs.Node) bool { return out.AddDirEntry(e) })
}

func (f *filesystem) ReadDirPlus(_ <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	return f.list(in, func(e fuse.DirEntry, child *fs.Node) bool {
		entry := out.AddDirLookupEntry(e)
		// An entry that is left empty is looked up later, if anyone asks.
		if entry != nil && child != nil && !child.Deferred() {
			f.enter(*child, entry)
		}
		return entry != nil
	})
}

// list offers entries from the requested one on, until add has no room.
func (f *filesystem) list(in *fuse.ReadIn, add func(e fuse.DirEntry, child *fs.Node) bool) fuse.Status {
	dir := f.node(in.NodeId)
	dots := []fuse.DirEntry{{Name: ".", Ino: dir.ID(), Mode: syscall.S_IFDIR}, {Name: "..", Ino: dir.ParentID(), Mode: syscall.S_IFDIR}}
	children, _ := dir.Len()
	for at, room := in.Offset, true; room && at < uint64(len(dots)+children); at++ {
		if at < uint64(len(dots)) {
			room = add(dots[at], nil)
			continue
		}
		child := dir.Child(int(at) - len(dots))
		room = add(fuse.DirEntry{Name: child.Name(), Ino: child.ID(), Mode: fileType(child)}, &child)
	}
	return fuse.OK
}

func (f *filesystem) GetXAttr(_ <-chan struct{}, in *fuse.InHeader, name string, dst []byte) (uint32, fuse.Status) {
	switch t := f.node(in.NodeId).Tensor(); {
	case !strings.HasPrefix(name, "user."):
		return 0, fuse.ENOTSUP // Told this once, ls stops asking for labels and ACLs.
	case t != nil && name == "user.shape":
		return answer(dst, t.Shape.String())
	case t != nil && name == "user.type":
		return answer(dst, escape.Text(t.Type))
	}
	return 0, fuse.ENOATTR
}

func (f *filesystem) ListXAttr(_ <-chan struct{}, in *fuse.InHeader, dst []byte) (uint32, fuse.Status) {
	if f.node(in.NodeId).Tensor() == nil {
		return 0, fuse.OK
	}
	return answer(dst, "user.shape\x00user.type\x00")
}

func answer(dst []byte, value string) (uint32, fuse.Status) {
	if copy(dst, value) < len(value) {
		return uint32(len(value)), fuse.ERANGE
	}
	return uint32(len(value)), fuse.OK
}
