package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ggufs/ggufs/internal/chart"
	"github.com/ggufs/ggufs/internal/inspect"
	"github.com/ggufs/ggufs/internal/transfer"
)

func plotCommand(s *settings) *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "plot SOURCE NAME",
		Short: "Draw a tensor's heat map and histogram as a PNG",
		Long: `Draw a tensor's heat map and histogram as a PNG.

Where a cell of the map covers several weights, it shows the largest magnitude among
them, so that one outlier or NaN stays visible in a tensor of any size.`,
		Example:           "  ggufs plot model.gguf blk.0.attn_q.weight -o attn_q.png",
		Args:              operands,
		ValidArgsFunction: s.completeTensor(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !strings.EqualFold(filepath.Ext(output), ".png") {
				return usageError{fmt.Errorf("%s: the name of the output must end in .png", output)}
			}
			model, err := s.openModel(cmd, args[0])
			if err != nil {
				return err
			}
			t := model.Tensor(args[1])
			switch info, err := os.Stat(output); {
			case t == nil:
				return fmt.Errorf("%s: there is no tensor %q; `ggufs ls SOURCE f32` lists them", args[0], args[1])
			case t.Shape.Elements() == 0:
				return fmt.Errorf("%s: tensor %q is empty, so there is nothing to draw", args[0], args[1])
			case err == nil:
				if err := transfer.ProtectSources(model)(output, info); err != nil {
					return err
				}
			}
			bar := newProgress("reading", false)
			defer bar.close()
			picture, err := inspect.Draw(cmd.Context(), t, chart.Side, bar.set)
			if err != nil {
				return err
			}
			var png bytes.Buffer
			if err := chart.Write(&png, t, picture); err != nil {
				return err
			}
			return os.WriteFile(output, png.Bytes(), 0o666)
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "write the picture to `FILE.png`")
	_ = cmd.MarkFlagRequired("output")
	return cmd
}
