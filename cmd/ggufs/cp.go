package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/ggufs/ggufs/internal/transfer"
)

func cpCommand(s *settings) *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "cp SOURCE PATH DEST",
		Short: "Copy one of a model's files or folders to disk, without FUSE",
		Long: `Copy one of a model's files or folders to disk, on all cores.

As with cp -r, the copy goes inside DEST if that is a folder, and is named DEST if not.
End PATH in /. to copy only a folder's contents. A file gets its name once it is complete.`,
		Example: `  ggufs cp DeepSeek-V3/ hf/bf16 DeepSeek-V3-bf16
  ggufs cp model.gguf npy/token_embd.weight.npy .`,
		Args:              operands,
		ValidArgsFunction: s.completePath,
		RunE: func(cmd *cobra.Command, args []string) error {
			tree, node, err := s.openNode(cmd, args[0], args[1])
			if err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			bar := newProgress("copying", true)
			defer bar.close()
			err = transfer.Copy(ctx, tree, node, args[2], transfer.Options{
				Force: force, ContentsOnly: strings.HasSuffix(args[1], "/."), Progress: bar.set,
			})
			if err != nil && ctx.Err() != nil {
				return errors.New("interrupted; the unfinished files were removed")
			} else if errors.Is(err, os.ErrExist) {
				return fmt.Errorf("%w; use --force to overwrite it", err)
			}
			return err
		},
	}
	cmd.Flags().BoolVarP(&force, "force", "f", false, "overwrite existing files")
	s.addTreeFlags(cmd.Flags())
	return cmd
}
