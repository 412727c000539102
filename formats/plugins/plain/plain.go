// Package plain serves the safetensors tensors that no scheme has claimed, as the numbers
// that they are. First it withholds those that show any sign of being codes instead.
package plain

import (
	"context"
	"strings"

	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/formats/quant"
)

func init() { formats.RegisterFallback(quant.Format, claim) }

func claim(ctx context.Context, c *formats.Checkpoint) ([]formats.Tensor, error) {
	r, err := quant.Load(ctx, c)
	if err != nil {
		return nil, err
	}
	signs := newSigns(r)
	var tensors []formats.Tensor
	withheld := map[string]int{} // from a module to its place in tensors
	for _, s := range c.Stored {
		module, leaf := split(s.Name)
		reason, wholeModule := signs.modules[module]
		switch {
		case leaf == comfyScaledMarker:
			s.Discard()
		case wholeModule && leaf != "bias" && !quant.IsActivationScale(s.Name):
			at, started := withheld[module]
			if !started {
				at, withheld[module] = len(tensors), len(tensors)
				tensors = append(tensors, formats.Tensor{Name: strings.TrimPrefix(module+".weight", "."), Withheld: reason})
			}
			addPart(&tensors[at], s)
		case s.Claimed():
			if signs.unreadRelease != "" {
				tensors = append(tensors, s.Tensor().Withhold("%s", signs.unreadRelease))
			}
		case signs.lone(s) != "":
			tensors = append(tensors, s.Tensor().Withhold("%s", signs.lone(s)))
		default:
			t := s.Tensor()
			if t.Decoder, t.Plain = quant.Numbers(s), s.Data; t.Decoder != nil {
				tensors = append(tensors, t)
			}
		}
	}
	return tensors, nil
}

// addPart keeps the largest part first, as that is the one with the codes.
func addPart(t *formats.Tensor, s *formats.Stored) {
	t.Parts = append(t.Parts, s)
	if last := len(t.Parts) - 1; last == 0 || s.Data.Size() > t.Parts[0].Data.Size() {
		t.Parts[0], t.Parts[last], t.Type, t.Shape = s, t.Parts[0], s.Type, s.Shape
	}
}

// split cuts a name after its module. What hangs below a weight, as in weight.absmax, stays in the leaf.
func split(name string) (module, leaf string) {
	at := strings.LastIndex(name, ".weight.")
	if at < 0 {
		at = strings.LastIndexByte(name, '.')
	}
	return name[:max(at, 0)], name[at+1:]
}
