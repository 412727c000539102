package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/fs"
	"github.com/ggufs/ggufs/internal/jsonfile"
)

// A tally adds up some tensors. Withheld ones count only towards the size: their stored shape may be a packed one.
type tally struct {
	Parameters    int64  `json:"parameters"`
	StoredBytes   int64  `json:"stored_bytes"`
	BitsPerWeight figure `json:"bits_per_weight"`

	decodedBytes int64
}

func (t *tally) add(tensor *formats.Tensor) {
	size, _ := tensor.StoredBytes()
	if t.StoredBytes += size; tensor.Decoder != nil {
		t.Parameters, t.decodedBytes = t.Parameters+tensor.Shape.Elements(), t.decodedBytes+size
	}
	t.BitsPerWeight = figure(8 * float64(t.decodedBytes) / float64(t.Parameters))
}

type typeTally struct {
	Type    string `json:"type"`
	Tensors int    `json:"tensors"`
	tally
}

type infoReport struct {
	Source       string `json:"source"`
	Format       string `json:"format"`
	Architecture string `json:"architecture"`
	tally
	Vocabulary *int         `json:"vocabulary"`
	Types      []*typeTally `json:"types"`
	Withheld   []tensorInfo `json:"withheld"`
	Tensors    []tensorInfo `json:"tensors"`
}

func infoCommand(s *settings) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "info SOURCE",
		Short:   "Summarize a model on one screen",
		Example: "  ggufs info model.gguf",
		Args:    operands,
		RunE: func(cmd *cobra.Command, args []string) error {
			model, err := s.openModel(cmd, args[0])
			if err != nil {
				return err
			}
			report := newInfo(cmd.Context(), model)
			if asJSON {
				return printJSON(report)
			}
			return report.print(fs.WithheldNotices(model.Tensors))
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "write one JSON object, which also lists every tensor")
	return cmd
}

func newInfo(ctx context.Context, model *formats.Model) *infoReport {
	r := &infoReport{Source: model.Source, Format: model.Format, Architecture: architecture(model)}
	byType := map[string]*typeTally{}
	for _, t := range model.Tensors {
		if byType[t.Type] == nil {
			byType[t.Type] = &typeTally{Type: t.Type}
			r.Types = append(r.Types, byType[t.Type])
		}
		byType[t.Type].Tensors++
		byType[t.Type].add(t)
		r.add(t)
		if r.Tensors = append(r.Tensors, describe(t)); t.Decoder == nil {
			r.Withheld = append(r.Withheld, describe(t))
		}
	}
	slices.SortStableFunc(r.Types, func(a, b *typeTally) int { return cmp.Compare(b.Parameters, a.Parameters) })
	fault := model.VocabularyFault
	if model.Vocabulary != nil {
		var tokens []formats.Token
		if tokens, fault = model.Vocabulary(ctx); fault == nil {
			r.Vocabulary = new(len(tokens))
		}
	}
	if fault != nil {
		warn(fmt.Sprintf("%s: %v", model.Source, fault))
	}
	return r
}

func architecture(model *formats.Model) string {
	name, _ := formats.Value[string](&model.Metadata, "general.architecture")
	text, _ := formats.Value[jsontext.Value](&model.Metadata, "config")
	config := jsonfile.Parse(text)
	classes := append(jsonfile.Get[[]string](config, "architectures"), jsonfile.Get[string](config, "_class_name"))
	return cmp.Or(name, jsonfile.Get[string](config, "model_type"), classes[0])
}

func (r *infoReport) print(withheld []fs.Notice) error {
	const mostTypes = 10
	var facts, types, notes table
	vocabulary := "none"
	if r.Vocabulary != nil {
		vocabulary = humanize.Comma(int64(*r.Vocabulary)) + " tokens"
	}
	facts.row(plainStyle, "source", r.Source)
	facts.row(plainStyle, "format", r.Format)
	facts.row(plainStyle, "architecture", fmt.Sprintf("%.80s", cmp.Or(r.Architecture, "not stated")))
	facts.row(plainStyle, "parameters", fmt.Sprintf("%s in %s tensors", humanize.Comma(r.Parameters), humanize.Comma(int64(len(r.Tensors)-len(r.Withheld)))))
	facts.row(plainStyle, "size", fmt.Sprintf("%s; %s as bf16", humanize.IBytes(uint64(r.StoredBytes)), humanize.IBytes(uint64(2*r.Parameters))))
	facts.row(plainStyle, "bits per weight", r.BitsPerWeight)
	facts.row(plainStyle, "vocabulary", vocabulary)
	facts.row(redIf(len(r.Withheld) > 0), "withheld", fmt.Sprint(len(r.Withheld), " tensors"))
	if len(r.Types) > 0 {
		types.row(bold, "type", "tensors", "parameters", "share", "size", "bits per weight")
	}
	for _, t := range r.Types[:min(len(r.Types), mostTypes)] {
		share := fmt.Sprintf("%.1f%%", 100*float64(t.Parameters)/float64(max(r.Parameters, 1)))
		types.row(plainStyle, fmt.Sprintf("%.40s", t.Type), t.Tensors, humanize.Comma(t.Parameters), share, humanize.IBytes(uint64(t.StoredBytes)), t.BitsPerWeight)
	}
	if more := len(r.Types) - mostTypes; more > 0 {
		types.row(plainStyle, fmt.Sprintf("%d more", more))
	}
	for _, notice := range withheld {
		notes.line(red, notice.Text)
	}
	return printTables(&facts, &types, &notes)
}
