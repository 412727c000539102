package mount

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/moby/sys/mountinfo"
)

// prepare returns the real path of an empty folder with nothing mounted on it.
func prepare(dir string, sources []string) (string, error) {
	point, err := resolve(dir)
	if errors.Is(err, os.ErrNotExist) {
		if err = os.MkdirAll(dir, 0o777); err == nil {
			point, err = resolve(dir)
		}
	}
	if err != nil {
		return "", err
	}
	info, err := mountedAt(point)
	for ; info != nil && isOurs(info) && isDead(point); info, err = mountedAt(point) {
		if err := detach(point, true); err != nil {
			return "", fmt.Errorf("a dead mount is in the way: %w", err)
		}
	}
	if err != nil {
		return "", err
	}
	if info != nil && info.FSType != "autofs" {
		return "", fmt.Errorf("in use: %s is already mounted there; unmount it, or choose another folder", info.Source)
	}
	for _, path := range sources {
		target, _ := filepath.EvalSymlinks(path)
		if within(path, point) || within(target, point) {
			return "", fmt.Errorf("mounting there would hide the source %s; choose another folder", path)
		}
	}
	return point, makeEmptyFolder(point)
}

func within(path, dir string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(dir, "/")+"/")
}

func makeEmptyFolder(point string) error {
	if err := os.Mkdir(point, 0o777); !errors.Is(err, os.ErrExist) {
		return err
	}
	folder, err := os.OpenFile(point, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if errors.Is(err, syscall.ENOTDIR) {
		return errors.New("not a directory; choose an empty or new folder")
	} else if err != nil {
		return err
	}
	defer folder.Close()
	if names, _ := folder.Readdirnames(1); len(names) > 0 {
		return errors.New("the folder is not empty, and a mount would hide its files; choose an empty or new one")
	}
	return nil
}

// resolve makes a path absolute and free of links without looking inside its last
// element, which may be a dead mount or may not exist yet.
func resolve(dir string) (string, error) {
	const mostLinks = 40
	for range mostLinks {
		path, err := filepath.Abs(dir)
		if err != nil {
			return "", err
		}
		parent, err := filepath.EvalSymlinks(filepath.Dir(path))
		if err != nil {
			return "", err
		}
		path = filepath.Join(parent, filepath.Base(path))
		if dir, _ = os.Readlink(path); dir == "" {
			return path, nil
		}
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(parent, dir)
		}
	}
	return "", syscall.ELOOP
}

// mountedAt returns the topmost mount on point, or nil.
func mountedAt(point string) (*mountinfo.Info, error) {
	mounts, err := mountinfo.GetMounts(func(info *mountinfo.Info) (skip, stop bool) { return info.Mountpoint != point, false })
	if len(mounts) == 0 {
		return nil, err
	}
	return mounts[len(mounts)-1], nil
}

// isDead uses statfs, because stat may be answered from the kernel's cache.
func isDead(point string) bool {
	err := syscall.Statfs(point, new(syscall.Statfs_t))
	return errors.Is(err, syscall.ENOTCONN) || errors.Is(err, syscall.ECONNABORTED) || errors.Is(err, syscall.ENXIO)
}
