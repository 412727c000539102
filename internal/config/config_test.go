package config

import (
	"reflect"
	"strings"
	"testing"
)

func TestExampleHoldsTheDefaults(t *testing.T) {
	var c Config
	if err := c.Load("../../config.example.toml"); err != nil || !reflect.DeepEqual(c, Config{CacheSize: 256 << 20, Views: []string{}}) {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestSizesAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]Size{
		`cache_size = "1.5GiB"`: 3 << 29, `cache_size='64 mb'`: 64_000_000, "cache_size = 4096": 4096,
		"\ufeff# mine\r\ncache_size = \" 2KiB \"\r\n": 2048,
	} {
		var c Config
		if err := c.parse([]byte(text)); err != nil || c.CacheSize != want {
			t.Errorf("%q gave %d, %v", text, c.CacheSize, err)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, cause := range map[string]string{
		`cache-size = "1MiB"`: `unknown key "cache-size"`, "[mount]\nallow_other = true": `unknown key "mount"`,
		`cache_size = "1,5GiB"`: "not a size", "cache_size = -1": "not a size", "\ncache_size = 64MiB": "line 2",
	} {
		if err := new(Config).parse([]byte(text)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gave %v, want %q", text, err, cause)
		}
	}
}
