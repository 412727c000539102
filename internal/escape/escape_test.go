package escape

import (
	"net/url"
	"strconv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

var awkwardText = rapid.Custom(func(t *rapid.T) string {
	pieces := rapid.SampledFrom([]string{"a", "é", `\`, "x", "\n", "\x1b", "\x7f", "\u009b", "\u2028", "\xc3", "\xff", "%", "/", ".", "\ufffd"})
	return strings.Join(rapid.SliceOfN(pieces, 1, 25).Draw(t, "pieces"), "")
})

func isHarmless(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) })
}

func TestTextIsHarmlessAndReversible(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := awkwardText.Draw(t, "text")
		if back, _ := strconv.Unquote(`"` + Text(text) + `"`); back != text || !isHarmless(Text(text)) {
			t.Fatalf("it became %q", Text(text))
		}
	})
}

func TestFileIsHarmlessAndReversible(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := awkwardText.Draw(t, "name")
		file := File(name)
		if back, _ := url.PathUnescape(file); back != name || !isHarmless(file) || strings.Contains(file, "/") || file == "." || file == ".." {
			t.Fatalf("it became %q", file)
		}
	})
}
