package safetensors

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/internal/jsonfile"
)

// Suffix ends the name of a safetensors file, and IndexSuffix that of an index of shards.
const (
	Suffix      = ".safetensors"
	IndexSuffix = Suffix + ".index.json"
)

var (
	// standardStems is in order of preference: a Mistral release has its model twice.
	standardStems = []string{"model", "diffusion_pytorch_model", mistralStem}

	indexName = regexp.MustCompile(`\.safetensors\.index(\.\w+)?\.json$`)
	shardName = regexp.MustCompile(`(?s)^(.*)-(\d{3,6})(-of-(\d{3,6}))(.*)$`)
)

const mistralStem = "consolidated"

// isIndex ignores the zero bytes that UTF-16 would add.
func isIndex(head []byte) bool {
	text := bytes.TrimLeft(bytes.ReplaceAll(head, []byte{0}, nil), "\xef\xbb\xbf\xff\xfe \t\r\n")
	startsAsText := len(head) > 8 && !bytes.Contains(head[:8], []byte{0, 0})
	return startsAsText && bytes.HasPrefix(text, []byte("{")) &&
		(bytes.Contains(text, []byte(`"weight_map"`)) || bytes.Contains(text, []byte(`"metadata"`)))
}

func (container) UsualNames() (names []string) {
	for _, stem := range standardStems {
		names = append(names, stem+Suffix, stem+IndexSuffix)
	}
	return names
}

// direct drops the files of subfolders, which are other copies or other models.
func direct(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return strings.Contains(name, "/") })
}

// standardModel returns the file that transformers, diffusers or Mistral's tools would load.
func standardModel(names []string) (name, stem string) {
	for _, stem := range standardStems {
		for _, name := range []string{stem + Suffix, stem + IndexSuffix} {
			if slices.Contains(names, name) {
				return name, stem
			}
		}
	}
	return "", ""
}

func (container) Models(names []string) []string {
	if name, _ := standardModel(names); name != "" {
		return []string{name}
	}
	var indexes, files []string
	seen := map[string]bool{}
	for _, name := range direct(names) {
		if indexName.MatchString(name) {
			indexes = append(indexes, name)
		} else if model := shardName.ReplaceAllString(name, "$1$3$5"); strings.HasSuffix(strings.ToLower(name), Suffix) && !seen[model] {
			seen[model], files = true, append(files, name)
		}
	}
	if len(indexes) > 0 {
		return indexes
	}
	return files
}

// A layout is the files of a checkpoint.
type layout struct {
	shards []string
	// homes has the number of each tensor's shard. It is nil without an index.
	homes map[string]int
}

// findLayout goes from any file of a checkpoint to all of them. A shard that is read
// alone may lack the scales of its weights.
func findLayout(ctx context.Context, folder blob.Folder, name string, siblings []string) (*layout, error) {
	file, err := folder.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	head, err := blob.Head(ctx, file, formats.HeadBytes)
	if err != nil {
		return nil, err
	}
	if isIndex(head) {
		return readIndex(ctx, file)
	}

	pieces := shardName.FindStringSubmatch(name)
	candidates := []string{"model" + IndexSuffix}
	if pieces != nil {
		candidates = append(candidates, pieces[1]+IndexSuffix)
	}
	if siblings != nil {
		candidates = slices.DeleteFunc(direct(siblings), func(name string) bool { return !indexName.MatchString(name) })
	}
	indexes, err := formats.OpenExisting(ctx, folder, candidates...)
	if err != nil {
		return nil, err
	}
	for _, candidate := range candidates {
		if indexes[candidate] == nil {
			continue
		}
		l, err := readIndex(ctx, indexes[candidate])
		if err != nil && pieces != nil {
			return nil, &formats.FileError{Name: candidate, Err: err}
		}
		if err == nil && slices.Contains(l.shards, name) {
			return l, nil
		}
	}
	return numberedLayout(name, pieces)
}

// numberedLayout goes by the file's name, for want of an index.
func numberedLayout(name string, pieces []string) (*layout, error) {
	if pieces == nil {
		return &layout{shards: []string{name}}, nil
	}
	count, _ := strconv.Atoi(pieces[4])
	if count > formats.MaxShards {
		return nil, fmt.Errorf("too many shards: %d, and the limit is %d", count, formats.MaxShards)
	}
	first := 1
	if number, _ := strconv.Atoi(pieces[2]); number == 0 {
		first = 0
	} else if number > count {
		return nil, fmt.Errorf("its name makes it shard %d of %d; restore its name, or its index", number, count)
	}
	l := new(layout)
	for i := first; i <= count; i++ {
		l.shards = append(l.shards, fmt.Sprintf("%s-%0*d%s%s", pieces[1], len(pieces[2]), i, pieces[3], pieces[5]))
	}
	return l, nil
}

func readIndex(ctx context.Context, file blob.Blob) (*layout, error) {
	document, err := jsonfile.Read(ctx, file)
	if err != nil {
		return nil, err
	}
	l := &layout{homes: map[string]int{}}
	byName := map[string]int{}
	byText := map[string]int{} // spares decoding the same name again and again
	addTensor := func(tensor string, value jsontext.Value) (err error) {
		home, ok := byText[string(value)]
		if !ok {
			home, err = l.addShard(value, byName)
			byText[string(value)] = home
		}
		l.homes[tensor] = home
		return err
	}
	err = jsonfile.Members(document, func(key string, value jsontext.Value) error {
		if key != "weight_map" {
			return nil
		}
		return jsonfile.Members(value, addTensor)
	})
	if err == nil && len(l.shards) == 0 {
		err = errors.New("invalid index: its weight_map is missing or empty; " + formats.Redownload)
	}
	return l, err
}

func (l *layout) addShard(value jsontext.Value, byName map[string]int) (int, error) {
	var name string
	if err := jsonfile.Decode(value, &name); err != nil {
		return 0, err
	}
	// An index that was made on Windows may have backslashes.
	name = strings.ReplaceAll(name, `\`, "/")
	if !filepath.IsLocal(name) {
		return 0, fmt.Errorf("the index names %.200q, which is outside its folder; get the model from a source that you trust", name)
	}
	name = filepath.Clean(name)
	if at, known := byName[name]; known {
		return at, nil
	}
	if len(l.shards) == formats.MaxShards {
		return 0, fmt.Errorf("too many shards; the limit is %d", formats.MaxShards)
	}
	byName[name], l.shards = len(l.shards), append(l.shards, name)
	return byName[name], nil
}
