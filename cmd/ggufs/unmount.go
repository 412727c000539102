package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ggufs/ggufs/fs/mount"
)

func unmountCommand() *cobra.Command {
	var lazy bool
	cmd := &cobra.Command{
		Use:     "unmount DIR",
		Aliases: []string{"umount"},
		Short:   "Unmount DIR, even if its server has died",
		Example: "  ggufs unmount /mnt/model",
		Args:    operands,
		RunE: func(_ *cobra.Command, args []string) error {
			err := mount.Unmount(args[0], lazy)
			if errors.Is(err, mount.ErrBusy) {
				return fmt.Errorf("%w; close its files and leave its folders, or use --lazy", err)
			}
			return err
		},
	}
	cmd.Flags().BoolVarP(&lazy, "lazy", "l", false, "detach a busy mount now; its open files work until they close")
	return cmd
}
