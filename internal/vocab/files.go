package vocab

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/internal/jsonfile"
)

const maxTokens = 1 << 22

// A table is a vocabulary being filled in by id.
type table struct {
	tokens []formats.Token
	files  map[string]blob.Blob
}

func (t *table) set(id int64, token formats.Token) error {
	if id < 0 || id >= maxTokens {
		return fmt.Errorf("token id %d is outside the limits of 0 and %d", id, maxTokens-1)
	}
	for int64(len(t.tokens)) <= id {
		t.tokens = append(t.tokens, formats.Token{Type: Unused.String()})
	}
	t.tokens[id] = token
	return nil
}

type reader struct {
	file string
	read func(t *table, ctx context.Context, file blob.Blob) error
}

var (
	// The first of these that exists is the vocabulary.
	bases = []reader{
		{"tokenizer.json", (*table).readTokenizerJSON}, {"tekken.json", (*table).readTekken},
		{"tokenizer.model", (*table).readModel}, {"tiktoken.model", (*table).readModel},
		{"vocab.json", (*table).readVocabJSON},
	}
	// All of these are laid over it.
	overlays = []reader{{"added_tokens.json", (*table).readAddedTokens}, {"tokenizer_config.json", (*table).readTokenizerConfig}}
)

// FileNames lists the files that a vocabulary may be read from.
func FileNames() []string {
	names := []string{mergesFile}
	for _, r := range slices.Concat(bases, overlays) {
		names = append(names, r.file)
	}
	return names
}

// Attach gives a checkpoint the vocabulary of the tokenizer in its folder, if there is one.
func Attach(ctx context.Context, c *formats.Checkpoint) error {
	files, err := formats.OpenExisting(ctx, c.Folder, FileNames()...)
	base := slices.IndexFunc(bases, func(r reader) bool { return files[r.file] != nil })
	if err != nil || base < 0 {
		return err
	}
	name := bases[base].file
	head, err := blob.Head(ctx, files[name], formats.HeadBytes)
	if err != nil {
		return &formats.FileError{Name: name, Err: err}
	}
	if err := formats.NotDownloaded(head); err != nil { // The weights are of use without it.
		c.VocabularyFault = &formats.FileError{Name: name, Err: err}
		return nil
	}
	c.Vocabulary = func(ctx context.Context) ([]formats.Token, error) {
		t := &table{files: files}
		for _, r := range append([]reader{bases[base]}, overlays...) {
			if files[r.file] == nil {
				continue
			}
			if err := r.read(t, ctx, files[r.file]); err != nil {
				return nil, &formats.FileError{Name: r.file, Err: err}
			}
		}
		return t.tokens, nil
	}
	return nil
}

// readModel takes SentencePiece or tiktoken: Llama 3 has the latter under the former's name.
func (t *table) readModel(ctx context.Context, file blob.Blob) error {
	data, err := blob.ReadAll(ctx, file, jsonfile.MaxBytes)
	if err != nil {
		return err
	}
	if bytes.HasPrefix(data, []byte{0x0a}) {
		return eachField(data, func(number protowire.Number, piece []byte, _ uint64) error {
			if number != 1 {
				return nil
			}
			return t.addSentencePiece(piece)
		})
	}
	if err = t.readTiktoken(data); len(t.tokens) == 0 {
		return formats.Impostor(data[:min(len(data), formats.HeadBytes)], "SentencePiece or tiktoken file")
	}
	return err
}

func (t *table) addSentencePiece(message []byte) error {
	text, kind := "", Normal
	err := eachField(message, func(number protowire.Number, data []byte, value uint64) error {
		switch number {
		case 1:
			text = string(data)
		case 3:
			kind = Kind(value)
		}
		return nil
	})
	if kind == Unused {
		text = Spaces(text)
	}
	return errors.Join(err, t.set(int64(len(t.tokens)), kind.Token(text, Spaces)))
}

// eachField gives a protobuf field's bytes or its integer, whichever it has.
func eachField(message []byte, visit func(number protowire.Number, data []byte, value uint64) error) error {
	for len(message) > 0 {
		number, kind, length := protowire.ConsumeField(message)
		if length < 0 {
			return fmt.Errorf("invalid SentencePiece model: %w; %s", protowire.ParseError(length), formats.Redownload)
		}
		_, _, tag := protowire.ConsumeTag(message)
		var data []byte
		var value uint64
		switch kind {
		case protowire.BytesType:
			data, _ = protowire.ConsumeBytes(message[tag:])
		case protowire.VarintType:
			value, _ = protowire.ConsumeVarint(message[tag:])
		}
		if err := visit(number, data, value); err != nil {
			return err
		}
		message = message[length:]
	}
	return nil
}

func (t *table) readTiktoken(data []byte) error {
	number := 0
	for line := range strings.Lines(string(data)) {
		number++
		encoded, rank, _ := strings.Cut(strings.TrimSpace(line), " ")
		if encoded == "" {
			continue
		}
		text, textErr := base64.StdEncoding.DecodeString(encoded)
		id, idErr := strconv.ParseInt(rank, 10, 64)
		if textErr != nil || idErr != nil {
			return fmt.Errorf("line %d is not base64, a space and an id; %s", number, formats.Redownload)
		}
		if err := t.set(id, Normal.Token(string(text), Verbatim)); err != nil {
			return err
		}
	}
	return nil
}
