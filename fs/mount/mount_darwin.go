package mount

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hanwen/go-fuse/v2/fuse"
	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

func isOurs(info *mountinfo.Info) bool { return strings.Contains(info.FSType, "fuse") }

func tune(*mountinfo.Info) {}

func serve(f *filesystem, point string, opts *fuse.MountOptions) (<-chan error, error) {
	server, err := fuse.NewServer(f, point, opts)
	if err != nil {
		return nil, fmt.Errorf("cannot mount: %w; install macFUSE, or use `ggufs cat` and `ggufs cp`", err)
	}
	done := make(chan error, 1)
	go func() {
		server.Serve()
		done <- nil
	}()
	return done, server.WaitMount()
}

// detach forces where Linux would be lazy.
func detach(point string, lazy bool) error {
	flags := 0
	if lazy {
		flags = unix.MNT_FORCE
	}
	err := unix.Unmount(point, flags)
	if errors.Is(err, unix.EBUSY) {
		return ErrBusy
	}
	return err
}
