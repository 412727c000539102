// Package source opens the bytes that a model is read from.
package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/cache"
)

// Access is who may read all the files of a set, and when the newest was written.
type Access struct {
	UID, GID int
	Mode     fs.FileMode // read bits only
	ModTime  time.Time
}

// A Set owns the files of one model, and keeps count of what is read from them.
type Set struct {
	remoteCache *cache.Cache
	log         *log.Logger

	bytesRead atomic.Int64

	mu      sync.Mutex
	access  *Access
	paths   []string
	closers []io.Closer
}

// NewSet keeps remote bytes in c, and reports faults that it recovers from to logger.
func NewSet(c *cache.Cache, logger *log.Logger) *Set {
	// Without room for a few blocks, each would be fetched again for every tile in it.
	if least := int64(4 * blockBytes); c.Stats().Limit < least {
		c = cache.New(least)
	}
	return &Set{remoteCache: c, log: logger}
}

// A Location is a folder, or one file in it.
type Location struct {
	Folder blob.Folder
	File   string
	// Label names the location without any credentials.
	Label  string
	Remote bool
}

// Locate interprets what a user gave as a source.
func (s *Set) Locate(ctx context.Context, spec string) (Location, error) {
	scheme, rest, _ := strings.Cut(spec, ":")
	switch scheme = strings.ToLower(scheme); {
	case scheme == "ollama" && rest != "":
		return s.locateOllama(strings.TrimPrefix(rest, "//"))
	case !strings.HasPrefix(rest, "//") || strings.ContainsAny(scheme, "/."):
		return s.locatePath(spec)
	case scheme == "hf":
		return s.locateHub(ctx, strings.TrimSpace(rest[2:]))
	case scheme == "http" || scheme == "https":
		return s.locateURL(ctx, strings.TrimSpace(spec))
	}
	return Location{}, fmt.Errorf("%s:// is not read; use a path, hf://, or an http(s):// URL, presigned for an object store", scheme)
}

// BytesRead counts the bytes that came from disk or over the network.
func (s *Set) BytesRead() int64 { return s.bytesRead.Load() }

// Paths lists the local files that are open.
func (s *Set) Paths() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.paths
}

// Access is the strictest of the files opened so far.
func (s *Set) Access() Access {
	s.mu.Lock()
	defer s.mu.Unlock()
	return *s.access
}

func (s *Set) restrict(file Access) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Whoever opened the file can read it. Only root may hand it to its real owner.
	if os.Geteuid() != 0 || file.Mode&0o400 == 0 {
		file.UID = os.Geteuid()
	}
	file.Mode = file.Mode&0o044 | 0o400
	a := s.access
	if a == nil {
		s.access = &file
		return
	}
	a.Mode &= file.Mode
	if a.UID != file.UID {
		a.UID = os.Geteuid()
	}
	if a.GID != file.GID && a.Mode != 0o444 {
		a.Mode = 0o400
	}
	if file.ModTime.After(a.ModTime) {
		a.ModTime = file.ModTime
	}
}

func (s *Set) own(c io.Closer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closers = append(s.closers, c)
}

// Close releases every file.
func (s *Set) Close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.closers {
		err = errors.Join(err, c.Close())
	}
	s.closers = nil
	return err
}

// folder opens each name once, and none that leads outside.
type folder struct {
	open   func(ctx context.Context, name string) (blob.Blob, error)
	list   func(ctx context.Context) ([]string, error)
	opened sync.Map
}

func (f *folder) List(ctx context.Context) ([]string, error) { return f.list(ctx) }

func (f *folder) Open(ctx context.Context, name string) (blob.Blob, error) {
	if !filepath.IsLocal(name) {
		return nil, fmt.Errorf("%.200q is outside the model's folder", name)
	}
	open, _ := f.opened.LoadOrStore(name, blob.Once(func(ctx context.Context) (blob.Blob, error) { return f.open(ctx, name) }))
	return open.(func(context.Context) (blob.Blob, error))(ctx)
}

var credentials = regexp.MustCompile(`(?i)\b([a-z][a-z0-9]*://)(?:[^/\s]*@)?([^?#\s"]*)(?:[?#][^\s"]*[^\s":;,])?`)

// Redact drops the user, the password and the query from each URL in text.
func Redact(text string) string { return credentials.ReplaceAllString(text, "$1$2") }
