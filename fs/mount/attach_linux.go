package mount

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

const devicePath = "/dev/fuse"

func isOurs(info *mountinfo.Info) bool { return info.FSType == "fuse."+subtype }

// attach mounts, and returns the descriptor that requests arrive on. go-fuse would keep
// the descriptor to itself, and would not say why a mount failed.
func attach(point string, opts *fuse.MountOptions) (int, error) {
	settings := fmt.Sprintf("default_permissions,max_read=%d", opts.MaxWrite)
	if opts.AllowOther {
		settings += ",allow_other"
	}
	device, err := unix.Open(devicePath, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENODEV) || errors.Is(err, unix.ENXIO) {
		return -1, errors.New("there is no /dev/fuse; run `modprobe fuse`, give a container `--device /dev/fuse`, or use `ggufs cat` and `ggufs cp`, which need no FUSE")
	}
	if err != nil {
		return -1, fmt.Errorf("cannot open /dev/fuse: %w; its mode should be 0666, and a container needs `--device /dev/fuse`", err)
	}
	err = unix.Mount(opts.FsName, point, "fuse."+opts.Name, unix.MS_RDONLY|unix.MS_NOSUID|unix.MS_NODEV,
		fmt.Sprintf("fd=%d,rootmode=%o,user_id=%d,group_id=%d,%s", device, unix.S_IFDIR, os.Geteuid(), os.Getegid(), settings))
	if err == nil {
		return device, nil
	}
	_ = unix.Close(device)
	if os.Geteuid() == 0 {
		return -1, fmt.Errorf("no permission to mount: %w; a container needs `--cap-add SYS_ADMIN`, or use `ggufs cat` and `ggufs cp`", err)
	}
	source := strings.NewReplacer(`\`, `\\`, ",", `\,`).Replace(opts.FsName)
	return attachAsUser(point, fmt.Sprintf("ro,nosuid,nodev,%s,subtype=%s,fsname=%s", settings, opts.Name, source))
}

// attachAsUser has fusermount3 mount, and send the descriptor back over a socket.
func attachAsUser(point, options string) (int, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	defer unix.Close(pair[0])
	theirs := os.NewFile(uintptr(pair[1]), "socket")
	defer theirs.Close()
	if err := fusermount(theirs, "-o", options, "--", point); err != nil {
		return -1, fmt.Errorf("cannot mount: %w", err)
	}
	control := make([]byte, unix.CmsgSpace(4))
	_, n, _, _, err := unix.Recvmsg(pair[0], make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC|unix.MSG_DONTWAIT)
	if messages, _ := unix.ParseSocketControlMessage(control[:n]); err == nil && len(messages) == 1 {
		if fds, _ := unix.ParseUnixRights(&messages[0]); len(fds) == 1 {
			return fds[0], nil
		}
	}
	return -1, errors.Join(errors.New("fusermount3 sent no descriptor"), err)
}

func fusermount(socket *os.File, args ...string) error {
	// A mount unit may have no PATH.
	for _, name := range []string{"fusermount3", "fusermount", "/usr/bin/fusermount3"} {
		if path, err := exec.LookPath(name); err == nil {
			cmd := exec.Command(path, args...)
			cmd.Env, cmd.ExtraFiles = []string{"_FUSE_COMMFD=3"}, []*os.File{socket}
			said, err := cmd.CombinedOutput()
			if err != nil {
				return errors.New(cmp.Or(strings.Join(strings.Fields(string(said)), " "), err.Error()))
			}
			return nil
		}
	}
	return errors.New("fusermount3 is not installed, and an ordinary user needs it; install the fuse3 package")
}

func detach(point string, lazy bool) (err error) {
	// A reader that has just exited may still be letting go of its files.
	for wait := time.Millisecond; wait < 200*time.Millisecond; wait *= 2 {
		if err = detachOnce(point, lazy); !errors.Is(err, ErrBusy) {
			break
		}
		time.Sleep(wait)
	}
	return err
}

func detachOnce(point string, lazy bool) error {
	flags, option := unix.UMOUNT_NOFOLLOW, "-u"
	if lazy {
		flags, option = flags|unix.MNT_DETACH, "-uz"
	}
	err := unix.Unmount(point, flags)
	if errors.Is(err, unix.EPERM) {
		err = fusermount(nil, option, "--", point)
	}
	if err != nil && strings.Contains(err.Error(), "resource busy") {
		return ErrBusy
	}
	return err
}

// tune widens the read-ahead of this mount alone, which speeds up mmap. Only root may.
func tune(info *mountinfo.Info) {
	_ = os.WriteFile(fmt.Sprintf("/sys/class/bdi/%d:%d/read_ahead_kb", info.Major, info.Minor), []byte("4096"), 0)
}
