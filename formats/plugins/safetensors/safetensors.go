// Package safetensors reads the safetensors container, whole or sharded, with its side
// files. It also writes any model as one such file.
package safetensors

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/internal/jsonfile"
	"github.com/ggufs/ggufs/internal/vocab"
)

// Format names the container, for the schemes that register under it.
const Format = "safetensors"

func init() {
	formats.RegisterContainer(Format, container{})
	formats.RegisterExporter(Format, export)
}

type container struct{}

func (container) Match(head []byte) bool { return isHeader(head) || isIndex(head) }

// Open gives a checkpoint whose metadata has each settings file under its name less
// ".json", as a jsontext.Value, and the headers' own as a jsonfile.Object under "metadata".
func (container) Open(ctx context.Context, folder blob.Folder, name string) (*formats.Checkpoint, error) {
	siblings, _ := folder.List(ctx) // Without a listing, files are looked for by name.
	l, err := findLayout(ctx, folder, name, siblings)
	if err != nil {
		return nil, err
	}
	shards := make([]*shard, len(l.shards))
	err = formats.EachShard(ctx, l.shards, func(i int) error {
		file, err := formats.OpenShard(ctx, folder, l.shards[i], Format)
		if err == nil {
			shards[i], err = readShard(ctx, file)
		}
		return err
	})
	if shardErr, ok := err.(*formats.FileError); ok && shardErr.Name == name { //nolint:errorlint // The caller names this file.
		err = shardErr.Err
	}
	if err != nil {
		return nil, err
	}
	c := new(formats.Checkpoint)
	if err := l.merge(c, shards); err != nil {
		return nil, err
	}
	// An adapter, say, is not described by the config of the model beside it.
	main, stem := standardModel(siblings)
	if main == "" || l.homes != nil || strings.HasPrefix(name, stem) || strings.HasPrefix(name, mistralStem) {
		err = addSideFiles(ctx, c, folder, strings.HasPrefix(name, mistralStem))
	}
	metadata := jsonfile.Object{}
	for _, s := range slices.Backward(shards) {
		maps.Copy(metadata, s.metadata)
	}
	c.Metadata.Set("metadata", func() any { return metadata })
	return c, err
}

// merge adds the shards' tensors in the order of their files' names, and holds them to the index.
func (l *layout) merge(c *formats.Checkpoint, shards []*shard) error {
	order := make([]int, len(shards))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return strings.Compare(l.shards[a], l.shards[b]) })
	found := 0
	for _, i := range order {
		for _, s := range shards[i].tensors {
			if home, listed := l.homes[s.Name]; listed && home == i {
				found++
			} else if listed {
				continue // The index says which copy counts.
			}
			if err := c.Add(s); err != nil {
				return &formats.FileError{Name: l.shards[i], Err: err}
			}
		}
	}
	if found < len(l.homes) {
		for _, name := range slices.Sorted(maps.Keys(l.homes)) {
			if c.Find(name) == nil {
				return fmt.Errorf("tensor %.200q is missing from %.200s, where the index puts it; download both again, from one release", name, l.shards[l.homes[name]])
			}
		}
	}
	return nil
}

func addSideFiles(ctx context.Context, c *formats.Checkpoint, folder blob.Folder, mistral bool) error {
	names := []string{"config.json", "hf_quant_config.json", "quantize_config.json", "quant_config.json"}
	if mistral {
		names = []string{"params.json"}
	}
	files, err := formats.OpenExisting(ctx, folder, names...)
	if err != nil {
		return err
	}
	for _, name := range names {
		if files[name] == nil {
			continue
		}
		document, err := jsonfile.Read(ctx, files[name])
		if err == nil {
			err = jsonfile.CheckUnique(document)
		}
		if err != nil {
			return &formats.FileError{Name: name, Err: err}
		}
		c.Metadata.Set(strings.TrimSuffix(name, ".json"), func() any { return document })
	}
	c.Folder = folder
	return vocab.Attach(ctx, c)
}
