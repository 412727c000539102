package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/cenkalti/backoff/v5"
	"github.com/go-json-experiment/json"
)

// A hub speaks to the Hugging Face Hub about one repository.
type hub struct {
	*client
	repoPath
	endpoint    *url.URL
	tokenOrigin string
	commit      string
}

// A hubFile is what the Hub says of a file.
type hubFile struct {
	size     int64
	identity string   // its hash
	address  *url.URL // nil when only listed
	commit   string
}

// at escapes each segment, slashes included.
func (h *hub) at(segments ...string) *url.URL {
	u := *h.endpoint
	u.RawPath = u.EscapedPath()
	for _, segment := range segments {
		u.Path, u.RawPath = u.Path+"/"+segment, u.RawPath+"/"+url.PathEscape(segment)
	}
	return &u
}

func (h *hub) api(segments ...string) *url.URL {
	return h.at(append(strings.Split("api/"+h.kind+"/"+h.id, "/"), segments...)...)
}

// ask follows only the redirects that stay on the endpoint, such as those of a renamed repository.
func (h *hub) ask(ctx context.Context, method string, to *url.URL, visit func(*http.Response)) (*http.Response, *url.URL, error) {
	for renewed := false; ; renewed = true {
		response, elsewhere, err := h.follow(ctx, method, to, nil, func(from *http.Response, next *url.URL) bool {
			visit(from)
			return sameOrigin(next, h.endpoint) && from.Header.Get("X-Linked-Size") == ""
		})
		if err != nil || elsewhere != nil {
			return response, elsewhere, err
		}
		if response.StatusCode == http.StatusOK {
			visit(response)
			return response, nil, nil
		}
		_ = response.Body.Close()
		// The official client may have renewed the token in its file.
		token, _, _ := hubToken()
		if response.StatusCode != http.StatusUnauthorized || renewed || token == "" || *h.token.Swap(&token) == token {
			return nil, nil, h.explain(response)
		}
	}
}

func (h *hub) explain(response *http.Response) error {
	code, said, token := response.Header.Get("X-Error-Code"), response.Header.Get("X-Error-Message"), *h.token.Load()
	if token != "" {
		said = strings.ReplaceAll(said, token, "...")
	}
	err := &statusError{code: response.StatusCode}
	switch {
	case code == "GatedRepo":
		err.message = "this repository is gated; accept its terms on its page, and set HF_TOKEN to a token of that account"
	case strings.Contains(said, "Invalid credentials in Authorization header") && token != "":
		err.message = fmt.Sprintf("the token in %s is invalid or has expired; replace it", h.tokenOrigin)
	case code == "RevisionNotFound":
		err.message = fmt.Sprintf("there is no revision %q; check its spelling", h.revision)
	case code == "EntryNotFound":
		err.message, err.absent = "no such file in the repository", true
	case strings.Contains(said, "is disabled"):
		err.message = "this repository has been disabled"
	case err.code == http.StatusUnauthorized && token == "":
		err.message = "repository not found: its name is misspelt, or it is private and needs HF_TOKEN"
	case code == "RepoNotFound" || err.code == http.StatusUnauthorized:
		err.message = "repository not found: its name is misspelt, or it is private to another account"
	case err.code == http.StatusForbidden:
		err.message = fmt.Sprintf("this repository is private, and the token in %s lacks permission to read it", cmp.Or(h.tokenOrigin, "HF_TOKEN"))
	default:
		return h.refusal(response)
	}
	if said != "" && !err.absent {
		err.message += fmt.Sprintf(" (the Hub says: %.200s)", Redact(said))
	}
	return backoff.Permanent(err)
}

