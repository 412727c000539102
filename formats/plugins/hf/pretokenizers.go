package hf

import "strings"

// A preTokenizer is how a byte-level tokenizer cuts text. A GGUF records only its name.
type preTokenizer struct {
	names string
	steps []object
	// llama3 tokenizers look whole words up before merging, and start with BOS.
	llama3 bool
	nfc    bool
}

// The patterns are written into JSON and never run here, so look-ahead is no trouble.
const (
	contraction = `(?i:'s|'t|'re|'ve|'m|'ll|'d)`
	lead        = `[^\r\n\p{L}\p{N}]?`
	upper       = `[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]`
	lower       = `[\p{Ll}\p{Lm}\p{Lo}\p{M}]`
	marks       = ` ?[^\s\p{L}\p{N}]+`
	blanks      = `\s*[\r\n]+|\s+(?!\S)|\s+`
	digit       = `\p{N}`
	threeDigits = `\p{N}{1,3}`
)

func split(alternatives ...string) object {
	return object{"type": "Split", "pattern": object{"Regex": strings.Join(alternatives, "|")}, "behavior": "Isolated", "invert": false}
}

func byteLevel(useRegex bool) object {
	return object{"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": useRegex}
}

func digits(individual bool) object { return object{"type": "Digits", "individual_digits": individual} }

func byLetters(number string) []object {
	return []object{split(contraction, lead+`\p{L}+`, number, marks+`[\r\n]*`, blanks), byteLevel(false)}
}

func byCase(ending, number string) []object {
	return []object{split(lead+upper+"*"+lower+"+"+ending, lead+upper+"+"+lower+"*"+ending, number, marks+`[\r\n/]*`, blanks), byteLevel(false)}
}

var preTokenizers = []preTokenizer{
	{names: "llama-bpe llama3 llama-v3", steps: byLetters(threeDigits), llama3: true},
	{names: "dbrx smaug-bpe", steps: byLetters(threeDigits)},
	{names: "qwen2 deepseek-r1-qwen", steps: byLetters(digit), nfc: true},
	{names: "tekken", steps: byCase("", digit), llama3: true},
	{names: "gpt-4o", steps: byCase(contraction+"?", threeDigits)},
	{names: "gpt-2 mpt phi-2 olmo", steps: []object{byteLevel(true)}},
	{names: "starcoder refact smollm command-r", steps: []object{digits(true), byteLevel(true)}},
	{names: "falcon", steps: []object{{"type": "Punctuation", "behavior": "Contiguous"}, byteLevel(true), digits(false), split(`[0-9][0-9][0-9]`)}},
	{names: "deepseek-coder", steps: []object{
		split(`[\r\n]`), split(`\s?\p{L}+`), split(`\s?\p{P}+`), split("[\u0800-\u9fa5\uac00-\ud7ff]+"), digits(true), byteLevel(false),
	}},
}
