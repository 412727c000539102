package hf

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/formats/decode"
	"github.com/ggufs/ggufs/internal/jsonfile"
)

// A conversion undoes llama.cpp's. After an error it goes on harmlessly, and err keeps the first.
type conversion struct {
	*architecture
	model   *formats.Model
	config  object
	tensors []*formats.Tensor
	used    map[*formats.Tensor]bool
	// rope finishes the config from tensors, when it is first read.
	rope func(context.Context) (object, error)
	err  error

	layers, heads, kvHeads, headSize, experts int64
}

func (c *conversion) fail(format string, args ...any) {
	c.err = cmp.Or(c.err, fmt.Errorf(format, args...))
}

func fromGGUF(ctx context.Context, m *formats.Model) (*release, error) {
	c, err := convert(m)
	if err != nil {
		return nil, err
	}
	r := &release{stem: "model", tensors: c.tensors}
	if m.Original != nil {
		original, side, err := readRelease(ctx, m.Original)
		if err == nil {
			original, err = c.adopt(original)
		}
		r.side, r.config = side, func(context.Context) (jsonfile.Object, error) { return original, nil }
		return r, err
	}
	if c.configureRope(); c.err != nil {
		return nil, fmt.Errorf("%w; give the original release with --hf-from", c.err)
	}
	r.side, r.notes = tokenizerFiles(c)
	r.config = func(ctx context.Context) (_ jsonfile.Object, err error) {
		if c.rope != nil {
			if c.config["rope_scaling"], err = c.rope(ctx); err != nil {
				return nil, err
			}
		}
		return jsonfile.Parse(encode(c.config)), nil
	}
	return r, nil
}

func convert(m *formats.Model) (*conversion, error) {
	name, _ := formats.Value[string](&m.Metadata, "general.architecture")
	experts, _ := formats.Value[int64](&m.Metadata, name+".expert_count")
	at := slices.IndexFunc(architectures, func(a *architecture) bool { return a.gguf == name && a.hasExperts() == (experts > 0) })
	if at < 0 {
		return nil, fmt.Errorf("ggufs has no rules for architecture %.40q", name)
	}
	if len(m.Tensors) == 0 {
		return nil, errors.New("the file has no tensors")
	}
	c := &conversion{architecture: architectures[at], model: m, used: map[*formats.Tensor]bool{}, experts: experts}
	if c.readConfig(); c.err == nil {
		c.addTensors()
	}
	for _, t := range m.Tensors {
		if !c.used[t] && !slices.Contains(ropeTensors, t.Name) && !strings.HasSuffix(t.Name, ".input_scale") {
			c.fail("the rules for %s do not cover tensor %.200q", c.modelType, t.Name)
		}
	}
	return c, c.err
}

func (c *conversion) addTensors() {
	for _, name := range slices.Sorted(maps.Keys(outerNames)) {
		if name != "output" || c.model.Tensor("output.weight") != nil {
			c.add(name+".weight", outerNames[name]+".weight")
		}
	}
	biased := slices.Clone(c.biases[""])
	for key, group := range c.biases {
		if present := c.model.Tensor("blk.0."+group[0]+".bias") != nil; key != "" {
			if c.config[key] = present; present {
				biased = append(biased, group...)
			}
		}
	}
	parts := slices.Sorted(maps.Keys(c.layer))
	for layer := int64(0); layer < c.layers && c.err == nil; layer++ {
		for _, part := range parts {
			from, to := fmt.Sprintf("blk.%d.%s", layer, part), fmt.Sprintf("model.layers.%d.%s", layer, c.layer[part])
			if strings.Contains(to, "%d") {
				c.addExperts(from, to+".weight")
				continue
			}
			c.add(from+".weight", to+".weight")
			if slices.Contains(biased, part) {
				c.add(from+".bias", to+".bias")
			}
		}
	}
}

// take returns a copy of a tensor that the architecture needs.
func (c *conversion) take(name string) *formats.Tensor {
	t := c.model.Tensor(name)
	if t == nil {
		c.fail("%s needs a tensor %q, which the file lacks", c.modelType, name)
		return nil
	}
	c.used[t] = true
	return new(*t)
}

// derive replaces the values of a copy with a function of them.
func derive(t *formats.Tensor, change func(stored formats.Decoder) formats.Decoder) {
	if t.Plain = nil; t.Decoder != nil {
		t.Decoder = change(t.Decoder)
	}
}

func (c *conversion) add(from, to string) {
	t := c.take(from)
	if t == nil {
		return
	}
	switch t.Name = to; {
	case c.interleaved && strings.Contains(from, ".attn_q."):
		c.deinterleave(t, c.heads)
	case c.interleaved && strings.Contains(from, ".attn_k."):
		c.deinterleave(t, c.kvHeads)
	case c.shiftedNorms && strings.HasSuffix(from, "norm.weight"):
		derive(t, func(d formats.Decoder) formats.Decoder { return decode.Subtract(d, decode.Uniform(decode.Constant(1))) })
	}
	c.tensors = append(c.tensors, t)
}

// deinterleave puts the even rows of each head before its odd ones.
func (c *conversion) deinterleave(t *formats.Tensor, heads int64) {
	if t.Shape.Elements() == 0 || len(t.Shape) == 0 || t.Shape[0]%heads != 0 || t.Shape[0]/heads%2 != 0 {
		c.fail("%s of shape [%s] is not %d heads of an even number of rows", t.Name, t.Shape, heads)
		return
	}
	size, columns := t.Shape[0]/heads, t.Shape.Elements()/t.Shape[0]
	derive(t, func(d formats.Decoder) formats.Decoder {
		return decode.Rows(columns, func(row int64) (formats.Decoder, int64) {
			j := row % size
			return d, (row - j + j%(size/2)*2 + j/(size/2)) * columns
		})
	})
}

func (c *conversion) addExperts(from, to string) {
	// Mixtral files from before experts were stacked have a tensor for each.
	if separate := strings.TrimSuffix(from, "_exps"); c.model.Tensor(separate+".0.weight") != nil {
		for e := int64(0); e < c.experts && c.err == nil; e++ {
			c.add(fmt.Sprintf("%s.%d.weight", separate, e), fmt.Sprintf(to, e))
		}
		return
	}
	stack := c.take(from + ".weight")
	if stack == nil {
		return
	}
	if len(stack.Shape) != 3 || stack.Shape[0] != c.experts || int64(len(c.tensors))+c.experts > formats.MaxTensors {
		c.fail("%s of shape [%s] is not a stack of %d experts", stack.Name, stack.Shape, c.experts)
		return
	}
	for e := range c.experts {
		t := new(*stack)
		t.Name, t.Shape = fmt.Sprintf(to, e), stack.Shape[1:]
		derive(t, func(d formats.Decoder) formats.Decoder { return decode.Slice(d, e*t.Shape.Elements()) })
		c.tensors = append(c.tensors, t)
	}
}