// resolve makes one attempt to find a file. It sends no range, as some signatures would be tied to it.
func (h *hub) resolve(ctx context.Context, revision, name string) (file hubFile, _ error) {
	segments := strings.Split(strings.TrimPrefix(h.kind+"/", "models/")+h.id, "/")
	to := h.at(append(append(segments, "resolve", revision), strings.Split(name, "/")...)...)
	file.size = -1
	response, elsewhere, err := h.ask(ctx, http.MethodHead, to, func(r *http.Response) {
		file.commit = cmp.Or(file.commit, r.Header.Get("X-Repo-Commit"))
		file.identity = cmp.Or(file.identity, strings.Trim(strings.TrimPrefix(cmp.Or(r.Header.Get("X-Linked-Etag"), r.Header.Get("ETag")), "W/"), `"`))
		if size, err := strconv.ParseInt(r.Header.Get("X-Linked-Size"), 10, 64); err == nil {
			file.size = size
		}
	})
	if err != nil {
		return file, err
	}
	if file.address = elsewhere; elsewhere == nil {
		_ = response.Body.Close()
		if file.address = response.Request.URL; file.size < 0 {
			file.size = response.ContentLength
		}
	}
	if !commitForm.MatchString(cmp.Or(file.commit, h.commit)) {
		return file, backoff.Permanent(errNotTheHub)
	}
	return file, nil
}

var errNotTheHub = errors.New("the answer is not the Hub's; check HF_ENDPOINT and any proxy")

var nextPage = regexp.MustCompile(`<([^>]*)>\s*;\s*rel="?next"?`)

// getJSON returns the address of the next page, if there is one.
func (h *hub) getJSON(ctx context.Context, to *url.URL, into any) (next *url.URL, _ error) {
	const largest = 64 << 20
	err := retry(ctx, func() error {
		response, elsewhere, err := h.ask(ctx, http.MethodGet, to, func(*http.Response) {})
		if err != nil {
			return err
		} else if elsewhere != nil {
			return backoff.Permanent(errNotTheHub)
		}
		defer response.Body.Close()
		body, err := io.ReadAll(io.LimitReader(response.Body, largest))
		if err != nil {
			return fmt.Errorf("the reply was cut off: %w", err)
		}
		if json.Unmarshal(body, into) != nil {
			return backoff.Permanent(errNotTheHub)
		}
		if link := nextPage.FindStringSubmatch(strings.Join(response.Header.Values("Link"), ",")); link != nil {
			if next, err = to.Parse(link[1]); err != nil || !sameOrigin(next, h.endpoint) {
				return backoff.Permanent(errors.New("the listing continues on another host, which is refused"))
			}
		}
		return nil
	})
	return next, err
}

func (h *hub) findCommit(ctx context.Context) error {
	var info struct {
		Commit string `json:"sha"`
	}
	if _, err := h.getJSON(ctx, h.api("revision", h.revision), &info); err != nil {
		return err
	}
	if h.commit = info.Commit; !commitForm.MatchString(h.commit) {
		return errNotTheHub
	}
	return nil
}

// list returns the files in and below dir, by their paths from it.
func (h *hub) list(ctx context.Context, dir string) (map[string]hubFile, error) {
	const mostPages = 1000
	page, prefix := h.api("tree", h.commit), ""
	if dir != "." {
		page, prefix = h.api(append([]string{"tree", h.commit}, strings.Split(dir, "/")...)...), dir+"/"
	}
	page.RawQuery = "recursive=true"
	files := map[string]hubFile{}
	for range mostPages {
		var entries []struct {
			Type string `json:"type"`
			Path string `json:"path"`
			Size int64  `json:"size"`
			Hash string `json:"oid"`
			LFS  struct {
				Hash string `json:"oid"`
				Size int64  `json:"size"`
			} `json:"lfs"`
		}
		var err error
		if page, err = h.getJSON(ctx, page, &entries); err != nil {
			return nil, err
		}
		for _, e := range entries {
			if name, ok := strings.CutPrefix(e.Path, prefix); ok && e.Type == "file" {
				files[name] = hubFile{size: cmp.Or(e.LFS.Size, e.Size), identity: cmp.Or(e.LFS.Hash, e.Hash)}
			}
		}
		if page == nil {
			return files, nil
		}
	}
	return nil, fmt.Errorf("the listing has more than %d pages; name a subfolder or a file", mostPages)
}
