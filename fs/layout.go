package fs

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/internal/escape"
)

// OptionalViews lists the views that appear only when they are asked for.
func OptionalViews() (views []string) {
	for _, e := range optionalEncodings {
		views = append(views, e.view)
	}
	return views
}

// CheckViews refuses a name that is no view. Those that always appear may be named too.
func CheckViews(views []string) error {
	known := slices.Concat(OptionalViews(), []string{"raw", "npy", text.view}, slices.Collect(maps.Keys(formats.Exporters())))
	for _, e := range standardEncodings {
		known = append(known, e.view)
	}
	for _, view := range views {
		if !slices.Contains(known, view) {
			return fmt.Errorf("unknown view %q; the optional views are %s", view, strings.Join(OptionalViews(), " and "))
		}
	}
	return nil
}

// New lays out a model, with the named optional views. It reads no weights.
func New(ctx context.Context, m *formats.Model, views ...string) (*Tree, error) {
	if err := CheckViews(views); err != nil {
		return nil, err
	}
	t, root := &Tree{model: m}, newFolder()
	t.addViews(root, views)
	tables := map[string]func(context.Context) (blob.Blob, error){"tensors.tsv": t.tensorTable, "metadata.json": t.metadata}
	if m.Vocabulary != nil {
		tables["vocab.txt"], tables["vocab.tsv"] = t.vocabText, t.vocabTable
	}
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		root.put(name, entry{kind: Table, open: blob.Once(tables[name]), deferred: true})
	}
	root.put(".ggufs/stats.json", entry{kind: Live, open: t.statsFile})
	t.notices = WithheldNotices(m.Tensors)
	if m.VocabularyFault != nil {
		t.notices = append(t.notices, Notice{"vocab", fmt.Sprint("vocab.txt and vocab.tsv are not offered: ", m.VocabularyFault)})
	}
	t.addExports(ctx, root)

	top := newFolder()
	top.put(".", entry{dir: root.directory})
	t.top = top.directory
	t.number(t.top)
	return t, ctx.Err()
}

func (t *Tree) addViews(root *folder, optional []string) {
	var tensors []*formats.Tensor
	files := &names{index: make(map[string]int, len(t.model.Tensors))}
	for _, tensor := range t.model.Tensors {
		if tensor.Decoder != nil {
			tensors = append(tensors, tensor)
			files.add(escape.File(tensor.Name))
		}
	}
	add := func(view, suffix string, content func(*formats.Tensor) blob.Blob) {
		root.put(view, entry{dir: &directory{names: files, suffix: suffix, entry: func(i int) entry {
			open := func(context.Context) (blob.Blob, error) { return content(tensors[i]), nil }
			return entry{kind: Decoded, tensor: tensors[i], open: open}
		}}})
	}
	for _, e := range slices.Concat(standardEncodings, optionalEncodings) {
		if slices.Contains(standardEncodings, e) || slices.Contains(optional, e.view) {
			add(e.view, "", t.encoding(e).Values)
		}
	}
	add("npy", npySuffix, t.npy)
	add(text.view, ".tsv", t.encoding(text).Values)
	root.put("raw", entry{dir: rawDirectory(t.model)})
}

func (t *Tree) encoding(e *encoding) formats.Encoding {
	return formats.Encoding{Name: e.view, Type: e.dtype, Values: func(tensor *formats.Tensor) blob.Blob { return t.values(e, tensor) }}
}

func rawDirectory(m *formats.Model) *directory {
	var stored []*formats.Stored
	files := &names{index: make(map[string]int, len(m.Stored))}
	for _, s := range m.Stored {
		if s.Data != nil {
			stored = append(stored, s)
			files.add(escape.File(s.Name))
		}
	}
	return &directory{names: files, entry: func(i int) entry {
		open := func(context.Context) (blob.Blob, error) { return stored[i].Data, nil }
		return entry{kind: Raw, tensor: new(stored[i].Tensor()), open: open}
	}}
}

func (t *Tree) addExports(ctx context.Context, root *folder) {
	exporters := formats.Exporters()
	folders := slices.Sorted(maps.Keys(exporters))
	if slices.ContainsFunc(t.model.Tensors, func(tensor *formats.Tensor) bool { return tensor.Decoder == nil }) {
		for _, name := range folders {
			t.notices = append(t.notices, Notice{name, name + "/ is not offered: it would lack the withheld tensors"})
		}
		return
	}
	var encodings []formats.Encoding
	for _, e := range standardEncodings {
		encodings = append(encodings, t.encoding(e))
	}
	for _, name := range folders {
		export, err := exporters[name](ctx, t.model, encodings)
		if err != nil {
			t.notices = append(t.notices, Notice{name, fmt.Sprintf("%s/ is not offered: %v", name, err)})
			continue
		}
		for _, note := range export.Notes {
			t.notices = append(t.notices, Notice{name, name + "/: " + note})
		}
		for _, file := range export.Files {
			root.put(name+"/"+file.Path, entry{kind: Decoded, open: blob.Once(file.Content), deferred: true})
		}
	}
}

// A folder is a directory whose entries are added one by one.
type folder struct {
	*directory
	entries []entry
	folders map[string]*folder
}

func newFolder() *folder {
	f := &folder{folders: map[string]*folder{}}
	f.directory = &directory{names: new(names), entry: func(i int) entry { return f.entries[i] }}
	return f
}

// put adds an entry, and the folders on its path.
func (f *folder) put(path string, e entry) {
	name, below, nested := strings.Cut(path, "/")
	if nested {
		if f.folders[name] == nil {
			f.folders[name] = newFolder()
			f.put(name, entry{dir: f.folders[name].directory})
		}
		f.folders[name].put(below, e)
		return
	}
	f.add(name)
	f.entries = append(f.entries, e)
	if e.dir != nil {
		f.subdirs++
	}
}
