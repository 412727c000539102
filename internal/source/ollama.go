package source

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
)

var ollamaDigest = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

// locateOllama finds [HOST/][NAMESPACE/]MODEL[:TAG] in the local store.
func (s *Set) locateOllama(name string) (Location, error) {
	parts := strings.Split(name, "/")
	model, tag, _ := strings.Cut(parts[len(parts)-1], ":")
	place := []string{"registry.ollama.ai", "library", model, cmp.Or(tag, "latest")}
	if len(parts) > 3 || model == "" || strings.Contains(name, "..") {
		return Location{}, errors.New("not a valid name; write ollama:NAME[:TAG]")
	}
	copy(place[3-len(parts):], parts[:len(parts)-1])

	// The Linux service keeps its store in its own account's home.
	roots := []string{envPath("OLLAMA_MODELS", "~/.ollama/models")}
	if os.Getenv("OLLAMA_MODELS") == "" {
		roots = append(roots, "/usr/share/ollama/.ollama/models")
	}
	for _, root := range roots {
		manifest, err := os.ReadFile(filepath.Join(root, "manifests", filepath.Join(place...)))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return Location{}, fmt.Errorf("%w; join the group that owns Ollama's store, or set OLLAMA_MODELS", err)
		}
		blobName, err := modelLayer(manifest)
		if err != nil {
			return Location{}, err
		}
		at, err := s.locatePath(filepath.Join(root, "blobs", blobName))
		if err != nil {
			err = fmt.Errorf("%s: %w; run `ollama pull` again", blobName, err)
		}
		return at, err
	}
	return Location{}, fmt.Errorf("not found in %s; `ollama list` shows what is there, and OLLAMA_MODELS names another store", roots[0])
}

func modelLayer(text []byte) (blobName string, _ error) {
	const kind = "application/vnd.ollama.image."
	var manifest struct {
		Layers []struct {
			Type   string `json:"mediaType"`
			Digest string `json:"digest"`
		} `json:"layers"`
	}
	problem := "its manifest has no valid model layer; run `ollama pull` again"
	if json.Unmarshal(text, &manifest) != nil {
		return "", errors.New(problem)
	}
	for _, layer := range manifest.Layers {
		if layer.Type == kind+"model" && ollamaDigest.MatchString(layer.Digest) {
			return strings.Replace(layer.Digest, ":", "-", 1), nil
		} else if layer.Type == kind+"tensor" {
			problem = "it is stored as separate tensor layers, which are not supported; use a GGUF of it"
		}
	}
	return "", errors.New(problem)
}
