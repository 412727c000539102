// Package hf lays out a model as a folder that transformers loads as if it had never been quantized.
package hf

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/formats/plugins/safetensors"
	"github.com/ggufs/ggufs/formats/quant"
	"github.com/ggufs/ggufs/internal/jsonfile"
)

func init() { formats.RegisterExporter("hf", export) }

const shardBytes = 5_000_000_000

type content = func(context.Context) (blob.Blob, error)

// A release is what goes into the folder, whatever the encoding.
type release struct {
	tensors []*formats.Tensor
	// stem starts the names of the weight files.
	stem   string
	config func(context.Context) (jsonfile.Object, error)
	side   map[string]content
	notes  []string
}

// Tensors returns a model's weights under the names, and in the order of rows, that transformers uses.
func Tensors(m *formats.Model) ([]*formats.Tensor, error) {
	if m.Format == "gguf" {
		c, err := convert(m)
		if err != nil {
			return nil, err
		}
		return c.tensors, nil
	}
	// In a model that is not quantized, a name like q_scale is a parameter.
	if !slices.ContainsFunc(m.Tensors, func(t *formats.Tensor) bool { return t.Plain == nil }) && !declaresQuantization(m) {
		return m.Tensors, nil
	}
	return slices.DeleteFunc(slices.Clone(m.Tensors), func(t *formats.Tensor) bool { return quant.IsActivationScale(t.Name) }), nil
}

func declaresQuantization(m *formats.Model) bool {
	config, _ := formats.Value[jsontext.Value](&m.Metadata, "config")
	return jsonfile.Get[jsonfile.Object](jsonfile.Parse(config), "quantization_config") != nil || m.Metadata.Has("hf_quant_config")
}

func export(ctx context.Context, m *formats.Model, encodings []formats.Encoding) (out formats.Export, err error) {
	from := fromCheckpoint
	if m.Format == "gguf" {
		from = fromGGUF
	}
	r, err := from(ctx, m)
	if err != nil {
		return out, err
	}
	out.Notes = r.notes
	config := blob.Once(r.config)
	for _, w := range safetensors.Writers(encodings) {
		files, err := weightFiles(w, r)
		if err != nil {
			return out, err
		}
		files = append(files, formats.File{Path: configFile, Content: func(ctx context.Context) (blob.Blob, error) {
			object, err := config(ctx)
			if err != nil {
				return nil, err
			}
			return jsonfile.Marshal(unquantized(object, torchTypes[w.Type]))
		}})
		for _, name := range slices.Sorted(maps.Keys(r.side)) {
			files = append(files, formats.File{Path: name, Content: r.side[name]})
		}
		for _, file := range files {
			file.Path = w.Name + "/" + file.Path
			out.Files = append(out.Files, file)
		}
	}
	return out, nil
}

func fromCheckpoint(ctx context.Context, m *formats.Model) (*release, error) {
	folder := m.Original
	if folder == nil && !m.Metadata.Has("config") {
		return nil, errors.New("the checkpoint has no config.json; give the original release with --hf-from")
	} else if folder == nil {
		folder = m.Folder
	}
	config, side, err := readRelease(ctx, folder)
	if err != nil {
		return nil, err
	}
	r := &release{stem: "model", side: side, config: func(context.Context) (jsonfile.Object, error) { return config, nil }}
	if config[diffusersKey] != nil {
		r.stem = "diffusion_pytorch_model"
	}
	r.tensors, err = Tensors(m)
	return r, err
}

// weightFiles is one safetensors file, or shards and their index.
func weightFiles(w safetensors.Writer, r *release) (files []formats.File, _ error) {
	var shards [][]*formats.Tensor
	var start int
	var inShard, total int64
	for i, t := range r.tensors {
		size := w.DataBytes(t)
		if inShard > 0 && inShard+size > shardBytes {
			shards, start, inShard = append(shards, r.tensors[start:i]), i, 0
		}
		inShard, total = inShard+size, total+size
	}
	shards = append(shards, r.tensors[start:])
	for i, shard := range shards {
		if err := safetensors.CheckWritable(shard); err != nil {
			return nil, err
		}
		if len(shards) == 1 {
			return []formats.File{w.File(r.stem+safetensors.Suffix, shard)}, nil
		}
		files = append(files, w.File(fmt.Sprintf("%s-%05d-of-%05d%s", r.stem, i+1, len(shards), safetensors.Suffix), shard))
	}
	weights := slices.Clone(files)
	return append(files, formats.File{Path: r.stem + safetensors.IndexSuffix, Content: func(context.Context) (blob.Blob, error) {
		homes := make(map[string]string, len(r.tensors))
		for i, shard := range shards {
			for _, t := range shard {
				homes[t.Name] = weights[i].Path
			}
		}
		return jsonfile.Marshal(object{"metadata": object{"total_size": total}, "weight_map": homes})
	}}), nil
}
