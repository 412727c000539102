package formats

import (
	"context"
	"fmt"
	"iter"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/cache"
)

// A Token is one entry of a vocabulary.
type Token struct {
	// Text is the decoded bytes, which need not be UTF-8.
	Text string
	// Type is normal, unknown, control, user_defined, unused, byte or undefined.
	Type string
}

// A Checkpoint is what a container holds, with its shards merged.
type Checkpoint struct {
	// Format is the name of the container.
	Format   string
	Stored   []*Stored
	Metadata Metadata
	// Vocabulary lists the tokens by id. It is nil when there is no tokenizer.
	Vocabulary func(context.Context) ([]Token, error)
	// VocabularyFault says why Vocabulary is nil although there is a tokenizer's file.
	VocabularyFault error
	// Folder has the files that go with the weights. It is nil when there are none.
	Folder blob.Folder
	// Cache is for schemes whose layout is costly to read piecemeal.
	Cache *cache.Cache

	byName map[string]*Stored
}

// Add appends tensors, and refuses a name that is already there.
func (c *Checkpoint) Add(tensors ...*Stored) error {
	if c.byName == nil {
		c.byName = make(map[string]*Stored, len(tensors))
	}
	if len(c.Stored)+len(tensors) > MaxTensors {
		return fmt.Errorf("too many tensors; the limit is %d", MaxTensors)
	}
	for _, s := range tensors {
		if c.byName[s.Name] != nil {
			return fmt.Errorf("tensor %.200q is stored twice; %s", s.Name, Redownload)
		}
		c.byName[s.Name], c.Stored = s, append(c.Stored, s)
	}
	return nil
}

// Find returns the stored tensor whose name is the pieces joined, or nil.
func (c *Checkpoint) Find(pieces ...string) *Stored {
	name := make([]byte, 0, 256)
	for _, piece := range pieces {
		name = append(name, piece...)
	}
	return c.byName[string(name)]
}

// Unclaimed yields what is left for a fallback scheme.
func (c *Checkpoint) Unclaimed() iter.Seq[*Stored] {
	return func(yield func(*Stored) bool) {
		for _, s := range c.Stored {
			if !s.claimed && !yield(s) {
				return
			}
		}
	}
}

// Metadata is a checkpoint's keys, in their stored order. A value is a bool, int64,
// uint64 (past int64 only), float32, float64, string, []any, or something that marshals to JSON.
type Metadata struct {
	keys   []string
	values map[string]func() any
}

// Set adds a key. Its value is computed at each use, which keeps opening quick.
func (m *Metadata) Set(key string, value func() any) {
	if m.values == nil {
		m.values = map[string]func() any{}
	}
	if m.values[key] == nil {
		m.keys = append(m.keys, key)
	}
	m.values[key] = value
}

// Keys lists the keys.
func (m *Metadata) Keys() []string { return m.keys }

// Has reports whether key is set.
func (m *Metadata) Has(key string) bool { return m.values[key] != nil }

// Get returns the value of key, or nil.
func (m *Metadata) Get(key string) any {
	if !m.Has(key) {
		return nil
	}
	return m.values[key]()
}

// Value returns the value of key if it is a T.
func Value[T any](m *Metadata, key string) (T, bool) {
	v, ok := m.Get(key).(T)
	return v, ok
}

// List returns the value of key if it is an array of T.
func List[T any](m *Metadata, key string) ([]T, bool) {
	items, ok := Value[[]any](m, key)
	list := make([]T, len(items))
	for i, item := range items {
		if list[i], ok = item.(T); !ok {
			return nil, false
		}
	}
	return list, ok
}
