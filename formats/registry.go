package formats

import (
	"context"
	"maps"
	"slices"

	"github.com/ggufs/ggufs/blob"
)

// A Container reads one kind of file into stored tensors, metadata and tokens.
type Container interface {
	// Match reports whether a file that starts with head is of this kind, and of no other.
	Match(head []byte) bool
	// Models returns one file to open for each model in a folder with these files.
	Models(names []string) []string
	// UsualNames are the files to try in a folder that cannot be listed.
	UsualNames() []string
	// Open reads the headers of a file and of its sibling shards.
	Open(ctx context.Context, folder blob.Folder, name string) (*Checkpoint, error)
}

// A Scheme finds the weights among stored tensors. It returns a withheld tensor
// for a weight that it recognises but cannot decode, and an error only when reading fails.
type Scheme func(ctx context.Context, c *Checkpoint) ([]Tensor, error)

// An Encoding is a number format that tensors are served in.
type Encoding struct {
	// Name is the view's, such as bf16; Type is that of a stored tensor, such as BF16.
	Name, Type string
	Values     func(*Tensor) blob.Blob
}

// A File is built when it is first needed.
type File struct {
	// Path is slash-separated, below the exporter's folder.
	Path    string
	Content func(context.Context) (blob.Blob, error)
}

// An Export is a model in some other tool's layout.
type Export struct {
	Files []File
	// Notes tell the user what was left out.
	Notes []string
}

// An Exporter lays out a model in each encoding. Its error says why it offers nothing.
// It is not called for a model with withheld tensors.
type Exporter func(ctx context.Context, m *Model, encodings []Encoding) (Export, error)

var (
	containers = map[string]Container{}
	schemes    = map[string][]Scheme{}
	fallbacks  = map[string]Scheme{}
	exporters  = map[string]Exporter{}
)

// RegisterContainer adds a container. Like the other Register functions, it is for use in init.
func RegisterContainer(format string, c Container) { containers[format] = c }

// RegisterScheme adds a scheme for the checkpoints of a container. Schemes have no order:
// a stored tensor that two of them claim is withheld.
func RegisterScheme(format string, s Scheme) { schemes[format] = append(schemes[format], s) }

// RegisterFallback sets the scheme that takes a container's unclaimed tensors.
func RegisterFallback(format string, s Scheme) { fallbacks[format] = s }

// RegisterExporter adds an exporter, whose files appear in a folder of the given name.
func RegisterExporter(folder string, e Exporter) { exporters[folder] = e }

// Exporters returns the registered exporters by folder.
func Exporters() map[string]Exporter { return maps.Clone(exporters) }

func containerNames() []string { return slices.Sorted(maps.Keys(containers)) }
