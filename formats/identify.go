package formats

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/ggufs/ggufs/blob"
)

// HeadBytes is how much of a file a container is shown.
const HeadBytes = 512

// identify finds the container of a file by its first bytes.
func identify(ctx context.Context, file blob.Blob) (format string, err error) {
	head, err := blob.Head(ctx, file, HeadBytes)
	if err != nil {
		return "", err
	}
	for _, format := range containerNames() {
		if containers[format].Match(head) {
			return format, nil
		}
	}
	return "", Impostor(head, strings.Join(containerNames(), " or ")+" file")
}

func startsWith(head []byte, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return bytes.HasPrefix(head, []byte(p)) })
}

var (
	htmlMarks = []string{"<!doctype html", "<html"}
	errHTML   = errors.New("this is an HTML page, not a model; check the link and your login, then " + Redownload)
)

// NotDownloaded names what a failed download leaves in a file's place. It returns nil
// for any other head, and for that of every valid file, so it needs no parse to fail first.
func NotDownloaded(head []byte) error {
	switch {
	case len(head) == 0:
		return errors.New("the file is empty; " + Redownload)
	case startsWith(head, "version https://git-lfs"):
		return errors.New("this is a Git LFS pointer, not the file that it stands for; run `git lfs pull`")
	case startsWith(bytes.ToLower(bytes.TrimSpace(head)), htmlMarks...):
		return errHTML
	case len(bytes.Trim(head, "\x00")) == 0:
		return errors.New("the file starts with zeros, as an unfinished download does; " + Redownload)
	}
	return nil
}

// Impostor says what a file is, given that it is not the kind that was wanted.
func Impostor(head []byte, wanted string) error {
	if err := NotDownloaded(head); err != nil {
		return err
	}
	lower := bytes.ToLower(head)
	switch {
	case slices.ContainsFunc(htmlMarks, func(mark string) bool { return bytes.Contains(lower, []byte(mark)) }):
		return errHTML
	case startsWith(head, "lmgg", "fmgg", "tjgg", "algg"):
		return errors.New("this is the older, pre-GGUF ggml format; convert it with llama.cpp's convert_llama_ggml_to_gguf.py")
	case startsWith(head, "PK\x03\x04", "\x80\x02"):
		return errors.New("this is a zip archive or a PyTorch pickle; unpack it, or save the model as safetensors")
	case startsWith(head, "\x1f\x8b", "\x28\xb5\x2f\xfd", "\xfd7zXZ"):
		return errors.New("this file is compressed; decompress it first")
	case len(head) < 10:
		return fmt.Errorf("the file is too short, at %d bytes; %s", len(head), Redownload)
	}
	return fmt.Errorf("not a %s: it starts with %q", wanted, head[:10])
}

// OpenShard opens one file of a model, and checks that it is of the given container.
func OpenShard(ctx context.Context, folder blob.Folder, name, format string) (blob.Blob, error) {
	file, err := folder.Open(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("this part of the model is missing (%w); it belongs in the same folder", err)
	}
	if err != nil {
		return nil, err
	}
	found, err := identify(ctx, file)
	if err == nil && found != format {
		err = fmt.Errorf("this part is a %s file, not %s", found, format)
	}
	return file, err
}

// soleModel picks the file to open in a folder.
func soleModel(ctx context.Context, folder blob.Folder) (string, error) {
	names, err := folder.List(ctx)
	if errors.Is(err, errors.ErrUnsupported) {
		for _, c := range containers {
			names = append(names, c.UsualNames()...)
		}
		var found map[string]blob.Blob
		found, err = OpenExisting(ctx, folder, names...)
		names = slices.Collect(maps.Keys(found))
	}
	if err != nil {
		return "", err
	}
	// Hidden files include the "._name" twins that macOS leaves on other file systems.
	names = slices.DeleteFunc(slices.Sorted(slices.Values(names)), func(name string) bool { return strings.HasPrefix(name, ".") })
	var models []string
	for _, format := range containerNames() {
		models = append(models, containers[format].Models(names)...)
	}
	switch {
	case len(models) == 1:
		return models[0], nil
	case len(models) > 1:
		return "", fmt.Errorf("this folder has %d models; name one of them: %s", len(models), strings.Join(models, ", "))
	case slices.Contains(names, "model_index.json"):
		return "", errors.New("this is a diffusers pipeline of several models; name one of its subfolders, such as transformer, unet or vae")
	}
	return "", fmt.Errorf("this folder has no %s file; name the model's own file or subfolder", strings.Join(containerNames(), " or "))
}
