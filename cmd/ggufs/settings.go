package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ggufs/ggufs/cache"
	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/fs"
	"github.com/ggufs/ggufs/internal/config"
)

// settings come from flags, then the config file, then the defaults.
type settings struct {
	config.Config
	configFile, original string

	cache *cache.Cache
	log   *log.Logger
}

func newSettings(root *cobra.Command) *settings {
	s := &settings{Config: config.Config{CacheSize: formats.DefaultCacheBytes}, log: log.New(os.Stderr, "ggufs: ", 0)}
	root.PersistentFlags().StringVar(&s.configFile, "config", "", "read settings from `FILE`, not ~/.config/ggufs/config.toml")
	root.PersistentFlags().Var(&s.CacheSize, "cache-size", "the most memory to keep blocks in")
	return s
}

// addTreeFlags is for the commands that show the tree.
func (s *settings) addTreeFlags(flags *pflag.FlagSet) {
	flags.StringSliceVar(&s.Views, "views", nil, "add optional views: "+strings.Join(fs.OptionalViews(), ", "))
	flags.StringVar(&s.original, "hf-from", "", "give hf/ the config and tokenizer of the original release in `DIR`")
}

func (s *settings) load(cmd *cobra.Command) error {
	if s.cache != nil {
		return nil
	}
	if err := fs.CheckViews(s.Views); err != nil {
		return usageError{err}
	}
	file := config.Config{CacheSize: formats.DefaultCacheBytes}
	if err := file.Load(s.configFile); err != nil {
		return err
	}
	if err := fs.CheckViews(file.Views); err != nil {
		return fmt.Errorf("views in the config file: %w", err)
	}
	unlessFlag(cmd, "cache-size", &s.CacheSize, file.CacheSize)
	unlessFlag(cmd, "views", &s.Views, file.Views)
	unlessFlag(cmd, "allow-other", &s.AllowOther, file.AllowOther)
	unlessFlag(cmd, "log-file", &s.LogFile, file.LogFile)
	s.cache = cache.New(int64(s.CacheSize))
	return nil
}

func unlessFlag[T any](cmd *cobra.Command, flag string, setting *T, value T) {
	if !cmd.Flags().Changed(flag) {
		*setting = value
	}
}

func (s *settings) openModel(cmd *cobra.Command, source string) (*formats.Model, error) {
	if err := s.load(cmd); err != nil {
		return nil, err
	}
	bar := newProgress("reading headers", false)
	defer bar.close()
	return formats.Open(cmd.Context(), source, formats.Options{
		Cache: s.cache, Original: s.original, Log: s.log,
		Progress: func(done, total int) { bar.set(int64(done), int64(total)) },
	})
}

// openTree adds the optional views in also to those of the settings.
func (s *settings) openTree(cmd *cobra.Command, source string, also ...string) (*fs.Tree, error) {
	model, err := s.openModel(cmd, source)
	if err != nil {
		return nil, err
	}
	return fs.New(context.WithoutCancel(cmd.Context()), model, slices.Concat(s.Views, also)...)
}
