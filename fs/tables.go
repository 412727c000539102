package fs

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/internal/escape"
	"github.com/ggufs/ggufs/internal/kernel"
)

func (t *Tree) vocabText(ctx context.Context) (blob.Blob, error) {
	tokens, err := t.model.Vocabulary(ctx)
	var out []byte
	for _, token := range tokens {
		out = append(escape.Append(out, token.Text), '\n')
	}
	return blob.Bytes(out), err
}

func (t *Tree) vocabTable(ctx context.Context) (blob.Blob, error) {
	tokens, err := t.model.Vocabulary(ctx)
	out := []byte("id\ttype\ttext\n")
	for id, token := range tokens {
		out = append(escape.Append(fmt.Appendf(out, "%d\t%s\t", id, token.Type), token.Text), '\n')
	}
	return blob.Bytes(out), err
}

func (t *Tree) tensorTable(context.Context) (blob.Blob, error) {
	out := []byte("name\ttype\tshape\telements\tstored_bytes\tfile\n")
	for _, tensor := range t.model.Tensors {
		out = fmt.Appendf(escape.Append(out, tensor.Name), "\t%s\t%s\t%d\t", escape.Text(tensor.Type), tensor.Shape, tensor.Shape.Elements())
		if size, known := tensor.StoredBytes(); known {
			out = strconv.AppendInt(out, size, 10)
		}
		out = fmt.Appendf(out, "\t%s\n", escape.File(tensor.Name))
	}
	return blob.Bytes(out), nil
}

// metadata has one key a line, so that grep and cut work on it.
func (t *Tree) metadata(context.Context) (blob.Blob, error) {
	options := json.JoinOptions(
		jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true),
		jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true), json.Deterministic(true))
	out := bytes.NewBufferString("{")
	for i, key := range t.model.Metadata.Keys() {
		if i > 0 {
			out.WriteByte(',')
		}
		for j, item := range []any{key, finite(t.model.Metadata.Get(key))} {
			out.WriteString([]string{"\n  ", ": "}[j])
			if err := json.MarshalWrite(out, item, options); err != nil {
				return nil, fmt.Errorf("metadata key %.200q: %w", key, err)
			}
		}
	}
	out.WriteString("\n}\n")
	return blob.Bytes(escape.JSON(out.Bytes())), nil
}

// finite turns the numbers that JSON lacks into strings.
func finite(value any) any {
	var number float64
	switch v := value.(type) {
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = finite(item)
		}
		return items
	case float32:
		number = float64(v)
	case float64:
		number = v
	}
	if math.IsNaN(number) || math.IsInf(number, 0) {
		return fmt.Sprint(number)
	}
	return value
}

// Stats is the content of .ggufs/stats.json.
type Stats struct {
	Reads           int64  `json:"reads"`
	BytesServed     int64  `json:"bytes_served"`
	WeightsDecoded  int64  `json:"weights_decoded"`
	SourceBytesRead int64  `json:"source_bytes_read"`
	CacheHits       int64  `json:"cache_hits"`
	CacheMisses     int64  `json:"cache_misses"`
	CacheEvictions  int64  `json:"cache_evictions"`
	CacheBytes      int64  `json:"cache_bytes"`
	CacheLimit      int64  `json:"cache_limit"`
	SIMD            string `json:"simd"`
}

// Stats returns the current counters.
func (t *Tree) Stats() Stats {
	c := t.model.Cache.Stats()
	return Stats{
		t.reads.Load(), t.bytesServed.Load(), t.weightsDecoded.Load(), t.model.BytesRead(),
		c.Hits, c.Misses, c.Evictions, c.Bytes, c.Limit, kernel.Level(),
	}
}

// statsBytes holds the largest counters. Padding to it keeps stat and read in agreement.
const statsBytes = 400

func (t *Tree) statsFile(context.Context) (blob.Blob, error) {
	object, err := json.Marshal(t.Stats(), jsontext.WithIndent("  "))
	return blob.Bytes(fmt.Appendf(nil, "%-*s\n", statsBytes-1, object)), err
}
