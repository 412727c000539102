// Package jsonfile reads the JSON that comes with models, as Python and editors really write it.
package jsonfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/formats"
)

// MaxBytes is the size limit of a side file.
const MaxBytes = 1 << 30

// Repeated keys are judged by Members, and a stray byte in a string harms no weight.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// Python writes these words, which JSON lacks. Strings are matched so that they are passed over.
var (
	nonFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|Infinity|NaN`)
	standIns  = map[string][]byte{"Infinity": []byte("1e999"), "NaN": []byte("null")}
)

// WithoutBOM returns a file's text in plain UTF-8.
func WithoutBOM(ctx context.Context, file blob.Blob) (blob.Bytes, error) {
	raw, err := blob.ReadAll(ctx, file, MaxBytes)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), raw)
	return text, err
}

// Read returns the object in a file, as valid JSON in UTF-8.
func Read(ctx context.Context, file blob.Blob) (jsontext.Value, error) {
	text, err := WithoutBOM(ctx, file)
	data := []byte(text)
	if err != nil {
		return nil, err
	}
	if jsontext.Value(data).Kind() != '{' {
		return nil, fmt.Errorf("invalid JSON: %w", formats.Impostor(data[:min(len(data), formats.HeadBytes)], "JSON object"))
	}
	if jsontext.Value(data).IsValid(lenient) {
		return data, nil
	}
	data = nonFinite.ReplaceAllFunc(data, func(word []byte) []byte {
		if word[0] == '"' {
			return word
		}
		return standIns[string(word)]
	})
	if err := Decode(data, new(jsontext.Value)); err != nil {
		return nil, fmt.Errorf("%w; mend it, or %s", err, formats.Redownload)
	}
	return data, nil
}

// Load is Read followed by Decode.
func Load(ctx context.Context, file blob.Blob, into any) error {
	data, err := Read(ctx, file)
	if err != nil {
		return err
	}
	return Decode(data, into)
}

// Decode unmarshals data, with an error that names the line.
func Decode(data []byte, into any) error { return explain(data, json.Unmarshal(data, into, lenient)) }

func explain(data []byte, err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		line := 1 + bytes.Count(data[:min(syntax.ByteOffset, int64(len(data)))], []byte("\n"))
		return fmt.Errorf("invalid JSON on line %d, at byte %d: %w", line, syntax.ByteOffset, syntax.Err)
	}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Errorf("invalid JSON: %.200q has an unexpected value %.40s", semantic.JSONPointer, semantic.JSONValue)
	}
	return err
}

// Members calls visit for each key of an object, in order. A repeated key
// is passed over if its value is the same, and refused if not.
func Members(object []byte, visit func(key string, value jsontext.Value) error) error {
	decoder, seen := jsontext.NewDecoder(bytes.NewBuffer(object), lenient), map[string]jsontext.Value{}
	if open, err := decoder.ReadToken(); err != nil || open.Kind() != '{' {
		return errors.New("invalid JSON: an object was expected")
	}
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return explain(object, err)
		}
		if token.Kind() == '}' {
			break
		}
		key := token.String()
		value, err := decoder.ReadValue()
		if err != nil {
			return explain(object, err)
		}
		end := int(decoder.InputOffset())
		value = object[end-len(value) : end] // What the decoder returns is only lent.
		if first, repeated := seen[key]; !repeated {
			seen[key], err = value, visit(key, value)
		} else if !equal(first, value) {
			err = fmt.Errorf("key %.200q is given twice, with different values", key)
		}
		if err != nil {
			return err
		}
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return errors.New("invalid JSON: something follows the object")
	}
	return nil
}

func equal(a, b jsontext.Value) bool {
	var x, y any
	return bytes.Equal(a, b) || Decode(a, &x) == nil && Decode(b, &y) == nil && reflect.DeepEqual(x, y)
}

// An Object is JSON whose values are parsed on demand. A value of another
// type than the one asked for counts as absent.
type Object map[string]jsontext.Value

// Parse returns the object in data, or nil.
func Parse(data []byte) (object Object) {
	if Decode(data, &object) != nil {
		return nil
	}
	return object
}

// Get returns the value of key, or zero.
func Get[T any](o Object, key string) (value T) {
	if o[key] == nil || json.Unmarshal(o[key], &value, lenient) != nil {
		var zero T
		return zero
	}
	return value
}

// Marshal writes indented JSON with sorted map keys.
func Marshal(value any) (blob.Blob, error) {
	data, err := json.Marshal(value, lenient, json.Deterministic(true), jsontext.WithIndent("  "))
	return blob.Bytes(append(data, '\n')), err
}

// DecodeUnique is Decode for an object that must not give one key two values.
func DecodeUnique(object []byte, into any) error {
	if json.Unmarshal(object, into) == nil { // The strict parser has found no repeated key.
		return nil
	}
	if err := CheckUnique(object); err != nil {
		return err
	}
	return Decode(object, into)
}

// CheckUnique refuses one key with two values, as deep as settings go.
func CheckUnique(object []byte) error {
	const deepest = 8
	var check func(object []byte, depth int) error
	check = func(object []byte, depth int) error {
		return Members(object, func(_ string, value jsontext.Value) error {
			if value.Kind() != '{' || depth == deepest {
				return nil
			}
			return check(value, depth+1)
		})
	}
	return check(object, 1)
}
