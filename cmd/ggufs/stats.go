package main

import (
	"fmt"
	"math"
	"os"

	"github.com/spf13/cobra"

	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/fs"
	"github.com/ggufs/ggufs/internal/inspect"
)

type tensorStats struct {
	tensorInfo
	Min      figure    `json:"min"`
	Max      figure    `json:"max"`
	Mean     figure    `json:"mean"`
	Std      figure    `json:"std"`
	Zeros    int64     `json:"zeros"`
	NaN      int64     `json:"nan"`
	Inf      int64     `json:"inf"`
	FirstBad *badValue `json:"first_bad,omitzero"`

	sparkline string
}

type badValue struct {
	Value string `json:"value"`
	inspect.Place
}

func (b *badValue) String() string {
	place := fmt.Sprintf("row %d, column %d", b.Row, b.Column)
	if b.Expert != nil {
		place = fmt.Sprintf("expert %d, %s", *b.Expert, place)
	}
	return b.Value + " at " + place
}

type statsReport struct {
	Tensors  []tensorStats `json:"tensors"`
	Withheld []tensorInfo  `json:"withheld"`
}

func statsCommand(s *settings) *cobra.Command {
	var asJSON, check bool
	cmd := &cobra.Command{
		Use:   "stats SOURCE [GLOB]",
		Short: "Measure each tensor, and find NaN and infinity",
		Long: `Measure each tensor's float32 values, or those of the tensors that GLOB matches.

The range, mean and standard deviation are those of the finite values. On a terminal,
each tensor also gets a histogram from its min to its max, on a logarithmic scale.`,
		Example: `  ggufs stats model.gguf 'blk.0.*'
  ggufs stats --check model.gguf > /dev/null`,
		Args:              operands,
		ValidArgsFunction: s.completeTensor(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			wanted, err := globFrom(args, 1)
			if err != nil {
				return err
			}
			model, err := s.openModel(cmd, args[0])
			if err != nil {
				return err
			}
			report, err := measure(cmd, model, wanted, !asJSON && isTerminal(os.Stdout))
			if err != nil {
				return err
			}
			if asJSON {
				err = printJSON(report)
			} else {
				err = report.print()
			}
			if err == nil && check {
				return report.check(args[0])
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "write one JSON object")
	cmd.Flags().BoolVar(&check, "check", false, "exit with status 1 if a value is NaN or infinite")
	return cmd
}

func measure(cmd *cobra.Command, model *formats.Model, wanted glob, histograms bool) (report statsReport, _ error) {
	var tensors, withheld []*formats.Tensor
	for _, t := range model.Tensors {
		switch {
		case !wanted.matches(t.Name):
		case t.Decoder == nil:
			withheld, report.Withheld = append(withheld, t), append(report.Withheld, describe(t))
		default:
			tensors = append(tensors, t)
		}
	}
	warnAll(fs.WithheldNotices(withheld))
	if len(tensors)+len(withheld) == 0 {
		return report, wanted.noMatch(model.Source)
	}
	bar := newProgress("measuring", false)
	defer bar.close()
	summaries, err := inspect.Summarize(cmd.Context(), tensors, histograms, bar.set)
	for i, s := range summaries {
		const sparklineWidth = 24
		if s.Finite == 0 {
			s.Min, s.Max, s.Mean = math.NaN(), math.NaN(), math.NaN()
		}
		stats := tensorStats{
			describe(tensors[i]), figure(s.Min), figure(s.Max), figure(s.Mean), figure(s.Std()),
			s.Zeros, s.NaN, s.Inf, nil, s.Histogram.Sparkline(sparklineWidth),
		}
		if s.Bad() > 0 {
			stats.FirstBad = &badValue{fmt.Sprint(s.BadValue), inspect.Locate(tensors[i], s.FirstBad)}
		}
		report.Tensors = append(report.Tensors, stats)
	}
	return report, err
}

func (r statsReport) print() error {
	var figures, faults table
	figures.row(bold, "name", "type", "shape", "min", "max", "mean", "std", "zeros", "nan", "inf")
	for _, t := range r.Tensors {
		figures.row(redIf(t.FirstBad != nil), t.Name, t.Type, t.Shape, t.Min, t.Max, t.Mean, t.Std, t.Zeros, t.NaN, t.Inf, t.sparkline)
		if t.FirstBad != nil {
			faults.row(red, fmt.Sprintf("%s: first bad value is %s", t.Name, t.FirstBad))
		}
	}
	return printTables(&figures, &faults)
}

func (r statsReport) check(source string) error {
	for _, t := range r.Tensors {
		if t.FirstBad != nil {
			return fmt.Errorf("%s: tensor %.200q has %s", source, t.Name, t.FirstBad)
		}
	}
	return nil
}
