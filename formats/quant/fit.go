package quant

import (
	"math/bits"
	"slices"

	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/formats/decode"
	"github.com/ggufs/ggufs/internal/span"
)

// blockKeys give a block's rows and columns. One number alone is a group within a row.
var blockKeys = [][]string{{"weight_block_size"}, {"block_structure"}, {"block_size_out", "block_size_in"}, {"group_size"}, {"q_group_size"}}

// configuredBlocks lists the blocks that the settings mention. One that cannot be read is
// an error: passing over it would let a power of two take its place.
func configuredBlocks(settings []Settings) (blocks []formats.Shape, _ error) {
	for _, s := range settings {
		for _, keys := range blockKeys {
			var block formats.Shape
			for _, key := range keys {
				values, valid := s.Integers(key)
				if block = append(block, values...); !valid || len(block) > 2 {
					return nil, Unfit("%s in its config is %.40q, not a block size; mend the config", key, string(s[key]))
				}
			}
			if len(block) == 1 {
				block = formats.Shape{1, block[0]}
			}
			if len(block) == 2 && block[0] > 0 && block[1] > 0 {
				blocks = append(blocks, block)
			}
		}
	}
	return blocks, nil
}

// Fit returns the block that each scale covers. Edge blocks are short, so it cannot
// be had by dividing the shapes: it is the configured block, or else a power of two.
func (r *Release) Fit(weight, scale formats.Shape) (formats.Shape, error) {
	block := slices.Clone(weight)
	switch count := scale.Elements(); {
	case count == 1:
		return block, nil
	case len(weight) > 0 && len(scale) > 0 && count == weight[0] && count == scale[0]:
		block[0] = 1
		return block, nil
	case len(scale) != len(weight):
		return nil, misfit(weight, scale)
	case r.blocksErr != nil:
		return nil, r.blocksErr
	}

	var found formats.Shape
	for _, configured := range r.blocks {
		if candidate := spread(configured, weight, scale); found == nil {
			found = candidate
		} else if candidate != nil && !slices.Equal(candidate, found) {
			return nil, Unfit("two configured block sizes fit its scale")
		}
	}
	if found != nil {
		return found, nil
	}
	for i, n := range weight {
		if scale[i] > 1 { // the least power of two that needs no more blocks than there are
			block[i] = 1 << bits.Len64(uint64(max(span.Count(n, scale[i]), 1)-1))
		}
		if span.Count(n, max(block[i], 1)) != scale[i] {
			return nil, misfit(weight, scale)
		}
	}
	return block, nil
}

// spread lays a block over the last two axes, and returns nil unless that gives the scale's shape.
func spread(configured, weight, scale formats.Shape) formats.Shape {
	if len(weight) < len(configured) {
		return nil
	}
	block := append(slices.Repeat(formats.Shape{1}, len(weight)-len(configured)), configured...)
	for i, n := range weight {
		if block[i] = max(min(block[i], n), 1); span.Count(n, block[i]) != scale[i] {
			return nil
		}
	}
	return block
}

func misfit(weight, scale formats.Shape) error {
	return Unfit("a scale of shape [%s] does not fit a weight of shape [%s]", scale, weight)
}

// Groups is the grid with an operand for each group of columns in each row.
func Groups(operands formats.Decoder, shape formats.Shape, group int64) decode.Grid {
	return decode.Grid{Operands: operands, Shape: formats.Shape{shape.Rows(), shape.Columns()}, Block: formats.Shape{1, group}}
}
