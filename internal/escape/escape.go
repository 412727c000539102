// Package escape keeps text from a model harmless in tables, terminals and paths.
package escape

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode/utf8"
)

// next returns the length of the first character of s, and whether it is a
// control character, a line separator or not UTF-8.
func next(s string) (size int, unsafe bool) {
	r, size := utf8.DecodeRuneInString(s)
	return size, r < 0x20 || 0x7f <= r && r <= 0x9f || r == 0x2028 || r == 0x2029 || r == utf8.RuneError && size == 1
}

// Append adds s to dst as one reversible line of valid UTF-8.
func Append(dst []byte, s string) []byte {
	for s != "" {
		size, unsafe := next(s)
		switch short := strings.IndexByte("\\\n\r\t", s[0]); {
		case short >= 0:
			dst = append(dst, '\\', `\nrt`[short])
		case unsafe:
			for _, b := range []byte(s[:size]) {
				dst = fmt.Appendf(dst, `\x%02x`, b)
			}
		default:
			dst = append(dst, s[:size]...)
		}
		s = s[size:]
	}
	return dst
}

// Text is Append for a string.
func Text(s string) string { return string(Append(nil, s)) }

// Message is Text for a line that may hold escaped names already: backslashes stay single.
func Message(s string) string { return strings.ReplaceAll(Text(s), `\\`, `\`) }

// JSON rewrites the characters that JSON allows in a string but a terminal may obey.
func JSON(text []byte) []byte {
	out := make([]byte, 0, len(text))
	for s := string(text); s != ""; {
		size, unsafe := next(s)
		if r, _ := utf8.DecodeRuneInString(s); unsafe && r > ' ' {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = append(out, s[:size]...)
		}
		s = s[size:]
	}
	return out
}

// longestFile leaves room for a suffix such as ".npy" within the usual 255 bytes.
const longestFile = 251

// File turns a tensor's name into a file name. Different names give different results.
func File(name string) string {
	switch name {
	case "":
		return "%"
	case ".", "..":
		return strings.Repeat("%2E", len(name))
	}
	const hashBytes = 8
	var room [longestFile + 16]byte
	file, cut := room[:0], 0
	for s := name; s != ""; {
		size, unsafe := next(s)
		if unsafe || s[0] == '/' || s[0] == '%' {
			for _, b := range []byte(s[:size]) {
				file = append(file, '%', "0123456789ABCDEF"[b>>4], "0123456789ABCDEF"[b&15])
			}
		} else {
			file = append(file, s[:size]...)
		}
		switch s = s[size:]; {
		case len(file) <= longestFile-len("%~")-2*hashBytes:
			cut = len(file)
		case len(file) > longestFile:
			hash := sha256.Sum256([]byte(name))
			return fmt.Sprintf("%s%%~%x", string(file[:cut]), hash[:hashBytes])
		}
	}
	if len(file) == len(name) {
		return name
	}
	return string(file)
}
