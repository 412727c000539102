package fs_test

import (
	"bytes"
	"errors"
	"io"
	iofs "io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/fs"
	. "github.com/ggufs/ggufs/internal/modeltest"
)

func TestAnyRangeIsThatSliceOfTheWhole(t *testing.T) {
	for _, c := range append(Cases(t, "*/*"), Case{Name: "tiny", Source: Path("examples/tiny.gguf")}) {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			tree, rng := Open(t, c.Source), rand.New(rand.NewPCG(1, uint64(len(c.Name))))
			files := tree.FS(t.Context())
			Must(t, iofs.WalkDir(files, ".", func(path string, entry iofs.DirEntry, err error) error {
				if err != nil || entry.IsDir() || strings.HasPrefix(path, ".ggufs") {
					return err
				}
				whole := Read(t, tree, path)
				file, err := files.Open(path)
				for range 12 {
					start := rng.IntN(len(whole) + 1)
					got := make([]byte, rng.IntN(2<<rng.IntN(18)))
					n, _ := file.(io.ReaderAt).ReadAt(got, int64(start))
					if !bytes.Equal(got[:n], whole[start:min(start+len(got), len(whole))]) {
						t.Fatalf("%s: %d bytes at %d differ", path, len(got), start)
					}
				}
				return err
			}))
		})
	}
}

func TestStandardFS(t *testing.T) {
	tree := Open(t, Files{
		"model.safetensors": Safetensors("a/b F32 2x2", "m.weight F8_E4M3 2x4 abcdefgh", "m.weight_scale F32  abcd"),
		"config.json":       "{}", "vocab.json": `{"a":0}`,
	}.Write(t))
	Must(t, fstest.TestFS(tree.FS(t.Context()), "f32/a%2Fb", "raw/m.weight_scale", "vocab.txt", "hf/bf16/config.json", "safetensors/f16.safetensors"))
}

func open(t *testing.T, tree *fs.Tree, path string) blob.Blob {
	n, _ := tree.Lookup(path)
	content, err := n.Open(t.Context())
	Must(t, err)
	return content
}

// large has a Q4_0 tensor of 2^20 weights.
func large(t *testing.T) string {
	return filepath.Join(Files{"m.gguf": GGUF(nil, []string{Entry("w", 2, 0, 1024, 1024)}, Zeros(18<<15))}.Write(t), "m.gguf")
}

func TestSmallReadsDecodeLittleAndAreCached(t *testing.T) {
	for _, view := range []string{"f32", "bf16", "f8_e4m3"} {
		tree := Open(t, large(t))
		w := open(t, tree, view+"/w")
		Must(t, w.ReadAt(t.Context(), make([]byte, 4), 1<<16-2))
		first := tree.Stats()
		Must(t, w.ReadAt(t.Context(), make([]byte, 2), 1<<16-1))
		if again := tree.Stats(); first.WeightsDecoded > 16384 || again.WeightsDecoded != first.WeightsDecoded || again.CacheHits == 0 {
			t.Errorf("%s: the counters went from %+v to %+v", view, first, again)
		}
	}
}

func TestStreamingNeitherFillsNorFlushesTheCache(t *testing.T) {
	tree := Open(t, large(t))
	Must(t, open(t, tree, "f32/w").ReadAt(t.Context(), make([]byte, 4), 0))
	before := tree.Stats()
	Read(t, tree, "f32/w")
	if after := tree.Stats(); after.CacheBytes != before.CacheBytes || after.CacheEvictions > 0 {
		t.Errorf("the counters went from %+v to %+v", before, after)
	}
}

func TestChangedSourceIsAnError(t *testing.T) {
	path := large(t)
	w := open(t, Open(t, path), "f32/w")
	Must(t, os.Truncate(path, 1000))
	if err := w.ReadAt(t.Context(), make([]byte, 4), 0); !errors.Is(err, blob.ErrChanged) {
		t.Errorf("got %v", err)
	}
}

func TestTables(t *testing.T) {
	tree := Open(t, Files{"m.gguf": GGUF([]string{
		Pack("tokenizer.ggml.model", uint32(8), "llama"), Pack("huge", uint32(6), uint32(0x7f800000)),
		Pack("tokenizer.ggml.tokens", uint32(9), uint32(8), uint64(3), "<s>", "▁a\tb", "<0x9B>"),
		Pack("tokenizer.ggml.token_type", uint32(9), uint32(5), uint64(3), []int32{3, 1, 6}),
	}, []string{Entry("w\n", 0, 0, 2, 1), Entry("scalar", 0, 32)}, Pack([]float32{1.5, -2})+Zeros(28))}.Write(t))
	for path, want := range map[string]string{
		"vocab.tsv":     "id\ttype\ttext\n0\tcontrol\t<s>\n1\tnormal\t a\\tb\n2\tbyte\t\\x9b\n",
		"tensors.tsv":   "name\ttype\tshape\telements\tstored_bytes\tfile\nw\\n\tF32\t1x2\t2\t8\tw%0A\nscalar\tF32\t\t1\t4\tscalar\n",
		"text/w%0A.tsv": " 1.50000000e+00\t-2.00000000e+00\n",
		"metadata.json": `{
  "tokenizer.ggml.model": "llama",
  "huge": "+Inf",
  "tokenizer.ggml.tokens": ["<s>", "▁a\tb", "<0x9B>"],
  "tokenizer.ggml.token_type": [3, 1, 6]
}
`,
	} {
		if got := string(Read(t, tree, path)); got != want {
			t.Errorf("%s is %q, want %q", path, got, want)
		}
	}
}
