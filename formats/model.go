package formats

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"log"
	"sync"
	"time"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/cache"
	"github.com/ggufs/ggufs/internal/source"
)

// DefaultCacheBytes is the size of the cache unless Options gives one.
const DefaultCacheBytes = 256 << 20

// Options are the settings of Open. The zero value is usable.
type Options struct {
	Cache *cache.Cache
	// Original is the folder or URL of the release that the source was converted from.
	// Exporters take its config and tokenizer.
	Original string
	// Log receives faults that are recovered from, such as retried requests.
	Log *log.Logger
	// Progress is told how many shard headers have been read.
	Progress func(done, total int)
}

// A Model is an open source.
type Model struct {
	*Checkpoint
	// Tensors includes those that are withheld.
	Tensors []*Tensor
	// Source names where the model is, without credentials.
	Source string
	Remote bool
	// Original is the folder that Options named, or nil.
	Original blob.Folder

	files  *source.Set
	byName func() map[string]*Tensor
}

// Open reads the headers of a file, a folder or a URL.
func Open(ctx context.Context, spec string, opts Options) (*Model, error) {
	if opts.Cache == nil {
		opts.Cache = cache.New(DefaultCacheBytes)
	}
	if opts.Progress != nil {
		ctx = context.WithValue(ctx, progressKey{}, opts.Progress)
	}
	m := &Model{files: source.NewSet(opts.Cache, cmp.Or(opts.Log, log.New(io.Discard, "", 0)))}
	m.byName = sync.OnceValue(func() map[string]*Tensor {
		index := make(map[string]*Tensor, len(m.Tensors))
		for _, t := range m.Tensors {
			index[t.Name] = t
		}
		return index
	})
	err := m.load(ctx, spec, opts.Cache)
	if err == nil && opts.Original != "" {
		spec, err = opts.Original, m.locateOriginal(ctx, opts.Original)
	}
	if err != nil {
		_ = m.Close()
		return nil, fmt.Errorf("%s: %w", source.Redact(spec), err)
	}
	return m, nil
}

func (m *Model) load(ctx context.Context, spec string, blocks *cache.Cache) error {
	at, err := m.files.Locate(ctx, spec)
	if err != nil {
		return err
	}
	m.Source, m.Remote = at.Label, at.Remote
	name := at.File
	if name == "" {
		if name, err = soleModel(ctx, at.Folder); err != nil {
			return err
		}
	}
	file, err := at.Folder.Open(ctx, name)
	format := ""
	if err == nil {
		format, err = identify(ctx, file)
	}
	if err == nil {
		m.Checkpoint, err = containers[format].Open(ctx, at.Folder, name)
	}
	if err != nil {
		if _, named := err.(*FileError); !named && at.File == "" { //nolint:errorlint // Only the outermost name matters.
			return &FileError{name, err}
		}
		return err
	}
	m.Format, m.Cache = format, blocks
	m.Tensors, err = resolve(ctx, m.Checkpoint)
	return err
}

func (m *Model) locateOriginal(ctx context.Context, spec string) error {
	at, err := m.files.Locate(ctx, spec)
	if err != nil {
		return err
	}
	if _, err := at.Folder.Open(ctx, "config.json"); err != nil {
		return fmt.Errorf("config.json: %w; name the folder of the original release", err)
	}
	m.Original = at.Folder
	return nil
}

// Tensor returns the tensor of that name, or nil.
func (m *Model) Tensor(name string) *Tensor { return m.byName()[name] }

// BytesRead counts the bytes that came from disk or over the network.
func (m *Model) BytesRead() int64 { return m.files.BytesRead() }

// Paths lists the local files that the model has open.
func (m *Model) Paths() []string { return m.files.Paths() }

// Access is who may read every file of a model, and when the newest was written.
type Access struct {
	UID, GID int
	Mode     fs.FileMode
	ModTime  time.Time
}

// Access covers the files that have been opened so far.
func (m *Model) Access() Access { return Access(m.files.Access()) }

// Close releases the model's files. Reads fail from then on.
func (m *Model) Close() error { return m.files.Close() }
