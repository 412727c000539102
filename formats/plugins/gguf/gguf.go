// Package gguf reads the GGUF container: versions 1 to 3, either byte order, whole or split.
package gguf

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/formats"
)

const (
	format = "gguf"
	magic  = "GGUF"
)

func init() { formats.RegisterContainer(format, container{}) }

type container struct{}

func (container) Match(head []byte) bool { return bytes.HasPrefix(head, []byte(magic)) }

var partName = regexp.MustCompile(`(?s)^(.*)-\d{5}(-of-\d{5}.*)$`)

func (container) Models(names []string) (models []string) {
	seen := map[string]bool{}
	for _, name := range names {
		if model := partName.ReplaceAllString(name, "$1$2"); strings.HasSuffix(strings.ToLower(name), ".gguf") && !seen[model] {
			seen[model], models = true, append(models, name)
		}
	}
	return models
}

func (container) UsualNames() []string { return []string{"model.gguf"} }

func (container) Open(ctx context.Context, folder blob.Folder, name string) (*formats.Checkpoint, error) {
	given, err := openPart(ctx, folder, name)
	if err != nil {
		return nil, err
	}
	parts := []*part{given}
	if given.number("split.count") > 1 {
		if parts, err = openSplit(ctx, folder, name, given); err != nil {
			return nil, err
		}
	}
	c := &formats.Checkpoint{Metadata: parts[0].metadata}
	for _, p := range parts {
		if err := c.Add(p.tensors...); err != nil {
			return nil, err
		}
	}
	if want := parts[0].number("split.tensors.count"); len(parts) > 1 && want >= 0 && want != int64(len(c.Stored)) {
		return nil, fmt.Errorf("the parts hold %d tensors, not the %d of split.tensors.count; download them again, from one release", len(c.Stored), want)
	}
	c.Vocabulary = vocabulary(&c.Metadata)
	return c, nil
}

func openPart(ctx context.Context, folder blob.Folder, name string) (*part, error) {
	file, err := formats.OpenShard(ctx, folder, name, format)
	if err != nil {
		return nil, err
	}
	return readPart(ctx, file)
}

// number returns an integer key, or -1.
func (p *part) number(key string) int64 {
	if n, ok := formats.Value[int64](&p.metadata, key); ok {
		return n
	}
	return -1
}

func openSplit(ctx context.Context, folder blob.Folder, name string, given *part) ([]*part, error) {
	count, pieces := given.number("split.count"), partName.FindStringSubmatch(name)
	if count > formats.MaxShards {
		return nil, fmt.Errorf("too many parts: %d, and the limit is %d", count, formats.MaxShards)
	}
	if pieces == nil {
		return nil, fmt.Errorf("this is one of %d parts, and the others are missing; keep their names, as in NAME-00001-of-%05[1]d.gguf", count)
	}
	names, parts := make([]string, count), make([]*part, count)
	for i := range names {
		names[i] = fmt.Sprintf("%s-%05d%s", pieces[1], i+1, pieces[2])
	}
	return parts, formats.EachShard(ctx, names, func(i int) (err error) {
		p := given
		if names[i] != name {
			if p, err = openPart(ctx, folder, names[i]); err != nil {
				return err
			}
		}
		if p.number("split.no") != int64(i) || p.number("split.count") != count {
			return fmt.Errorf("it says that it is part %d of %d, not %d of %d; %s", p.number("split.no")+1, p.number("split.count"), i+1, count, formats.Redownload)
		}
		parts[i] = p
		return nil
	})
}
