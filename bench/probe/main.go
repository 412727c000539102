// Command probe times the Go side for bench/run. It takes one request a line, so
// that the harness can interleave it with the peers, and answers in seconds:
//
//	kernel SOURCE NAME VIEW   decode a tile of a ggml type into L2, 512 times
//	api SOURCE PATH           read a file through io/fs, 1 MiB at a time
package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"time"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/formats"
	_ "github.com/ggufs/ggufs/formats/plugins/all"
	"github.com/ggufs/ggufs/formats/plugins/ggml"
	"github.com/ggufs/ggufs/fs"
	"github.com/ggufs/ggufs/internal/kernel"
)

func main() {
	for requests := bufio.NewScanner(os.Stdin); requests.Scan(); {
		took, err := answer(context.Background(), strings.Split(requests.Text(), "\t"))
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(took.Seconds())
	}
}

func answer(ctx context.Context, request []string) (time.Duration, error) {
	model, err := formats.Open(ctx, request[1], formats.Options{})
	if err != nil {
		return 0, err
	}
	defer model.Close()
	if request[0] == "kernel" {
		return timeKernel(ctx, model.Find(request[2]), request[3])
	}
	return timeFS(ctx, model, request[2])
}

func timeKernel(ctx context.Context, s *formats.Stored, view string) (time.Duration, error) {
	src, err := blob.ReadAll(ctx, s.Data, 1<<20)
	layout, values, narrowed := ggml.Layout(s.Type), make([]float32, s.Shape.Elements()), make([]byte, 2*s.Shape.Elements())
	narrow := map[string]func([]byte, []float32){"f16": kernel.ToF16, "bf16": kernel.ToBF16}[view]
	start := time.Now()
	for range 512 {
		if layout.Decode(values, src); narrow != nil {
			narrow(narrowed, values)
		}
	}
	return time.Since(start), err
}

func timeFS(ctx context.Context, model *formats.Model, path string) (time.Duration, error) {
	buffer := make([]byte, 1<<20)
	start := time.Now()
	tree, err := fs.New(ctx, model, fs.OptionalViews()...)
	if err != nil {
		return 0, err
	}
	file, err := tree.FS(ctx).Open(path)
	for err == nil {
		_, err = file.Read(buffer)
	}
	if err == io.EOF { //nolint:errorlint // Read returns it bare.
		err = nil
	}
	return time.Since(start), err
}
