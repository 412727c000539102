package formats_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/ggufs/ggufs/internal/escape"
	. "github.com/ggufs/ggufs/internal/modeltest"
)

func TestValuesEqualTheReferenceLibraries(t *testing.T) {
	for _, c := range Cases(t, "*/*") {
		t.Run(c.Name, func(t *testing.T) {
			tree := Open(t, c.Source)
			for name, want := range c.Tensors {
				if tensor := tree.Model().Tensor(name); tensor == nil || !slices.Equal(tensor.Shape, want.Shape) {
					t.Fatalf("%s is %+v, want shape %v", name, tensor, want.Shape)
				}
				for view, hash := range map[string]string{"f32": want.F32, "f16": want.F16, "bf16": want.BF16} {
					if Hash(t, tree, view+"/"+escape.File(name)) != hash {
						t.Errorf("%s/%s differs", view, name)
					}
				}
			}
			if got := len(tree.Model().Tensors); c.Tensors != nil && got != len(c.Tensors) {
				t.Errorf("there are %d tensors, want only %v", got, slices.Sorted(maps.Keys(c.Tensors)))
			}
			for _, name := range c.Absent {
				_, served := tree.Lookup("f32/" + name)
				if _, raw := tree.Lookup("raw/" + name); served || !raw && tree.Model().Find(name) != nil {
					t.Errorf("companion %s is not in raw/ alone", name)
				}
			}
			if c.Vocab.SHA256 != "" && Hash(t, tree, "vocab.txt") != c.Vocab.SHA256 {
				t.Error("vocab.txt differs")
			}
		})
	}
}
