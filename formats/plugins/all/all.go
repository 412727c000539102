// Package all registers every plugin that ships with ggufs.
package all

import (
	_ "github.com/ggufs/ggufs/formats/plugins/awq"
	_ "github.com/ggufs/ggufs/formats/plugins/bnb"
	_ "github.com/ggufs/ggufs/formats/plugins/fp8"
	_ "github.com/ggufs/ggufs/formats/plugins/ggml"
	_ "github.com/ggufs/ggufs/formats/plugins/gguf"
	_ "github.com/ggufs/ggufs/formats/plugins/gptq"
	_ "github.com/ggufs/ggufs/formats/plugins/hf"
	_ "github.com/ggufs/ggufs/formats/plugins/mlx"
	_ "github.com/ggufs/ggufs/formats/plugins/mxfp4"
	_ "github.com/ggufs/ggufs/formats/plugins/nvfp4"
	_ "github.com/ggufs/ggufs/formats/plugins/packed"
	_ "github.com/ggufs/ggufs/formats/plugins/plain"
	_ "github.com/ggufs/ggufs/formats/plugins/safetensors"
)
