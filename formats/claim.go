package formats

import (
	"cmp"
	"context"
	"slices"
)

// resolve runs the schemes, and returns the logical tensors in stored order.
func resolve(ctx context.Context, c *Checkpoint) ([]*Tensor, error) {
	for _, scheme := range slices.Concat(schemes[c.Format], []Scheme{fallbacks[c.Format], withholdRest}) {
		if scheme == nil {
			continue
		}
		tensors, err := scheme(ctx, c)
		if err != nil {
			return nil, err
		}
		for i := range tensors {
			claim(&tensors[i])
		}
	}

	var tensors []*Tensor
	byName := make(map[string]*Tensor, len(c.Stored)/2)
	for _, s := range c.Stored {
		t := s.owner
		if t == nil || t.Parts[0] != s {
			continue
		}
		if twin := byName[t.Name]; twin != nil {
			*twin = twin.Withhold("two stored tensors would have this name")
			twin.Parts = append(twin.Parts, t.Parts...)
			continue
		}
		if err := CheckShape(t.Shape); err != nil {
			*t = t.Withhold("%v", err)
			t.Shape = s.Shape
		}
		byName[t.Name], tensors = t, append(tensors, t)
	}
	return tensors, nil
}

// Claimed tells a fallback scheme whether another scheme has taken s, which may be nil. Claiming it again withholds that tensor.
func (s *Stored) Claimed() bool { return s != nil && s.claimed }

// Discard lets a fallback scheme claim a marker that belongs to no tensor.
func (s *Stored) Discard() { s.claimed = true }

// claim gives t its parts. If an earlier tensor has one of them, that tensor takes them all, and is withheld.
func claim(t *Tensor) {
	for _, part := range t.Parts {
		earlier := part.owner
		if earlier == nil || earlier == t {
			continue
		}
		*earlier = earlier.Withhold("%s", cmp.Or(t.Withheld, earlier.Withheld, "it fits both "+earlier.Type+" and "+t.Type))
		for _, other := range t.Parts {
			if !slices.Contains(earlier.Parts, other) {
				earlier.Parts = append(earlier.Parts, other)
			}
			other.owner = cmp.Or(other.owner, earlier)
		}
	}
	for _, part := range t.Parts {
		part.claimed, part.owner = true, cmp.Or(part.owner, t)
	}
}

func withholdRest(_ context.Context, c *Checkpoint) (tensors []Tensor, _ error) {
	for s := range c.Unclaimed() {
		tensors = append(tensors, s.Tensor().Withhold("ggufs does not decode type %.40s", s.Type))
	}
	return tensors, nil
}
