// Package config reads the settings file.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/user"
	"path/filepath"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Config holds the settings that config.example.toml describes.
type Config struct {
	CacheSize  Size     `toml:"cache_size"`
	Views      []string `toml:"views"`
	AllowOther bool     `toml:"allow_other"`
	LogFile    string   `toml:"log_file"`
}

const keys = "cache_size, views, allow_other and log_file"

// A Size is a number of bytes, written like 256MiB. It is also a command-line flag.
type Size int64

// Set parses a size.
func (s *Size) Set(text string) error {
	// The parser would drop a comma, and read 1,5GiB as 15GiB.
	n, err := humanize.ParseBytes(strings.TrimSpace(text))
	if err != nil || n > math.MaxInt64 || strings.Contains(text, ",") {
		return fmt.Errorf("%q is not a size; write it like 256MiB or 1.5GiB", text)
	}
	*s = Size(n)
	return nil
}

// UnmarshalText parses a size in the settings file.
func (s *Size) UnmarshalText(text []byte) error { return s.Set(string(text)) }

func (s *Size) String() string { return strings.ReplaceAll(humanize.IBytes(uint64(*s)), " ", "") }

// Type names the value in help.
func (*Size) Type() string { return "size" }

// Load lays the file at path over c. With no path it reads the user's file, if there is one.
func (c *Config) Load(path string) error {
	optional := path == ""
	if optional {
		path = userFile("XDG_CONFIG_HOME", ".config", "config.toml")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		// After su or sudo, HOME may be another user's.
		if _, statErr := os.Stat(path); optional && statErr != nil {
			return nil
		}
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
	} else {
		err = c.parse(data)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if rest, ok := strings.CutPrefix(c.LogFile, "~/"); ok {
		c.LogFile = filepath.Join(home(), rest)
	} else if c.LogFile != "" && !filepath.IsAbs(c.LogFile) {
		c.LogFile = filepath.Join(filepath.Dir(path), c.LogFile)
	}
	return nil
}

func (c *Config) parse(data []byte) error {
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	if err != nil {
		return err
	}
	found, err := toml.Decode(string(text), c)
	if err != nil {
		return err
	}
	if unknown := found.Undecoded(); len(unknown) > 0 {
		return fmt.Errorf("unknown key %q; the keys are %s", unknown[0].String(), keys)
	}
	return nil
}

// DefaultLog is where a background server reports faults unless log_file says otherwise.
func DefaultLog() string { return userFile("XDG_STATE_HOME", ".local/state", "ggufs.log") }

func userFile(variable, inHome, name string) string {
	base := os.Getenv(variable)
	if base == "" {
		base = filepath.Join(home(), inHome)
	}
	return filepath.Join(base, "ggufs", name)
}

// home also works for a mount from fstab, which has no HOME.
func home() string {
	if dir, err := os.UserHomeDir(); err == nil {
		return dir
	}
	if u, err := user.Current(); err == nil {
		return u.HomeDir
	}
	return "/"
}
