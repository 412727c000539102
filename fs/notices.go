package fs

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/internal/escape"
)

// A Notice tells the user about something that the tree lacks.
type Notice struct {
	// Entry is what it concerns in the root, less any suffix. It is empty for withheld tensors.
	Entry string
	Text  string
}

// Notices says what is withheld or not offered, and why.
func (t *Tree) Notices() []Notice { return t.notices }

// WithheldNotices sums up, by reason, which of the tensors are withheld.
func WithheldNotices(tensors []*formats.Tensor) (notices []Notice) {
	const mostNames, mostReasons = 8, 12
	var reasons []string
	byReason := map[string][]string{}
	for _, tensor := range tensors {
		if tensor.Decoder == nil {
			if byReason[tensor.Withheld] == nil {
				reasons = append(reasons, tensor.Withheld)
			}
			byReason[tensor.Withheld] = append(byReason[tensor.Withheld], tensor.Name)
		}
	}
	slices.SortStableFunc(reasons, func(a, b string) int { return len(byReason[b]) - len(byReason[a]) })
	for _, reason := range reasons[:min(len(reasons), mostReasons)] {
		names := byReason[reason]
		list := escape.Text(strings.Join(names[:min(len(names), mostNames)], ", "))
		if len(names) > mostNames {
			list = fmt.Sprintf("%d tensors, such as %s", len(names), escape.Text(names[0]))
		}
		notices = append(notices, Notice{Text: fmt.Sprintf("withheld %s: %s", list, reason)})
	}
	if more := len(reasons) - mostReasons; more > 0 {
		notices = append(notices, Notice{Text: fmt.Sprintf("withheld more tensors, for %d other reasons; `ggufs info --json` lists them", more)})
	}
	return notices
}
