package source

import (
	"net/url"
	"path/filepath"
	"strings"
	"testing"
)

func TestPastedAddresses(t *testing.T) {
	t.Setenv("HF_ENDPOINT", "http://127.0.0.1:1/hub")
	for pasted, want := range map[string]repoPath{
		"https://huggingface.co/o/r":                                   {"models", "o/r", "main", "."},
		"https://huggingface.co/o/r/blob/main/a%20b.gguf":              {"models", "o/r", "main", "a b.gguf"},
		"https://hf.co/o/r/resolve/v1/q/m.gguf?download=true":          {"models", "o/r", "v1", "q/m.gguf"},
		"https://huggingface.co/datasets/o/r/tree/refs%2Fpr%2F3/unet/": {"datasets", "o/r", "refs/pr/3", "unet"},
		"http://127.0.0.1:1/hub/o/r/raw/main/m.gguf":                   {"models", "o/r", "main", "m.gguf"},
	} {
		u, _ := url.Parse(pasted)
		address, _ := hubAddress(u)
		if got, err := parseRepoPath(address); got != want {
			t.Errorf("%s gave %+v, %v", pasted, got, err)
		}
	}
}

func TestRedact(t *testing.T) {
	const said = `get "https://me:p@ss@host/m.gguf?sig=secret": failed; see http://host/help#part, or not`
	if got := Redact(said); got != `get "https://host/m.gguf": failed; see http://host/help, or not` {
		t.Error(got)
	}
}

func FuzzAddress(f *testing.F) {
	for _, seed := range []string{"o/r@refs/pr/1/a/m.gguf", "datasets/o/r@a%2Fb", "o/r/blob/main/..%2Fm", `{"layers":[{"mediaType":"application/vnd.ollama.image.model","digest":"sha256:` + strings.Repeat("a", 64) + `"}]}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		addresses := []string{text}
		if u, err := url.Parse("https://hf.co/" + text); err == nil {
			address, _ := hubAddress(u)
			addresses = append(addresses, address)
			if u.RawQuery = "k=" + "hush" + "hush"; !strings.Contains(text, "hush") && strings.Contains(Redact(u.String()), "hushhush") {
				t.Fatalf("%s keeps its query", u)
			}
		}
		for _, address := range addresses {
			if p, err := parseRepoPath(address); err == nil && (!filepath.IsLocal(p.id) || !filepath.IsLocal(p.revision) || !filepath.IsLocal(p.path)) {
				t.Fatalf("%+v leads outside the cache", p)
			}
		}
		if name, err := modelLayer([]byte(text)); err == nil && filepath.Base(name) != name {
			t.Fatalf("%q leads outside the store", name)
		}
	})
}
