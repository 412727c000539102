package main

import (
	"bufio"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/ggufs/ggufs/fs"
	"github.com/ggufs/ggufs/internal/escape"
)

func lsCommand(s *settings) *cobra.Command {
	var long bool
	cmd := &cobra.Command{
		Use:   "ls SOURCE [PATH]",
		Short: "List the files that a mount would have, without FUSE",
		Example: `  ggufs ls model.gguf
  ggufs ls -l model.gguf bf16`,
		Args:              operands,
		ValidArgsFunction: s.completePath,
		RunE: func(cmd *cobra.Command, args []string) error {
			_, node, err := s.openNode(cmd, args[0], append(args, ".")[1])
			if err != nil {
				return err
			}
			out := bufio.NewWriter(os.Stdout)
			for n := range listing(node) {
				if long {
					size, err := n.Size(cmd.Context())
					if err != nil {
						return fmt.Errorf("%s: %w", n.Name(), err)
					}
					kind, shape := "-", "-"
					if t := n.Tensor(); t != nil {
						kind, shape = escape.Text(t.Type), "["+t.Shape.String()+"]"
					}
					fmt.Fprintf(out, "%14d  %-9s %-18s ", size, kind, shape)
				}
				fmt.Fprintln(out, listedName(n))
			}
			return out.Flush()
		},
	}
	cmd.Flags().BoolVarP(&long, "long", "l", false, "show each file's size, and its tensor's type and shape")
	s.addTreeFlags(cmd.Flags())
	return cmd
}

// listing is a directory's children, or a file itself.
func listing(n fs.Node) func(yield func(fs.Node) bool) {
	if n.Kind() == fs.Directory {
		return n.Children()
	}
	return func(yield func(fs.Node) bool) { yield(n) }
}

// listedName needs no escaping: the tree's names hold no control characters.
func listedName(n fs.Node) string {
	if n.Kind() == fs.Directory {
		return n.Name() + "/"
	}
	return n.Name()
}
