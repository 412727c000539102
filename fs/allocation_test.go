//go:build !race

package fs_test

import (
	"testing"

	. "github.com/ggufs/ggufs/internal/modeltest"
)

// The race detector makes pools drop their buffers, so this runs without it.
func TestReadsDoNotAllocate(t *testing.T) {
	buffer := make([]byte, 1<<20)
	for _, c := range Cases(t, "*/*") {
		tree := Open(t, c.Source)
		for _, view := range []string{"f32", "bf16", "text", "npy"} {
			folder, _ := tree.Lookup(view)
			for n := range folder.Children() {
				content := open(t, tree, view+"/"+n.Name())
				for _, size := range []int64{min(content.Size(), 100), min(content.Size(), 1<<20)} {
					read := func() { Must(t, content.ReadAt(t.Context(), buffer[:size], content.Size()-size)) }
					if count := testing.AllocsPerRun(5, read); count > 0 {
						t.Fatalf("%s: reading %d bytes of %s/%s allocates %v times", c.Name, size, view, n.Name(), count)
					}
				}
			}
		}
	}
}
