package hf

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/internal/jsonfile"
	"github.com/ggufs/ggufs/internal/vocab"
)

const tokenizerKeys = "tokenizer.ggml."

// A tokenizer is a GGUF's, on its way back to a BPE model of the tokenizers library.
type tokenizer struct {
	*conversion
	// pre is nil for SentencePiece.
	pre    *preTokenizer
	pieces []string
	kinds  []vocab.Kind
	ids    map[string]int
}

// tokenizerFiles leaves the tokenizer out if its pipeline is unknown: a guess gives plausible, wrong ids.
func tokenizerFiles(c *conversion) (files map[string]content, notes []string) {
	metadata := &c.model.Metadata
	model, _ := formats.Value[string](metadata, tokenizerKeys+"model")
	pre, _ := formats.Value[string](metadata, tokenizerKeys+"pre")
	at := slices.IndexFunc(preTokenizers, func(p preTokenizer) bool { return slices.Contains(strings.Fields(p.names), pre) })
	load := blob.Once(func(context.Context) (*tokenizer, error) {
		t := &tokenizer{conversion: c}
		if model == "gpt2" && at >= 0 {
			t.pre = &preTokenizers[at]
		}
		return t, t.load()
	})
	files = map[string]content{}
	add := func(name string, build func(*tokenizer) object) {
		files[name] = blob.Once(func(ctx context.Context) (blob.Blob, error) {
			t, err := load(ctx)
			if err != nil {
				return nil, err
			}
			return jsonfile.Marshal(build(t))
		})
	}
	const wayOut = "; give the original release with --hf-from"
	if c.model.Vocabulary == nil {
		return files, []string{"there is no tokenizer, as the file has none" + wayOut}
	}
	add("generation_config.json", (*tokenizer).generationConfig)
	switch {
	case model == "gpt2" && at < 0:
		return files, []string{fmt.Sprintf("tokenizer.json is left out, as pre-tokenizer %.40q is not known%s", pre, wayOut)}
	case model == "gpt2" && !metadata.Has(tokenizerKeys+"merges"):
		return files, []string{"tokenizer.json is left out, as the file has no merges" + wayOut}
	case model != "gpt2" && model != "llama":
		return files, []string{fmt.Sprintf("tokenizer.json is left out, as ggufs cannot rebuild a %.40q tokenizer%s", model, wayOut)}
	}
	add("tokenizer.json", (*tokenizer).pipeline)
	add("tokenizer_config.json", (*tokenizer).settings)
	return files, nil
}

func (t *tokenizer) load() error {
	var ok bool
	if t.pieces, ok = formats.List[string](&t.model.Metadata, tokenizerKeys+"tokens"); !ok || len(t.pieces) == 0 {
		return errors.New("tokenizer.ggml.tokens is not an array of strings")
	}
	types, _ := formats.List[int64](&t.model.Metadata, tokenizerKeys+"token_type")
	t.kinds, t.ids = slices.Repeat([]vocab.Kind{vocab.Normal}, len(t.pieces)), make(map[string]int, len(t.pieces))
	for id := range t.pieces {
		if id < len(types) {
			t.kinds[id] = vocab.Kind(types[id])
		}
		if t.lostItsMarks(id) {
			t.pieces[id] = strings.ReplaceAll(t.pieces[id], " ", vocab.SpaceMark)
		}
		t.ids[t.pieces[id]] = id
	}
	return nil
}

// lostItsMarks is true of Gemma's user-defined tokens, in which the converter puts real spaces.
func (t *tokenizer) lostItsMarks(id int) bool {
	return t.shiftedNorms && t.pre == nil && t.kinds[id] == vocab.UserDefined
}

func (t *tokenizer) flag(name string, fallback bool) bool {
	if value, ok := formats.Value[bool](&t.model.Metadata, tokenizerKeys+name); ok {
		return value
	}
	return fallback
}

func (t *tokenizer) special(kind string) (id int64, ok bool) {
	id, ok = formats.Value[int64](&t.model.Metadata, tokenizerKeys+kind+"_token_id")
	return id, ok && id >= 0 && id < int64(len(t.pieces))
}

// pipeline is tokenizer.json.
func (t *tokenizer) pipeline() object {
	model := object{"type": "BPE", "vocab": t.ids, "unk_token": nil, "byte_fallback": t.pre == nil, "fuse_unk": t.pre == nil}
	document := object{"version": "1.0", "model": model, "added_tokens": t.added(), "post_processor": t.template()}
	if t.pre != nil {
		model["merges"], model["ignore_merges"] = t.storedMerges(), t.pre.llama3
		document["pre_tokenizer"], document["decoder"] = object{"type": "Sequence", "pretokenizers": t.pre.steps}, byteLevel(true)
		if t.pre.nfc {
			document["normalizer"] = object{"type": "NFC"}
		}
		return document
	}
	model["merges"], model["unk_token"] = t.rebuiltMerges(), t.pieces[0]
	if id, ok := t.special("unknown"); ok {
		model["unk_token"] = t.pieces[id]
	}
	replace := func(old, with string) object {
		return object{"type": "Replace", "pattern": object{"String": old}, "content": with}
	}
	normalizers := []object{replace(" ", vocab.SpaceMark)}
	decoders := []object{replace(vocab.SpaceMark, " "), {"type": "ByteFallback"}, {"type": "Fuse"}}
	if t.flag("add_space_prefix", true) {
		normalizers = slices.Insert(normalizers, 0, object{"type": "Prepend", "prepend": vocab.SpaceMark})
		decoders = append(decoders, object{"type": "Strip", "content": " ", "start": 1, "stop": 0})
	}
	document["normalizer"], document["decoder"] = object{"type": "Sequence", "normalizers": normalizers}, object{"type": "Sequence", "decoders": decoders}
	return document
}

