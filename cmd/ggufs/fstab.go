package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// genericOptions are for mount(8), or ask for what a ggufs mount always or never does.
var genericOptions = strings.Fields(`ro rw dev nodev suid nosuid exec noexec atime noatime relatime norelatime
	strictatime nodiratime lazytime sync async auto noauto user nouser users owner group defaults nofail _netdev
	default_permissions comment`)

// fromMountHelper rewrites the call that mount(8) makes for an fstab line, which is
// `ggufs SOURCE DIR -o OPTIONS`, as a mount command. It leaves other calls as they are.
func fromMountHelper(root *cobra.Command, argv []string) ([]string, error) {
	args := argv[1:]
	if !strings.HasPrefix(filepath.Base(argv[0]), "mount.") {
		if _, _, err := root.Find(args); err == nil || len(args) < 4 || args[2] != "-o" {
			return args, nil
		}
	}
	flags := pflag.NewFlagSet("mount helper", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	options := flags.StringSliceP("options", "o", nil, "")
	flags.StringP("type", "t", "", "")
	fake, sloppy := flags.BoolP("fake", "f", false, ""), flags.BoolP("sloppy", "s", false, "")
	flags.BoolP("no-mtab", "n", false, "")
	flags.BoolP("verbose", "v", false, "")
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	command := []string{"mount"}
	for _, option := range *options {
		switch key, value, _ := strings.Cut(option, "="); key {
		case "allow_other", "cache_size", "config", "log_file", "hf_from":
			command = append(command, "--"+strings.ReplaceAll(key, "_", "-")+option[len(key):])
		case "views": // A comma would end the option.
			command = append(command, "--views="+strings.ReplaceAll(value, ":", ","))
		case "hf_home":
			if err := os.Setenv("HF_HOME", value); err != nil {
				return nil, err
			}
		default:
			if !*sloppy && !slices.Contains(genericOptions, key) && !strings.HasPrefix(strings.ToLower(key), "x-") {
				return nil, fmt.Errorf("unknown mount option %q", key)
			}
		}
	}
	if *fake {
		return nil, exitStatus(0)
	}
	return slices.Concat(command, []string{"--"}, flags.Args()), nil
}
