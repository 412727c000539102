package hf

import (
	"context"
	"fmt"
	"math"

	"github.com/ggufs/ggufs/formats"
)

// These tensors become settings.
const ropeFreqs, ropeLong, ropeShort = "rope_freqs.weight", "rope_factors_long.weight", "rope_factors_short.weight"

var ropeTensors = []string{ropeFreqs, ropeLong, ropeShort}

func (c *conversion) configureRope() {
	freqs, long, short := c.model.Tensor(ropeFreqs), c.model.Tensor(ropeLong), c.model.Tensor(ropeShort)
	kind, _ := c.key("rope.scaling.type").(string)
	factor := c.number("rope.scaling.factor", c.number("rope.scale_linear", 0))
	scaled := kind != "none" && factor != 0 && (factor != 1 || kind == "yarn")
	rotated := c.count("rope.dimension_count", c.headSize)
	fits := func(t *formats.Tensor) bool { return t != nil && t.Shape.Elements() == rotated/2 && rotated <= 1<<16 }
	switch {
	case rotated != c.headSize && c.modelType != "phi3":
		c.fail("it rotates %d of each head's %d dimensions, which %s cannot", rotated, c.headSize, c.class)
	case fits(long) && fits(short) && freqs == nil:
		c.rope = func(ctx context.Context) (object, error) {
			factors, err := readFactors(ctx, long, short)
			return object{"type": "longrope", "long_factor": factors[0], "short_factor": factors[1]}, err
		}
	case fits(freqs) && long == nil && short == nil && !scaled:
		theta := float64(c.number("rope.freq_base", 10000))
		c.rope = func(ctx context.Context) (object, error) {
			factors, err := readFactors(ctx, freqs)
			return frequencyScaling(factors[0], theta), err
		}
	case freqs != nil || long != nil || short != nil:
		c.fail("its rope factors do not fit its heads, or its other rope settings")
	case !scaled && (kind == "" || kind == "none" || kind == "linear" || kind == "yarn"):
	case kind == "" || kind == "linear":
		c.config["rope_scaling"] = object{"rope_type": "linear", "factor": factor}
	case kind == "yarn":
		c.config["rope_scaling"] = c.yarn(factor)
	default:
		c.fail("ggufs has no rule for rope scaling %.40q", kind)
	}
}

func (c *conversion) yarn(factor float) object {
	if c.number("rope.scaling.attn_factor", 1) != 1 || c.number("rope.scaling.yarn_attn_factor", 1) != 1 || c.number("rope.scaling.yarn_log_multiplier", 0) != 0 {
		c.fail("ggufs has no rule for its YaRN attention factor")
	}
	scaling := object{
		"rope_type": "yarn", "factor": factor,
		"original_max_position_embeddings": c.count("rope.scaling.original_context_length", c.count("context_length")),
	}
	for _, key := range []string{"beta_fast", "beta_slow"} {
		if beta := c.number("rope.scaling.yarn_"+key, 0); beta != 0 {
			scaling[key] = beta
		}
	}
	return scaling
}

func readFactors(ctx context.Context, tensors ...*formats.Tensor) ([][]float, error) {
	factors := make([][]float, len(tensors))
	for i, t := range tensors {
		values := make([]float32, t.Shape.Elements())
		if err := t.Read(ctx, values, 0); err != nil {
			return factors, err
		}
		for _, v := range values {
			if math.IsNaN(float64(v)) || math.IsInf(float64(v), 0) {
				return factors, fmt.Errorf("%s holds %v", t.Name, v)
			}
			factors[i] = append(factors[i], float(v))
		}
	}
	return factors, nil
}

// frequencyScaling is Llama 3's scaling if its customary settings give these divisors.
// Otherwise it spells them out.
func frequencyScaling(divisors []float, theta float64) object {
	const context, lowFactor, highFactor = 8192, 1, 4
	if len(divisors) == 0 {
		return nil
	}
	factor := divisors[len(divisors)-1]
	for i, divisor := range divisors {
		wavelength := 2 * math.Pi * math.Pow(theta, float64(i)/float64(len(divisors)))
		smooth := min(max((context/wavelength-lowFactor)/(highFactor-lowFactor), 0), 1)
		if want := 1 / (smooth + (1-smooth)/float64(factor)); math.Abs(float64(divisor)/want-1) > 1e-5 {
			return object{"rope_type": "longrope", "short_factor": divisors, "long_factor": divisors, "factor": float(1), "attention_factor": float(1)}
		}
	}
	return object{
		"rope_type": "llama3", "factor": factor, "original_max_position_embeddings": context,
		"low_freq_factor": float(lowFactor), "high_freq_factor": float(highFactor),
	}
}
