package plugin

import (
	"os"
	"strings"
	"testing"

	. "github.com/ggufs/ggufs/internal/modeltest"
)

func TestDelta(t *testing.T) {
	tree := Open(t, Files{"model.safetensors": Safetensors(
		"a.delta U8 2x1 \x90\x8f", "a.step F32 2 "+Pack([]float32{0.5, 2}), "b.delta U8 2x1",
	)}.Write(t))
	if got := Read(t, tree, "f32/a.weight"); string(got) != Pack([]float32{-4, 0.5, 14, 0}) {
		t.Errorf("a.weight is % x", got)
	}
	if reason := tree.Model().Tensor("b.weight").Withheld; reason != "DELTA4: its step is missing" {
		t.Errorf("b.weight is withheld for %q", reason)
	}
}

func TestTheGuideShowsThisCode(t *testing.T) {
	code, err := os.ReadFile("delta.go")
	Must(t, err)
	guide, err := os.ReadFile(Path("docs/plugins.md"))
	Must(t, err)
	if _, body, _ := strings.Cut(string(code), "\n)\n\n"); !strings.Contains(string(guide), body) {
		t.Error("docs/plugins.md is out of date")
	}
}
