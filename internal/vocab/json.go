package vocab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/internal/jsonfile"
)

const mergesFile = "merges.txt"

type addedToken struct {
	ID      int64  `json:"id"`
	Content string `json:"content"`
	Special bool   `json:"special"`
}

func (a addedToken) token() formats.Token {
	if a.Special {
		return Control.Token(a.Content, nil)
	}
	return UserDefined.Token(a.Content, nil)
}

// A decoderStep is a "decoder" of the tokenizers library.
type decoderStep struct {
	Type        string        `json:"type"`
	Decoders    []decoderStep `json:"decoders"`
	Replacement string        `json:"replacement"`
	Prefix      string        `json:"prefix"`
	Suffix      string        `json:"suffix"`
	Content     string        `json:"content"`
	Pattern     struct {
		String string
	} `json:"pattern"`
}

// apply leaves out the steps that act on a whole text, such as Strip.
func (d decoderStep) apply(token formats.Token) formats.Token {
	replace := func(old, with string) {
		if old != "" {
			token.Text = strings.ReplaceAll(token.Text, old, with)
		}
	}
	switch d.Type {
	case "Sequence":
		for _, step := range d.Decoders {
			token = step.apply(token)
		}
	case "ByteLevel":
		token.Text = ByteLevel(token.Text)
	case "Metaspace":
		replace(cmp.Or(d.Replacement, SpaceMark), " ")
	case "Replace":
		if len(d.Content) <= len(d.Pattern.String) { // Growing replacements could compound without bound.
			replace(d.Pattern.String, d.Content)
		}
	case "BPEDecoder":
		replace(d.Suffix, " ")
	case "ByteFallback":
		if _, ok := hexByte(token.Text); ok {
			token = Byte.Token(token.Text, nil)
		}
	case "WordPiece":
		rest, continues := strings.CutPrefix(token.Text, cmp.Or(d.Prefix, "##"))
		if token.Text = rest; !continues {
			token.Text = " " + rest
		}
	}
	return token
}

func (t *table) readTokenizerJSON(ctx context.Context, file blob.Blob) error {
	var document struct {
		Added   []addedToken `json:"added_tokens"`
		Decoder decoderStep  `json:"decoder"`
		Model   struct {
			Vocab jsontext.Value `json:"vocab"`
		} `json:"model"`
	}
	err := jsonfile.Load(ctx, file, &document)
	if err == nil {
		err = t.addPieces(document.Model.Vocab, document.Decoder)
	}
	for _, added := range document.Added {
		err = cmp.Or(err, t.set(added.ID, added.token()))
	}
	return err
}

// addPieces takes a map of pieces to ids, or Unigram's list of pieces and scores.
func (t *table) addPieces(pieces jsontext.Value, decoder decoderStep) error {
	add := func(id int64, piece string) error { return t.set(id, decoder.apply(Normal.Token(piece, Verbatim))) }
	if pieces.Kind() == '[' {
		var pairs [][2]any
		err := jsonfile.Decode(pieces, &pairs)
		for id, pair := range pairs {
			piece, _ := pair[0].(string)
			err = cmp.Or(err, add(int64(id), piece))
		}
		return err
	}
	if pieces.Kind() != '{' {
		return errors.New("it has no model.vocab")
	}
	return eachID(pieces, add)
}

func eachID(object jsontext.Value, visit func(id int64, piece string) error) error {
	return jsonfile.Members(object, func(piece string, value jsontext.Value) error {
		var id int64
		if err := jsonfile.Decode(value, &id); err != nil {
			return fmt.Errorf("the id of %.80q is not an integer", piece)
		}
		return visit(id, piece)
	})
}

func (t *table) readVocabJSON(ctx context.Context, file blob.Blob) error {
	pieces, err := jsonfile.Read(ctx, file)
	if err != nil {
		return err
	}
	var decoder decoderStep
	if t.files[mergesFile] != nil {
		decoder.Type = "ByteLevel"
	}
	return t.addPieces(pieces, decoder)
}

func (t *table) readAddedTokens(ctx context.Context, file blob.Blob) error {
	document, err := jsonfile.Read(ctx, file)
	if err != nil {
		return err
	}
	return eachID(document, func(id int64, text string) error {
		if id >= 0 && id < int64(len(t.tokens)) && t.tokens[id] == Control.Token(text, nil) {
			return nil // This file does not say which tokens are special.
		}
		return t.set(id, UserDefined.Token(text, nil))
	})
}

func (t *table) readTokenizerConfig(ctx context.Context, file blob.Blob) error {
	var document struct {
		Added map[int64]addedToken `json:"added_tokens_decoder"`
	}
	err := jsonfile.Load(ctx, file, &document)
	for id, added := range document.Added {
		err = cmp.Or(err, t.set(id, added.token()))
	}
	return err
}

// tekkenSpecials is what mistral-common supplies when a file lists no special tokens.
var tekkenSpecials = strings.Fields(`<unk> <s> </s> [INST] [/INST] [AVAILABLE_TOOLS] [/AVAILABLE_TOOLS] [TOOL_RESULTS]
	[/TOOL_RESULTS] [TOOL_CALLS] [IMG] <pad> [IMG_BREAK] [IMG_END] [PREFIX] [MIDDLE] [SUFFIX] [SYSTEM_PROMPT]
	[/SYSTEM_PROMPT] [TOOL_CONTENT]`)

func (t *table) readTekken(ctx context.Context, file blob.Blob) error {
	type ranked struct {
		Rank  int64  `json:"rank"`
		Bytes []byte `json:"token_bytes"`
		Text  string `json:"token_str"`
	}
	var document struct {
		Config struct {
			Size     int64 `json:"default_vocab_size"`
			Specials int64 `json:"default_num_special_tokens"`
		} `json:"config"`
		Vocab    []ranked `json:"vocab"`
		Specials []ranked `json:"special_tokens"`
	}
	err := jsonfile.Load(ctx, file, &document)
	size, specials := document.Config.Size, document.Config.Specials
	if err == nil && (specials < 0 || size <= specials || size > maxTokens) {
		err = fmt.Errorf("its config gives %d tokens, of which %d are special", size, specials)
	}
	for id := int64(0); id < specials && err == nil; id++ {
		text := fmt.Sprintf("<SPECIAL_%d>", id)
		if document.Specials == nil && id < int64(len(tekkenSpecials)) {
			text = tekkenSpecials[id]
		}
		err = t.set(id, Control.Token(text, nil))
	}
	for _, r := range document.Specials {
		if r.Rank < specials {
			err = cmp.Or(err, t.set(r.Rank, Control.Token(r.Text, nil)))
		}
	}
	for _, r := range document.Vocab {
		if r.Rank >= 0 && r.Rank < size-specials {
			err = cmp.Or(err, t.set(r.Rank+specials, Normal.Token(string(r.Bytes), Verbatim)))
		}
	}
	return err
}
