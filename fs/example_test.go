package fs_test

import (
	"context"
	"fmt"
	iofs "io/fs"
	"log"

	"github.com/ggufs/ggufs/formats"
	_ "github.com/ggufs/ggufs/formats/plugins/all"
	"github.com/ggufs/ggufs/fs"
)

func Example() {
	ctx := context.Background()
	model, err := formats.Open(ctx, "../examples/tiny.gguf", formats.Options{})
	if err != nil {
		log.Fatal(err)
	}

	// Values, with no files in between.
	norm, values := model.Tensor("output_norm.weight"), make([]float32, 3)
	if err := norm.Read(ctx, values, 0); err != nil {
		log.Fatal(err)
	}
	fmt.Println(norm.Shape, values)

	// The files of a mount, for anything that takes an io/fs.FS.
	tree, err := fs.New(ctx, model)
	if err != nil {
		log.Fatal(err)
	}
	names, _ := iofs.Glob(tree.FS(ctx), "hf/bf16/*")
	fmt.Println(names[:3])
	_ = model.Close()

	// Output:
	// 256 [1 1 1]
	// [hf/bf16/config.json hf/bf16/generation_config.json hf/bf16/model.safetensors]
}
