// Package all registers every plugin that ships with ggufs.
package all

import (
	_ "github.com/ggufs/ggufs/formats/plugins/ggml"
	_ "github.com/ggufs/ggufs/formats/plugins/gguf"
)
