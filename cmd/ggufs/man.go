package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/cpuguy83/go-md2man/v2/md2man"
	"github.com/spf13/cobra"
)

const manEnding = `
# ENVIRONMENT

**GGUFS_SIMD** caps the instruction set: scalar, avx2, avx512 or neon.
**NO_COLOR** turns colour off.
**HF_TOKEN**, **HF_ENDPOINT**, **HF_HOME** and **HF_HUB_OFFLINE** mean what they do to huggingface_hub.
**OLLAMA_MODELS** is Ollama's store.

# FILES

*~/.config/ggufs/config.toml* has the settings, and *~/.local/state/ggufs/ggufs.log* the faults of background mounts.

# EXIT STATUS

0 for success, 1 for failure and 2 for wrong usage.
`

// manCommand makes one page from the help of all commands, so that the two cannot disagree.
func manCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "man",
		Short:   "Write the manual page, in roff",
		Example: "  ggufs man | man -l -",
		Args:    operands,
		RunE: func(cmd *cobra.Command, _ []string) error {
			root, page := cmd.Root(), new(strings.Builder)
			describe := func(c *cobra.Command) {
				text := c.Long
				if text == "" {
					text = c.Short + "."
				}
				fmt.Fprintf(page, "%s\n\n", strings.NewReplacer("*", `\*`, "_", `\_`, "[", `\[`, "|", `\|`).Replace(text))
				for _, block := range []string{c.LocalFlags().FlagUsagesWrapped(72), c.Example} {
					if block != "" {
						fmt.Fprintf(page, "```\n%s\n```\n\n", strings.TrimRight(block, "\n"))
					}
				}
			}
			fmt.Fprintf(page, "%% GGUFS 1 \"\" \"ggufs %s\"\n\n# NAME\n\nggufs - %s\n\n# DESCRIPTION\n\n", buildVersion(), strings.ToLower(root.Short))
			describe(root)
			page.WriteString("# COMMANDS\n\n")
			for _, c := range root.Commands() {
				if c.IsAvailableCommand() {
					fmt.Fprintf(page, "### ggufs %s\n\n", c.Use)
					describe(c)
				}
			}
			_, err := os.Stdout.Write(md2man.Render([]byte(page.String() + manEnding)))
			return err
		},
	}
}
