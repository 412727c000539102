package source

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/ggufs/ggufs/blob"
)

func (s *Set) locateURL(ctx context.Context, spec string) (Location, error) {
	given, err := url.Parse(spec)
	if err != nil || given.Host == "" {
		return Location{}, errors.New("not a valid URL")
	}
	if address, ok := hubAddress(given); ok {
		return s.locateHub(ctx, address)
	}
	c, label := s.newClient(), (&url.URL{Scheme: given.Scheme, Host: given.Host, Path: given.Path}).String()
	dir, name := path.Split(given.Path)
	at := Location{Folder: c.webFolder(given, dir, name), File: name, Label: label, Remote: true}
	if name != "" {
		if _, err = at.Folder.Open(ctx, name); errors.Is(err, errIsFolder) {
			at.Folder, at.File, err = c.webFolder(given, given.Path+"/", ""), "", nil
		}
	}
	return at, err
}

// webFolder finds siblings at the given URL with another name. They keep its query, which may grant a whole folder.
func (c *client) webFolder(given *url.URL, dir, givenName string) *folder {
	open := func(ctx context.Context, name string) (blob.Blob, error) {
		address := given // A signature covers the exact spelling.
		if name != givenName {
			address = new(*given)
			address.Path, address.RawPath = dir+name, ""
		}
		o := &object{client: c, name: name, size: -1, resolve: func(context.Context) (*url.URL, error) { return new(*address), nil }}
		file, err := probe(ctx, o)
		// An object store does not say whether a file that it refuses is there.
		if refused, ok := errors.AsType[*statusError](err); ok && name != givenName && slices.Contains([]int{400, 401, 403}, refused.code) {
			refused.absent = true
		}
		if err != nil {
			return nil, err
		}
		modified, _ := http.ParseTime(o.modified)
		c.set.restrictRemote(given.User != nil || given.RawQuery != "", modified)
		return file, nil
	}
	return &folder{open: open, list: func(context.Context) ([]string, error) { return nil, errors.ErrUnsupported }}
}

// restrictRemote keeps from other users what took credentials to fetch.
func (s *Set) restrictRemote(private bool, modified time.Time) {
	access := Access{UID: os.Geteuid(), GID: os.Getegid(), Mode: 0o444, ModTime: modified}
	if private {
		access.Mode = 0o400
	}
	if modified.IsZero() {
		access.ModTime = time.Now()
	}
	s.restrict(access)
}

// hubAddress rewrites the URL of a page or a file on the Hub as what would follow hf://.
func hubAddress(u *url.URL) (string, bool) {
	rest, official := u.EscapedPath(), slices.Contains([]string{"huggingface.co", "www.huggingface.co", "hf.co"}, strings.ToLower(u.Host))
	if !official {
		endpoint, err := hubEndpoint()
		var ok bool
		if err != nil || !sameOrigin(u, endpoint) {
			return "", false
		}
		if rest, ok = strings.CutPrefix(rest, endpoint.EscapedPath()+"/"); !ok {
			return "", false
		}
	}
	segments, kind := strings.Split(strings.Trim(rest, "/"), "/"), ""
	if slices.Contains(repoKinds, segments[0]) {
		kind, segments = segments[0]+"/", segments[1:]
	}
	switch {
	case len(segments) == 2 && (official || !slices.Contains([]string{".gguf", ".safetensors", ".json"}, path.Ext(segments[1]))):
		return kind + strings.Join(segments, "/"), true
	case len(segments) >= 4 && slices.Contains([]string{"blob", "raw", "resolve", "tree"}, segments[2]):
		file, err := url.PathUnescape(strings.Join(segments[4:], "/"))
		return kind + segments[0] + "/" + segments[1] + "@" + segments[3] + "/" + file, err == nil
	}
	return "", false
}
