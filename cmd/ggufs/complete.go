package main

import (
	"path"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ggufs/ggufs/fs"
	"github.com/ggufs/ggufs/internal/escape"
)

// completePath offers the model's own files for the second argument, and the shell's for the others.
func (s *settings) completePath(cmd *cobra.Command, args []string, typed string) (paths []string, _ cobra.ShellCompDirective) {
	if len(args) != 1 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	tree, err := s.openTree(cmd, args[0])
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	directive := cobra.ShellCompDirectiveNoFileComp
	folder, start := path.Split(typed)
	dir, _ := tree.Lookup(path.Clean(folder))
	for n := range dir.Children() {
		if strings.HasPrefix(n.Name(), start) && isShellSafe(n.Name()) {
			paths = append(paths, folder+listedName(n))
			if n.Kind() == fs.Directory {
				directive |= cobra.ShellCompDirectiveNoSpace
			}
		}
	}
	return paths, directive
}

// completeTensor offers tensor names for the argument at the given place.
func (s *settings) completeTensor(place int) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) (names []string, _ cobra.ShellCompDirective) {
		if len(args) != place {
			return nil, cobra.ShellCompDirectiveDefault
		}
		model, err := s.openModel(cmd, args[0])
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		for _, t := range model.Tensors {
			if t.Decoder != nil && strings.HasPrefix(t.Name, typed) && isShellSafe(t.Name) {
				names = append(names, t.Name)
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

// isShellSafe keeps a model's text out of completion scripts, which expand what they are given.
func isShellSafe(name string) bool {
	return name != "" && name == escape.Text(name) && !strings.ContainsAny(name, " !\"#$&'()*;<>?[]^`{|}~")
}
