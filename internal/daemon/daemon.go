// Package daemon moves a server to the background. Go cannot fork, so the
// program runs itself again, and the parent waits until the child is ready.
package daemon

import (
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	childVariable = "GGUFS_BACKGROUND_CHILD"
	readyFD       = 3
)

// IsChild reports whether Start started this process.
func IsChild() bool { return os.Getenv(childVariable) != "" }

// Args is the command line, as it was before Start hid anything.
func Args() []string {
	if encoded, err := hex.DecodeString(os.Getenv(childVariable)); err == nil && IsChild() {
		return strings.Split(string(encoded), "\x00")
	}
	return os.Args
}

// Start runs the same command line in a new session. It returns 0 once the child
// has called Ready, or the status of a child that exited first, having said why.
// Every user can see a process's arguments, so they are shown through hide.
func Start(hide func(arg string) string) (status int, err error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	ready, theirs, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer ready.Close()
	// The server must not hold open what our caller happened to pass down.
	inherited, _ := os.ReadDir("/dev/fd")
	for _, entry := range inherited {
		if fd, _ := strconv.Atoi(entry.Name()); fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
	var shown []string
	for _, arg := range os.Args {
		shown = append(shown, hide(arg))
	}
	child := &exec.Cmd{
		Path: self, Args: shown, Env: append(os.Environ(), fmt.Sprintf("%s=%x", childVariable, strings.Join(os.Args, "\x00"))),
		Stderr: os.Stderr, ExtraFiles: []*os.File{theirs}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	if err := errors.Join(child.Start(), theirs.Close()); err != nil {
		return 0, err
	}
	go func() { _ = child.Process.Signal(<-signals) }()
	if n, _ := ready.Read(make([]byte, 1)); n == 1 {
		return 0, nil
	}
	if err := child.Wait(); child.ProcessState.ExitCode() <= 0 {
		return 0, fmt.Errorf("the server stopped before it was ready: %w", err)
	}
	return child.ProcessState.ExitCode(), nil
}

// Ready tells systemd, or the parent, that the server answers. A child
// also lets go of its folder, and sends its stderr to log.
func Ready(log *os.File) error {
	if socket := os.Getenv("NOTIFY_SOCKET"); socket != "" {
		if conn, err := net.Dial("unixgram", socket); err == nil {
			_, _ = fmt.Fprintf(conn, "READY=1\nMAINPID=%d", os.Getpid())
			_ = conn.Close()
		}
	}
	if !IsChild() {
		return nil
	}
	if err := errors.Join(os.Chdir("/"), unix.Dup2(int(log.Fd()), syscall.Stderr), log.Close()); err != nil {
		return err
	}
	_, err := unix.Write(readyFD, []byte{1})
	return errors.Join(err, unix.Close(readyFD))
}

// OpenLog opens a private log for appending. One that has grown large is set aside first.
func OpenLog(path string) (*os.File, error) {
	const largest = 8 << 20
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err == nil && info.Size() > largest && filepath.Base(path) == "ggufs.log" {
		_ = os.Rename(path, path+".old")
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
}
