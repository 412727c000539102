package main

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ggufs/ggufs/fs"
	"github.com/ggufs/ggufs/internal/escape"
)

// openNode finds a path in a source's tree. Naming an optional view turns it on.
func (s *settings) openNode(cmd *cobra.Command, source, name string) (*fs.Tree, fs.Node, error) {
	name = path.Clean(strings.TrimLeft(name, "/"))
	top, _, _ := strings.Cut(name, "/")
	tree, err := s.openTree(cmd, source, slices.DeleteFunc(fs.OptionalViews(), func(view string) bool { return view != top })...)
	if err != nil {
		return nil, fs.Node{}, err
	}
	node, ok := tree.Lookup(name)
	if !ok {
		return nil, node, fmt.Errorf("%s: no such file in the model: %s", name, whyAbsent(tree, name))
	}
	// Say what is missing from the folder that was asked for.
	for _, notice := range tree.Notices() {
		if node.Kind() == fs.Directory && (name == "." || notice.Entry == top || notice.Entry == "" && top != "raw") {
			warn(notice.Text)
		}
	}
	return tree, node, nil
}

func whyAbsent(tree *fs.Tree, name string) string {
	top, file, _ := strings.Cut(name, "/")
	for _, notice := range tree.Notices() {
		if notice.Entry == strings.TrimSuffix(top, path.Ext(top)) && notice.Entry != "" {
			return notice.Text
		}
	}
	for _, t := range tree.Model().Tensors {
		if stem := escape.File(t.Name); t.Decoder == nil && (file == stem || file == stem+path.Ext(file)) {
			return "the tensor is withheld: " + t.Withheld
		}
	}
	if tree.Model().Tensor(name) != nil {
		return fmt.Sprintf("name a view too, as in f32/%s", escape.File(name))
	}
	return "`ggufs ls` lists what there is"
}
