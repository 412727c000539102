// Package modeltest gives tests the reference cases of testdata, and writes small models.
package modeltest

import (
	"crypto/sha256"
	"fmt"
	iofs "io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/ggufs/ggufs/cache"
	"github.com/ggufs/ggufs/formats"
	_ "github.com/ggufs/ggufs/formats/plugins/all"
	"github.com/ggufs/ggufs/fs"
)

// Path finds a file by its path from the root of the checkout.
func Path(name string) string {
	_, here, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(here), "../..", name)
}

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A Case is a folder of testdata, with what its expected.json says.
type Case struct {
	Name    string
	Source  string `json:"source"`
	Tensors map[string]struct {
		Shape formats.Shape `json:"shape"`
		F32   string        `json:"f32"`
		F16   string        `json:"f16"`
		BF16  string        `json:"bf16"`
	} `json:"tensors"`
	Absent []string `json:"absent"`
	Vocab  struct {
		SHA256 string `json:"sha256"`
	} `json:"vocab"`
}

// Cases returns those that match a pattern such as "gguf/*".
func Cases(t testing.TB, pattern string) (cases []Case) {
	files, _ := filepath.Glob(Path("testdata/" + pattern + "/expected.json"))
	if len(files) == 0 {
		t.Fatal("no case matches ", pattern)
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		Must(t, err)
		c := Case{Name: filepath.Base(filepath.Dir(file))}
		Must(t, json.Unmarshal(text, &c))
		c.Source = filepath.Join(filepath.Dir(file), c.Source)
		cases = append(cases, c)
	}
	return cases
}

// Open lays out a source with every view, and a cache so small that blocks are evicted.
func Open(t testing.TB, source string) *fs.Tree {
	t.Helper()
	model, err := formats.Open(t.Context(), source, formats.Options{Cache: cache.New(100 << 10)})
	Must(t, err)
	t.Cleanup(func() { _ = model.Close() })
	tree, err := fs.New(t.Context(), model, fs.OptionalViews()...)
	Must(t, err)
	return tree
}

// Read returns a whole file of the tree.
func Read(t testing.TB, tree *fs.Tree, path string) []byte {
	t.Helper()
	data, err := iofs.ReadFile(tree.FS(t.Context()), path)
	Must(t, err)
	return data
}

// Hash is the SHA-256 of a file of the tree.
func Hash(t testing.TB, tree *fs.Tree, path string) string {
	t.Helper()
	return fmt.Sprintf("%x", sha256.Sum256(Read(t, tree, path)))
}
