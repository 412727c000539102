package transfer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/fs"
)

// A plan is everything that a copy will make. It is checked whole before anything is written.
type plan struct {
	Options
	protect func(string, os.FileInfo) error
	folders []string
	files   []*target
	bytes   int64
}

// ProtectSources returns a check that an existing file is none of a model's own, nor a link that leads to one.
func ProtectSources(m *formats.Model) func(path string, info os.FileInfo) error {
	var sources []os.FileInfo
	for _, path := range m.Paths() {
		for _, stat := range []func(string) (os.FileInfo, error){os.Stat, os.Lstat} {
			if info, err := stat(path); err == nil {
				sources = append(sources, info)
			}
		}
	}
	return func(path string, info os.FileInfo) error {
		if slices.ContainsFunc(sources, func(source os.FileInfo) bool { return os.SameFile(source, info) }) {
			return fmt.Errorf("%s: this is a file of the source, which ggufs never overwrites; choose another name", path)
		}
		return nil
	}
}

func newPlan(ctx context.Context, tree *fs.Tree, n fs.Node, dest string, opts Options) (*plan, error) {
	p := &plan{Options: opts, protect: ProtectSources(tree.Model())}
	info, err := os.Stat(dest)
	if isFolder := err == nil && info.IsDir(); isFolder && !opts.ContentsOnly {
		dest = filepath.Join(dest, n.Name())
	} else if !isFolder && n.Kind() != fs.Directory && strings.HasSuffix(dest, "/") {
		p.folders, dest = []string{dest}, filepath.Join(dest, n.Name())
	} else if n.Kind() != fs.Directory {
		p.folders = []string{filepath.Dir(dest)}
	}
	if err := p.add(ctx, n, dest); err != nil {
		return nil, err
	}
	return p, p.checkSpace(dest)
}

func (p *plan) add(ctx context.Context, n fs.Node, path string) error {
	if n.Kind() == fs.Directory {
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			return fmt.Errorf("%s: a file is in the way of a folder; choose another DEST", path)
		}
		p.folders = append(p.folders, path)
		for child := range n.Children() {
			if err := p.add(ctx, child, filepath.Join(path, child.Name())); err != nil {
				return err
			}
		}
		return nil
	}
	switch info, err := os.Lstat(path); {
	case errors.Is(err, os.ErrNotExist):
	case err != nil:
		return err
	case p.protect(path, info) != nil:
		return p.protect(path, info)
	case !info.Mode().IsRegular() && info.Mode().Type() != os.ModeSymlink:
		return fmt.Errorf("%s: not a regular file; choose another DEST, or use `ggufs cat`", path)
	case !p.Force:
		return fmt.Errorf("%s: %w", path, os.ErrExist)
	}
	content, err := n.Open(ctx)
	if err != nil {
		return fmt.Errorf("%s: %w", n.Name(), err)
	}
	p.files, p.bytes = append(p.files, &target{path: path, content: content}), p.bytes+content.Size()
	return nil
}

func (p *plan) checkSpace(dest string) error {
	var disk unix.Statfs_t
	at, err := filepath.Abs(dest)
	if err != nil {
		return err
	}
	for err = unix.Statfs(at, &disk); errors.Is(err, syscall.ENOENT) && at != "/"; err = unix.Statfs(at, &disk) {
		at = filepath.Dir(at)
	}
	// Some network file systems report no size at all.
	if free := disk.Bavail * uint64(disk.Bsize); err == nil && disk.Blocks > 0 && free < uint64(p.bytes) {
		return fmt.Errorf("%s: not enough free space: the copy needs %s, and there is %s; free some, or choose another disk",
			dest, humanize.IBytes(uint64(p.bytes)), humanize.IBytes(free))
	}
	return nil
}
