package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/fs"
	"github.com/ggufs/ggufs/internal/config"
	"github.com/ggufs/ggufs/internal/transfer"
)

func catCommand(s *settings) *cobra.Command {
	var rows string
	var offset, length config.Size
	cmd := &cobra.Command{
		Use:   "cat SOURCE PATH",
		Short: "Write one of a model's files to stdout, without FUSE",
		Example: `  ggufs cat model.gguf vocab.txt | grep -n hello
  ggufs cat model.gguf text/token_embd.weight.tsv --rows 9906:9907 | cut -f1-6
  ggufs cat model.gguf f32/output_norm.weight --length 64 | od -f`,
		Args:              operands,
		ValidArgsFunction: s.completePath,
		RunE: func(cmd *cobra.Command, args []string) error {
			_, node, err := s.openNode(cmd, args[0], args[1])
			if err != nil {
				return err
			}
			content, err := node.Open(cmd.Context())
			if err != nil {
				return fmt.Errorf("%s: %w", args[1], err)
			}
			if isTerminal(os.Stdout) && !isText(node) {
				return fmt.Errorf("%s is binary, and stdout is a terminal; redirect it, pipe it to `od -f`, or read text/ instead", args[1])
			}
			start := min(int64(offset), content.Size())
			size := content.Size() - start
			if cmd.Flags().Changed("length") {
				size = min(size, int64(length))
			} else if cmd.Flags().Changed("rows") {
				if start, size, err = rowRange(node, content.Size(), rows); err != nil {
					return err
				}
			}
			signal.Ignore(syscall.SIGPIPE)
			if err = transfer.Stream(cmd.Context(), os.Stdout, blob.Section(content, start, size)); errors.Is(err, syscall.EPIPE) {
				return nil // The reader has had enough.
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&rows, "rows", "", "write rows `A:B` of a tensor, from A up to B; either may be left out, or negative")
	flags.Var(&offset, "offset", "start at this byte")
	flags.Var(&length, "length", "write at most this many bytes")
	cmd.MarkFlagsMutuallyExclusive("rows", "offset")
	cmd.MarkFlagsMutuallyExclusive("rows", "length")
	s.addTreeFlags(flags)
	return cmd
}

// isText goes by the view for a tensor, as a model chooses its tensors' names.
func isText(n fs.Node) bool {
	if n.Tensor() != nil {
		return n.Folder() == "text"
	}
	return slices.Contains([]string{".json", ".txt", ".tsv", ".jinja", ".py"}, path.Ext(n.Name()))
}

// rowRange reads A:B as Python would a slice of the tensor's rows, or A as that one row.
func rowRange(n fs.Node, fileSize int64, text string) (start, size int64, err error) {
	rows, ok := n.Rows()
	if !ok || rows > 0 && fileSize%rows != 0 {
		return 0, 0, usageError{errors.New("--rows needs a tensor in a view without a header, such as f32/ or text/")}
	}
	from, to, isSlice := strings.Cut(text, ":")
	bounds := []int64{0, rows}
	for i, bound := range []string{from, to} {
		if bound = strings.TrimSpace(bound); bound == "" && (isSlice || i > 0) {
			continue
		}
		if bounds[i], err = strconv.ParseInt(bound, 10, 64); err != nil {
			return 0, 0, usageError{fmt.Errorf("--rows is %q, not A:B", text)}
		}
		if bounds[i] < 0 {
			bounds[i] = max(bounds[i]+rows, 0)
		}
	}
	if !isSlice {
		bounds[1] = bounds[0] + 1
	}
	if bounds[0] > bounds[1] {
		return 0, 0, usageError{fmt.Errorf("--rows %s ends before it starts", text)}
	}
	if bounds[0] >= rows && bounds[0] < bounds[1] || bounds[0] > rows {
		return 0, 0, fmt.Errorf("%s has %d rows, so no row %d", n.Name(), rows, bounds[0])
	}
	rowBytes := fileSize / max(rows, 1)
	return bounds[0] * rowBytes, (min(bounds[1], rows) - bounds[0]) * rowBytes, nil
}
