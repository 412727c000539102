package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ggufs/ggufs/blob"
)

// locateHub pins a revision to one commit, so that all shards come from the same release.
func (s *Set) locateHub(ctx context.Context, address string) (Location, error) {
	place, err := parseRepoPath(address)
	if err != nil {
		return Location{}, err
	}
	if isSet("HF_HUB_OFFLINE") || isSet("TRANSFORMERS_OFFLINE") {
		at, err := s.locateCached(place)
		if err != nil {
			err = errors.New("it is not in the local Hugging Face cache, and HF_HUB_OFFLINE is set; download it, or unset that")
		}
		return at, err
	}
	h := &hub{client: s.newClient(), repoPath: place}
	if h.endpoint, err = hubEndpoint(); err != nil {
		return Location{}, err
	}
	token, origin, err := hubToken()
	if err != nil {
		return Location{}, err
	}
	h.token.Store(&token)
	h.tokenHome, h.tokenOrigin = h.endpoint, origin

	at, err := h.locate(ctx)
	if _, offline := errors.AsType[unreachable](err); offline {
		if cached, cacheErr := s.locateCached(place); cacheErr == nil {
			s.log.Printf("%s cannot be reached, so the copy in the local cache is used", h.endpoint.Host)
			return cached, nil
		}
	}
	at.Label = "hf://" + path.Join(strings.TrimPrefix(h.kind+"/", "models/")+h.id+"@"+h.commit, h.path)
	at.Remote = true
	return at, err
}

func (s *Set) locateCached(p repoPath) (Location, error) {
	commit := p.revision
	if !commitForm.MatchString(commit) {
		ref, _ := os.ReadFile(filepath.Join(p.cacheFolder(), "refs", p.revision))
		if commit = strings.TrimSpace(string(ref)); !commitForm.MatchString(commit) {
			return Location{}, fs.ErrNotExist
		}
	}
	return s.locatePath(filepath.Join(p.cacheFolder(), "snapshots", commit, p.path))
}

// locate tries the path as a file first, since one request then gives the commit too.
func (h *hub) locate(ctx context.Context) (Location, error) {
	if h.path != "." {
		var file hubFile
		err := retry(ctx, func() (err error) {
			file, err = h.resolve(ctx, h.revision, h.path)
			return err
		})
		if err == nil {
			h.commit, file.address = file.commit, h.pinned(file.address)
			return Location{Folder: h.folder(path.Dir(h.path), map[string]hubFile{path.Base(h.path): file}), File: path.Base(h.path)}, nil
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return Location{}, err
		}
	}
	if err := h.findCommit(ctx); err != nil {
		return Location{}, err
	}
	at := Location{Folder: h.folder(h.path, nil)}
	names, err := at.Folder.List(ctx)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(names) == 0 {
		err = fmt.Errorf("no such file or folder in the repository; `ggufs ls hf://%s` shows its models", h.id)
	}
	return at, err
}

// pinned forgets an address that names a branch, which may move.
func (h *hub) pinned(address *url.URL) *url.URL {
	if sameOrigin(address, h.endpoint) && strings.Contains(address.Path, "/resolve/"+h.revision+"/") && !commitForm.MatchString(h.revision) {
		return nil
	}
	return address
}

// folder asks about each file that is opened, until it has a listing.
func (h *hub) folder(dir string, resolved map[string]hubFile) *folder {
	var listed atomic.Pointer[map[string]hubFile]
	listing := blob.Once(func(ctx context.Context) ([]string, error) {
		files, err := h.list(ctx, dir)
		if err == nil {
			listed.Store(&files)
		}
		return slices.Collect(maps.Keys(files)), err
	})
	return &folder{list: listing, open: func(ctx context.Context, name string) (blob.Blob, error) {
		file, known := resolved[name]
		if files := listed.Load(); files != nil && !known {
			if file, known = (*files)[name]; !known {
				return nil, fs.ErrNotExist
			}
		}
		if !known {
			if err := retry(ctx, func() (err error) {
				file, err = h.resolve(ctx, h.commit, path.Join(dir, name))
				return err
			}); err != nil {
				return nil, err
			}
		}
		return h.open(ctx, path.Join(dir, name), file)
	}}
}

// open prefers a complete copy in the local cache.
func (h *hub) open(ctx context.Context, name string, file hubFile) (blob.Blob, error) {
	h.set.restrictRemote(*h.token.Load() != "", time.Time{})
	copies := []string{filepath.Join(h.cacheFolder(), "snapshots", h.commit, name)}
	if hashForm.MatchString(file.identity) {
		copies = append(copies, filepath.Join(h.cacheFolder(), "blobs", file.identity))
	}
	for _, local := range copies {
		if info, err := os.Stat(local); err == nil && info.Size() == file.size {
			return h.set.openFile(local)
		}
	}
	o := &object{client: h.client, name: name, size: file.size, target: file.address}
	// The commit fixes the content. The tags of the storage behind it may differ from one address to the next.
	o.resolve = func(ctx context.Context) (*url.URL, error) {
		again, err := h.resolve(ctx, h.commit, name)
		if err == nil && hashForm.MatchString(again.identity) && len(again.identity) == len(file.identity) {
			if again.identity != file.identity {
				return nil, o.markChanged()
			}
			o.forgetTags()
		}
		return again.address, err
	}
	if file.size < 0 {
		return probe(ctx, o)
	}
	return newRemote(o), nil
}
