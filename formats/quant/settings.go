package quant

import (
	"math"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/ggufs/ggufs/internal/jsonfile"
)

// Settings is a JSON object from a config.
type Settings map[string]jsontext.Value

// Object returns a nested object, or nil.
func (s Settings) Object(key string) Settings { return jsonfile.Get[Settings](jsonfile.Object(s), key) }

// Word returns the first of the keys that is a string, in lower case.
func (s Settings) Word(keys ...string) string {
	for _, key := range keys {
		if word := jsonfile.Get[string](jsonfile.Object(s), key); word != "" {
			return strings.ToLower(strings.TrimSpace(word))
		}
	}
	return ""
}

// Is reports whether a setting is the word, such as true, with or without quotes.
func (s Settings) Is(key, word string) bool {
	return strings.EqualFold(strings.Trim(string(s[key]), `"`), word)
}

// Integers reads a number or a list of them, as in 128, [128.0, "128"] or "128x128". An absent
// or null setting has none. It reports false for anything else.
func (s Settings) Integers(key string) (values []int64, valid bool) {
	if s.Is(key, "null") {
		return nil, true
	}
	for text := range strings.FieldsFuncSeq(string(s[key]), func(r rune) bool { return strings.ContainsRune("[]\",x \t\r\n", r) }) {
		n, err := strconv.ParseFloat(text, 64)
		if err != nil || n != math.Trunc(n) || math.Abs(n) > 1<<53 {
			return nil, false
		}
		values = append(values, int64(n))
	}
	return values, true
}

// Integer returns a setting that is one whole number, or else 0.
func (s Settings) Integer(key string) int64 {
	if values, _ := s.Integers(key); len(values) == 1 {
		return values[0]
	}
	return 0
}
