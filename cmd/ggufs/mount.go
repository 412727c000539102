package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/ggufs/ggufs/fs/mount"
	"github.com/ggufs/ggufs/internal/config"
	"github.com/ggufs/ggufs/internal/daemon"
	"github.com/ggufs/ggufs/internal/escape"
	"github.com/ggufs/ggufs/internal/source"
)

func mountCommand(s *settings) *cobra.Command {
	var foreground bool
	cmd := &cobra.Command{
		Use:   "mount SOURCE DIR",
		Short: "Show a model's tensors as files under DIR",
		Long: `Show a model's tensors as files under DIR, which is made if need be.

The command returns once the mount answers. The server stays in the background, and
says why a read failed in its log, by default ~/.local/state/ggufs/ggufs.log.`,
		Example: `  ggufs mount model.gguf /mnt/model
  ggufs mount DeepSeek-V3/ /mnt/model --views f8_e4m3
  ggufs mount hf://OWNER/REPO/model-Q4_K_M.gguf /mnt/model`,
		Args: operands,
		RunE: func(cmd *cobra.Command, args []string) error {
			if foreground || daemon.IsChild() {
				return s.serve(cmd, args[0], args[1])
			}
			status, err := daemon.Start(source.Redact)
			if err == nil && status != 0 {
				return exitStatus(status)
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.BoolVarP(&foreground, "foreground", "f", false, "stay in the foreground, and log to stderr")
	flags.BoolVar(&s.AllowOther, "allow-other", false, "let in the users that the source's own mode does")
	flags.StringVar(&s.LogFile, "log-file", "", "log to `FILE` in the background")
	s.addTreeFlags(flags)
	return cmd
}

func (s *settings) serve(cmd *cobra.Command, spec, dir string) error {
	tree, err := s.openTree(cmd, spec)
	if err != nil {
		return err
	}
	var logFile *os.File
	if daemon.IsChild() {
		if logFile, err = s.openLog(); err != nil {
			return err
		}
	}
	// A signal between mounting and here would leave a dead mount.
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	signal.Ignore(syscall.SIGPIPE)
	m, err := mount.New(tree, dir, mount.Options{AllowOther: s.AllowOther, Log: s.log})
	if err != nil {
		return err
	}
	warnAll(tree.Notices())
	if logFile != nil {
		if isTerminal(os.Stderr) {
			warn(fmt.Sprintf("mounted on %s; faults are logged to %s", dir, logFile.Name()))
		}
		s.log.SetFlags(log.LstdFlags | log.Lmsgprefix)
		s.log.SetPrefix(escape.Message(m.Dir()) + ": ")
	}
	if err := daemon.Ready(logFile); err != nil {
		return errors.Join(err, m.Unmount(true))
	}
	if len(tree.Model().Stored) > 10_000 {
		go debug.FreeOSMemory() // Many headers leave much garbage.
	}
	return s.await(m, signals)
}

func (s *settings) openLog() (*os.File, error) {
	if s.LogFile != "" {
		return daemon.OpenLog(s.LogFile)
	}
	file, err := daemon.OpenLog(config.DefaultLog())
	if err != nil {
		warn(fmt.Sprintf("faults will not be logged: %v; name a file with --log-file", err))
		return os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	}
	return file, nil
}

// await ends with the mount. A first signal unmounts, and a second gives up on open files.
func (s *settings) await(m *mount.Mount, signals <-chan os.Signal) error {
	select {
	case err := <-m.Done():
		return err
	case <-signals:
	}
	err := m.Unmount(false)
	if errors.Is(err, mount.ErrBusy) {
		s.log.Print("the mount is busy: open files are served until they close, or until another signal")
		err = m.Unmount(true)
	}
	if err != nil {
		return err
	}
	select {
	case err := <-m.Done():
		return err
	case <-signals:
		return errors.New("stopped with files still open")
	}
}
