// Package mount serves a tree through FUSE. It is the only importer of go-fuse.
package mount

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log"

	"github.com/hanwen/go-fuse/v2/fuse"
	"github.com/moby/sys/mountinfo"

	"github.com/ggufs/ggufs/fs"
	"github.com/ggufs/ggufs/internal/escape"
)

const subtype = "ggufs"

// ErrBusy is wrapped by the error of unmounting a file system that is in use.
var ErrBusy = errors.New("the mount is busy")

// Options are the settings of a mount.
type Options struct {
	// AllowOther lets in the users that the source's own mode does.
	AllowOther bool
	// Log receives the cause of each failed read. The default is the standard logger.
	Log *log.Logger
}

// A Mount is a tree being served.
type Mount struct {
	dir    string
	device [2]int
	done   <-chan error
}

// New mounts a tree on dir, which is made if need be. When it returns, the mount answers.
// A process must not map the files of its own mount: that can deadlock.
func New(tree *fs.Tree, dir string, opts Options) (*Mount, error) {
	point, err := prepare(dir, tree.Model().Paths())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	f := newFilesystem(tree, cmp.Or(opts.Log, log.Default()))
	done, err := serve(f, point, &fuse.MountOptions{
		Name: subtype, FsName: escape.Message(tree.Model().Source), AllowOther: opts.AllowOther,
		Options:  []string{"ro", "nosuid", "nodev", "default_permissions"},
		MaxWrite: largestRead, MaxBackground: 64, DisableSplice: true, ExplicitDataCacheControl: true,
		PanicHandler: func(cause any) fuse.Status { return f.fail(panicError(cause)) },
		Logger:       log.New(io.Discard, "", 0),
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	m := &Mount{dir: point, done: done}
	if info, _ := mountedAt(point); info != nil {
		m.device = [2]int{info.Major, info.Minor}
		if !tree.Model().Remote { // There, one mapped row would cost megabytes.
			tune(info)
		}
	}
	return m, nil
}

// Dir is the real path of the mount point.
func (m *Mount) Dir() string { return m.dir }

// Done yields once, when the mount has gone and its last file is closed.
func (m *Mount) Done() <-chan error { return m.done }

// Unmount is the package's Unmount, unless the mount has gone or another has taken its place.
func (m *Mount) Unmount(lazy bool) error {
	if info, err := mountedAt(m.dir); info == nil || m.device != [2]int{info.Major, info.Minor} {
		return err
	}
	return Unmount(m.dir, lazy)
}

// Unmount removes the ggufs mount on dir, even a dead one. If files are open it fails with
// ErrBusy, unless lazy is set: then the mount leaves its folder and serves them until they close.
func Unmount(dir string, lazy bool) error {
	point, err := resolve(dir)
	var info *mountinfo.Info
	if err == nil {
		info, err = mountedAt(point)
	}
	switch {
	case err != nil:
	case info == nil:
		err = errors.New("nothing is mounted there")
	case !isOurs(info):
		err = fmt.Errorf("this is a mount of type %s, not of ggufs; use umount", info.FSType)
	default:
		if err = detach(point, lazy); errors.Is(err, ErrBusy) && isDead(point) {
			err = detach(point, true)
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	return nil
}