func (t *tokenizer) added() []object {
	added := []object{}
	for id, kind := range t.kinds {
		piece := t.pieces[id]
		if (kind == vocab.Unknown || kind == vocab.Control || kind == vocab.UserDefined) && t.ids[piece] == id && piece != "" {
			added = append(added, object{
				"id": id, "content": piece, "special": kind != vocab.UserDefined, "single_word": false, "lstrip": false, "rstrip": false,
				"normalized": t.lostItsMarks(id) && strings.Contains(piece, vocab.SpaceMark),
			})
		}
	}
	return added
}

// template adds BOS and EOS, where the model wants them.
func (t *tokenizer) template() object {
	specials := object{}
	around := func(kind string, wanted bool, typeID int) []object {
		id, ok := t.special(kind)
		if !ok || !t.flag("add_"+kind+"_token", wanted) {
			return nil
		}
		piece := t.pieces[id]
		specials[piece] = object{"id": piece, "ids": []int64{id}, "tokens": []string{piece}}
		return []object{{"SpecialToken": object{"id": piece, "type_id": typeID}}}
	}
	sequence := func(name string, typeID int) []object {
		text := []object{{"Sequence": object{"id": name, "type_id": typeID}}}
		return slices.Concat(around("bos", t.pre == nil || t.pre.llama3, typeID), text, around("eos", false, typeID))
	}
	return object{
		"type": "TemplateProcessing", "single": sequence("A", 0),
		"pair": append(sequence("A", 0), sequence("B", 1)...), "special_tokens": specials,
	}
}

func (t *tokenizer) has(pieces ...string) bool {
	return !slices.ContainsFunc(pieces, func(piece string) bool { _, ok := t.ids[piece]; return !ok })
}

func (t *tokenizer) storedMerges() (merges [][2]string) {
	stored, _ := formats.List[string](&t.model.Metadata, tokenizerKeys+"merges")
	for _, merge := range stored {
		if left, right, ok := strings.Cut(merge, " "); ok && t.has(left, right, left+right) {
			merges = append(merges, [2]string{left, right})
		}
	}
	return merges
}

// rebuiltMerges has every way to cut a normal token in two tokens, best score first.
func (t *tokenizer) rebuiltMerges() (merges [][2]string) {
	const longestPiece = 1 << 10 // The work grows with the square of the length.
	scores, _ := formats.List[float32](&t.model.Metadata, tokenizerKeys+"scores")
	scores = append(scores, make([]float32, max(len(t.pieces)-len(scores), 0))...)
	type cut struct{ whole, left, at int }
	var cuts []cut
	for id, piece := range t.pieces {
		if t.kinds[id] != vocab.Normal || len(piece) > longestPiece {
			continue
		}
		for at := range piece {
			if at > 0 && t.has(piece[:at], piece[at:]) {
				cuts = append(cuts, cut{id, t.ids[piece[:at]], at})
			}
		}
	}
	slices.SortFunc(cuts, func(a, b cut) int {
		return cmp.Or(cmp.Compare(scores[b.whole], scores[a.whole]), a.whole-b.whole, a.left-b.left)
	})
	for _, c := range cuts {
		merges = append(merges, [2]string{t.pieces[c.whole][:c.at], t.pieces[c.whole][c.at:]})
	}
	return merges
}

// settings is tokenizer_config.json. The generic class keeps a model's own from rewriting the pipeline.
func (t *tokenizer) settings() object {
	settings := object{
		"tokenizer_class": "PreTrainedTokenizerFast", "model_input_names": []string{"input_ids", "attention_mask"},
		"model_max_length": t.config["max_position_embeddings"], "clean_up_tokenization_spaces": false,
	}
	for name, kind := range map[string]string{"bos": "bos", "eos": "eos", "unk": "unknown", "pad": "padding"} {
		if id, ok := t.special(kind); ok {
			settings[name+"_token"] = t.pieces[id]
		}
	}
	if template, ok := formats.Value[string](&t.model.Metadata, "tokenizer.chat_template"); ok {
		settings["chat_template"] = template
	}
	return settings
}

// stopTexts are the tokens that llama.cpp ends a reply on, whatever the file says.
var stopTexts = strings.Fields("<|eot_id|> <|eom_id|> <|im_end|> <|end|> <end_of_turn> <|endoftext|> <|end_of_text|> <EOT>")

func (t *tokenizer) generationConfig() object {
	var stops []int64
	for _, kind := range []string{"eos", "eot", "eom"} {
		if id, ok := t.tokenID(kind); ok && !slices.Contains(stops, id) {
			stops = append(stops, id)
		}
	}
	for _, text := range stopTexts {
		if id, ok := t.ids[text]; ok && !slices.Contains(stops, int64(id)) {
			stops = append(stops, int64(id))
		}
	}
	config := object{"bos_token_id": t.config["bos_token_id"], "pad_token_id": t.config["pad_token_id"]}
	if len(stops) > 0 {
		config["eos_token_id"] = stops
	}
	return config
}
