package source

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// What the Hub's addresses and environment variables mean follows huggingface_hub.

var (
	repoKinds = []string{"models", "datasets", "spaces", "kernels"}
	// After the kind come the id, a revision, in which only refs may have slashes, and a path.
	addressForm = regexp.MustCompile(`(?s)^([\w.-]+/[\w.-]+)(?:@(refs/(?:pr|convert)/[^/]+|[^/]+))?(?:/(.*))?$`)
	commitForm  = regexp.MustCompile(`^[0-9a-f]{40}$`)
	hashForm    = regexp.MustCompile(`^[0-9a-f]{40,64}$`)
)

// A repoPath is a place in a repository on the Hub.
type repoPath struct{ kind, id, revision, path string }

func parseRepoPath(address string) (repoPath, error) {
	kind := "models"
	if first, rest, _ := strings.Cut(address, "/"); slices.Contains(repoKinds, first) {
		kind, address = first, rest
	}
	parts := addressForm.FindStringSubmatch(strings.TrimSuffix(address, "?download=true"))
	if parts == nil || strings.Contains(parts[1], "..") || strings.Contains(parts[1], "--") {
		return repoPath{}, errors.New("not a valid address; write hf://OWNER/REPO[@REVISION][/PATH]")
	}
	revision, err := url.PathUnescape(cmp.Or(parts[2], "main"))
	p := repoPath{kind, parts[1], revision, path.Clean(strings.TrimLeft(parts[3], "/"))}
	if err != nil || !filepath.IsLocal(p.revision) || !filepath.IsLocal(p.path) {
		return p, errors.New("its revision or path leads outside the repository")
	}
	return p, nil
}

func hubEndpoint() (*url.URL, error) {
	endpoint, err := url.Parse(strings.TrimRight(cmp.Or(strings.TrimSpace(os.Getenv("HF_ENDPOINT")), "https://huggingface.co"), "/"))
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "https" && endpoint.Scheme != "http" {
		return nil, errors.New("HF_ENDPOINT is not an http(s):// URL")
	}
	return endpoint, nil
}

func isSet(variable string) bool {
	return slices.Contains([]string{"1", "ON", "YES", "TRUE"}, strings.ToUpper(os.Getenv(variable)))
}

// envPath is the path in a variable, or else the fallback.
func envPath(variable, fallback string) string {
	value := os.ExpandEnv(cmp.Or(os.Getenv(variable), fallback))
	if rest, ok := strings.CutPrefix(value, "~/"); ok {
		home, _ := os.UserHomeDir()
		return filepath.Join("/", home, rest)
	}
	return value
}

func hubHome() string {
	return envPath("HF_HOME", filepath.Join(envPath("XDG_CACHE_HOME", "~/.cache"), "huggingface"))
}

// cacheFolder is where huggingface_hub keeps what it has downloaded of the repository.
func (p repoPath) cacheFolder() string {
	root := envPath("HF_HUB_CACHE", envPath("HUGGINGFACE_HUB_CACHE", filepath.Join(hubHome(), "hub")))
	root, _ = filepath.Abs(root)
	return filepath.Join(root, p.kind+"--"+strings.ReplaceAll(p.id, "/", "--"))
}

// hubToken returns the user's token, and where it came from.
func hubToken() (token, origin string, _ error) {
	if isSet("HF_HUB_DISABLE_IMPLICIT_TOKEN") {
		return "", "", nil
	}
	file := envPath("HF_TOKEN_PATH", filepath.Join(hubHome(), "token"))
	stored, _ := os.ReadFile(file)
	for _, found := range [][2]string{{os.Getenv("HF_TOKEN"), "HF_TOKEN"}, {os.Getenv("HUGGING_FACE_HUB_TOKEN"), "HUGGING_FACE_HUB_TOKEN"}, {string(stored), file}} {
		if token := strings.Trim(found[0], " \t\r\n\ufeff"); strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
			return "", "", fmt.Errorf("the token in %s has characters that no token has; set it again", found[1])
		} else if token != "" {
			return token, found[1], nil
		}
	}
	return "", "", nil
}
