// Command ggufs shows the tensors of a quantized model as plain files.
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	_ "github.com/ggufs/ggufs/formats/plugins/all"
	"github.com/ggufs/ggufs/fs"
	"github.com/ggufs/ggufs/internal/daemon"
	"github.com/ggufs/ggufs/internal/escape"
	"github.com/ggufs/ggufs/internal/kernel"
	"github.com/ggufs/ggufs/internal/source"
)

// version is set when a release is built.
var version string

// exitStatus ends the program without a message, as one has been given.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// A usageError is a fault in the command line that only shows once the command runs.
type usageError struct{ error }

func main() { os.Exit(run(daemon.Args())) }

func run(argv []string) int {
	root := newRoot()
	args, err := fromMountHelper(root, argv)
	cmd, started := root, false
	if err == nil {
		root.SetArgs(args)
		root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
			if err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()); err != nil {
				return err
			}
			started = true
			return kernel.CheckEnvironment()
		}
		cmd, err = root.ExecuteC()
	}
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if _, usage := errors.AsType[usageError](err); usage || !started {
		warn(fmt.Sprintf("%s; see `%s --help`", strings.Join(strings.Fields(err.Error()), " "), cmd.CommandPath()))
		return 2
	}
	warn(err.Error())
	return 1
}

// warn writes one line to stderr.
func warn(message string) { fmt.Fprintln(os.Stderr, "ggufs:", escape.Message(source.Redact(message))) }

func warnAll(notices []fs.Notice) {
	for _, notice := range notices {
		warn(notice.Text)
	}
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "ggufs",
		Short: "Read the tensors of a quantized model as plain files",
		Long: `ggufs shows each tensor of a GGUF or safetensors model as a file of f32, f16 or
bf16 values. A read decodes only the blocks that it covers.

SOURCE is a model's file, any of its parts or shards, its folder, an http(s):// or
hf://OWNER/REPO[@REVISION][/PATH] URL, or ollama:NAME[:TAG].`,
		Example: `  ggufs mount model.gguf /mnt/model
  head -c 64 /mnt/model/f32/output_norm.weight | od -f
  ggufs unmount /mnt/model`,
		Version:           fmt.Sprintf("%s (%s)", buildVersion(), kernel.Level()),
		SilenceUsage:      true,
		SilenceErrors:     true,
		DisableAutoGenTag: true,
	}
	cobra.EnableCommandSorting = false
	s := newSettings(root)
	root.AddCommand(mountCommand(s), unmountCommand(), lsCommand(s), catCommand(s), cpCommand(s),
		infoCommand(s), statsCommand(s), diffCommand(s), plotCommand(s), manCommand())
	return root
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return strings.Trim(info.Main.Version, "()")
	}
	return version
}

// operands checks the number of arguments against the command's Use line, where [X] is optional.
func operands(cmd *cobra.Command, args []string) error {
	names := strings.Fields(cmd.Use)[1:]
	if len(args) > len(names) {
		return fmt.Errorf("unexpected argument %q", args[len(names)])
	}
	if len(args) < len(names) && !strings.HasPrefix(names[len(args)], "[") {
		return fmt.Errorf("%s is missing", names[len(args)])
	}
	return nil
}
