package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/formats/plugins/hf"
	"github.com/ggufs/ggufs/internal/inspect"
)

type tensorDiff struct {
	Name          string        `json:"name"`
	TypeA         string        `json:"type_a"`
	TypeB         string        `json:"type_b"`
	Shape         formats.Shape `json:"shape"`
	RMSE          figure        `json:"rmse"`
	MaxError      figure        `json:"max_error"`
	RelativeError figure        `json:"relative_error"`
	Cosine        figure        `json:"cosine"`
	NonFinite     int64         `json:"nonfinite"`
}

type shapeDiff struct {
	Name   string        `json:"name"`
	ShapeA formats.Shape `json:"shape_a"`
	ShapeB formats.Shape `json:"shape_b"`
}

type diffReport struct {
	Tensors       []tensorDiff `json:"tensors"`
	OnlyInA       []string     `json:"only_in_a"`
	OnlyInB       []string     `json:"only_in_b"`
	ShapeMismatch []shapeDiff  `json:"shape_mismatch"`
	Withheld      []tensorInfo `json:"withheld"`

	pairs [][]*formats.Tensor
}

func diffCommand(s *settings) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "diff A B [GLOB]",
		Short: "Compare two models, tensor by tensor",
		Long: `Compare the tensors of B with those of A, largest relative error first.

The relative error is |B - A| / |A|, so give the original as A. A GGUF is compared with
a Hugging Face checkpoint under the latter's names and order of rows. Places where
one side is NaN or infinite and the other differs are counted as nonfinite.`,
		Example: `  ggufs diff Llama-3.2-1B/ model-Q4_K_M.gguf
  ggufs diff model-F16.gguf model-Q8_0.gguf '*.ffn_*' --json`,
		Args:              operands,
		ValidArgsFunction: s.completeTensor(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			wanted, err := globFrom(args, 2)
			if err != nil {
				return err
			}
			var models [2]*formats.Model
			for i := range models {
				if models[i], err = s.openModel(cmd, args[i]); err != nil {
					return err
				}
			}
			report := pairUp(comparableTensors(models), wanted)
			if len(report.pairs)+len(report.OnlyInA)+len(report.OnlyInB)+len(report.ShapeMismatch)+len(report.Withheld) == 0 && wanted != "*" {
				return wanted.noMatch(args[0])
			}
			if err := report.measure(cmd); err != nil {
				return err
			}
			if asJSON {
				return printJSON(report)
			}
			return report.print()
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "write one JSON object")
	return cmd
}

// comparableTensors goes through the hf mapping when that pairs more tensors than the stored names do.
func comparableTensors(models [2]*formats.Model) [2][]*formats.Tensor {
	stored := [2][]*formats.Tensor{models[0].Tensors, models[1].Tensors}
	if models[0].Format == models[1].Format {
		return stored
	}
	var mapped [2][]*formats.Tensor
	direct := pairUp(stored, "*")
	for i, model := range models {
		var err error
		if mapped[i], err = hf.Tensors(model); err != nil {
			if len(direct.pairs) == 0 {
				warn(fmt.Sprintf("%s: its names cannot be mapped to Hugging Face's: %v", model.Source, err))
			}
			return stored
		}
	}
	if len(pairUp(mapped, "*").pairs) > len(direct.pairs) {
		return mapped
	}
	return stored
}

func pairUp(sides [2][]*formats.Tensor, wanted glob) *diffReport {
	matches := func(t *formats.Tensor) bool {
		return t != nil && (wanted.matches(t.Name) || wanted.matches(t.Parts[0].Name))
	}
	r, unpaired := new(diffReport), map[string]*formats.Tensor{}
	for _, b := range sides[1] {
		unpaired[b.Name] = b
	}
	for _, a := range sides[0] {
		b := unpaired[a.Name]
		delete(unpaired, a.Name)
		switch {
		case !matches(a) && !matches(b):
		case b == nil:
			r.OnlyInA = append(r.OnlyInA, a.Name)
		case a.Decoder == nil:
			r.Withheld = append(r.Withheld, describe(a))
		case b.Decoder == nil:
			r.Withheld = append(r.Withheld, describe(b))
		case !slices.Equal(a.Shape, b.Shape):
			r.ShapeMismatch = append(r.ShapeMismatch, shapeDiff{a.Name, a.Shape, b.Shape})
		default:
			r.pairs = append(r.pairs, []*formats.Tensor{a, b})
		}
	}
	for _, b := range sides[1] {
		if unpaired[b.Name] != nil && matches(b) {
			r.OnlyInB = append(r.OnlyInB, b.Name)
		}
	}
	return r
}

func (r *diffReport) measure(cmd *cobra.Command) error {
	bar := newProgress("comparing", false)
	defer bar.close()
	differences, err := inspect.Compare(cmd.Context(), r.pairs, bar.set)
	for _, d := range differences {
		r.Tensors = append(r.Tensors, tensorDiff{
			d.A.Name, d.A.Type, d.B.Type, d.A.Shape, figure(d.RMSE()), figure(d.Largest), figure(d.Relative()), figure(d.Cosine()), d.Unlike,
		})
	}
	return err
}

func (r *diffReport) print() error {
	var figures, rest table
	figures.row(bold, "name", "type_a", "type_b", "shape", "rmse", "max_error", "relative_error", "cosine", "nonfinite")
	for _, t := range r.Tensors {
		figures.row(redIf(t.NonFinite > 0), t.Name, t.TypeA, t.TypeB, t.Shape, t.RMSE, t.MaxError, t.RelativeError, fmt.Sprintf("%.6f", float64(t.Cosine)), t.NonFinite)
	}
	for _, name := range r.OnlyInA {
		rest.row(red, name, "missing from B")
	}
	for _, name := range r.OnlyInB {
		rest.row(red, name, "missing from A")
	}
	for _, t := range r.ShapeMismatch {
		rest.row(red, t.Name, fmt.Sprintf("shape [%s] in A, but [%s] in B", t.ShapeA, t.ShapeB))
	}
	for _, t := range r.Withheld {
		rest.row(red, t.Name, "withheld: "+t.Withheld)
	}
	return printTables(&figures, &rest)
}
