package gguf

import (
	"context"
	"errors"
	"slices"

	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/internal/vocab"
)

// vocabulary returns the reader of the tokens, or nil if there are none.
func vocabulary(m *formats.Metadata) func(context.Context) ([]formats.Token, error) {
	model, _ := formats.Value[string](m, "tokenizer.ggml.model")
	if model == "" || model == "none" || model == "no_vocab" || !m.Has("tokenizer.ggml.tokens") {
		return nil
	}
	return func(context.Context) ([]formats.Token, error) {
		pieces, ok := formats.List[string](m, "tokenizer.ggml.tokens")
		if !ok {
			return nil, errors.New("tokenizer.ggml.tokens is not an array of strings")
		}
		types, _ := formats.List[int64](m, "tokenizer.ggml.token_type")
		pre, _ := formats.Value[string](m, "tokenizer.ggml.pre")
		rule, tokens := normalRule(model, pre), make([]formats.Token, len(pieces))
		for id, piece := range pieces {
			kind := vocab.Normal
			if id < len(types) {
				kind = vocab.Kind(types[id])
			}
			tokens[id] = kind.Token(piece, rule)
		}
		return tokens, nil
	}
}

// normalRule is how llama.cpp decodes a normal token. An unknown tokenizer shows its stored text.
func normalRule(model, pre string) vocab.Rule {
	switch model {
	case "llama", "t5", "gemma4", "bert":
		return vocab.Spaces
	case "rwkv":
		return vocab.Escapes
	case "gpt2", "whitespace", "hybriddna":
		if slices.Contains([]string{"sarvam-moe", "gemma4", "granite-embed-multi-311m", "mmbert", "domyn-small"}, pre) {
			return vocab.Spaces
		}
		if model == "hybriddna" {
			return vocab.Nucleotides
		}
		if pre != "soprano" {
			return vocab.ByteLevel
		}
	}
	return vocab.Verbatim
}
