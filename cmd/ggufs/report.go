package main

import (
	"bufio"
	"bytes"
	"fmt"
	"math"
	"os"
	"path"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/internal/escape"
)

// A figure is a number that JSON gives as null, and a table as a dash, when it has no value.
type figure float64

func (f figure) known() bool { return !math.IsNaN(float64(f)) && !math.IsInf(float64(f), 0) }

func (f figure) MarshalJSON() ([]byte, error) {
	if !f.known() {
		return []byte("null"), nil
	}
	return strconv.AppendFloat(nil, float64(f), 'g', -1, 64), nil
}

func (f figure) String() string {
	if math.IsNaN(float64(f)) {
		return "-"
	}
	return fmt.Sprintf("%.4g", float64(f))
}

// tensorInfo starts each tensor's object in JSON.
type tensorInfo struct {
	Name     string        `json:"name"`
	Type     string        `json:"type"`
	Shape    formats.Shape `json:"shape"`
	Elements int64         `json:"elements"`
	Withheld string        `json:"withheld,omitempty"`
}

func describe(t *formats.Tensor) tensorInfo {
	return tensorInfo{t.Name, t.Type, t.Shape, t.Shape.Elements(), t.Withheld}
}

func printJSON(report any) error {
	text, err := json.Marshal(report, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	if err == nil {
		_, err = os.Stdout.Write(append(escape.JSON(text), '\n'))
	}
	return err
}

// A table is aligned text. On a terminal its header is bold and its alarming rows are red.
type table struct {
	rows   bytes.Buffer
	styles []string
}

const plainStyle, bold, red = "", "\x1b[1m", "\x1b[31m"

func (t *table) row(style string, cells ...any) {
	for _, cell := range cells {
		t.rows.WriteString(escape.Text(fmt.Sprint(cell)) + "\t")
	}
	t.rows.WriteByte('\n')
	t.styles = append(t.styles, style)
}

// line adds text whose names are escaped already.
func (t *table) line(style, text string) {
	t.rows.WriteString(escape.Message(text) + "\n")
	t.styles = append(t.styles, style)
}

// printTables puts an empty line between the tables that have rows.
func printTables(tables ...*table) error {
	for i, t := range tables {
		if i > 0 && len(t.styles) > 0 {
			fmt.Println()
		}
		if err := t.print(); err != nil {
			return err
		}
	}
	return nil
}

func redIf(alarming bool) string {
	if alarming {
		return red
	}
	return plainStyle
}

func (t *table) print() error {
	var aligned strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	_, _ = t.rows.WriteTo(columns)
	_ = columns.Flush()
	styled := isTerminal(os.Stdout) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	out, n := bufio.NewWriter(os.Stdout), 0
	for line := range strings.Lines(aligned.String()) {
		if line = strings.TrimRight(line, " \n"); styled && t.styles[n] != plainStyle {
			line = t.styles[n] + line + "\x1b[0m"
		}
		fmt.Fprintln(out, line)
		n++
	}
	return out.Flush()
}

// A glob picks tensors by name. Unlike in a path, its * matches a slash too.
type glob string

func globFrom(args []string, place int) (glob, error) {
	if place >= len(args) {
		return "*", nil
	}
	if _, err := path.Match(args[place], ""); err != nil {
		return "", usageError{fmt.Errorf("%q is not a valid GLOB", args[place])}
	}
	return glob(args[place]), nil
}

var slashless = strings.NewReplacer("/", "\x00", "[!", "[^")

func (g glob) matches(name string) bool {
	ok, _ := path.Match(slashless.Replace(string(g)), strings.ReplaceAll(name, "/", "\x00"))
	return ok || name == string(g)
}

func (g glob) noMatch(source string) error {
	if g == "*" {
		return nil
	}
	return fmt.Errorf("%s: no tensor matches %q; `ggufs ls SOURCE f32` lists them", source, string(g))
}
