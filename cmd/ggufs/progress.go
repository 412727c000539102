package main

import (
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// A progress bar appears on a terminal once a job has run long enough to need one.
type progress struct {
	label   string
	inBytes bool
	shown   bool
	started time.Time

	mu  sync.Mutex
	bar *progressbar.ProgressBar
}

func newProgress(label string, inBytes bool) *progress {
	return &progress{label: label, inBytes: inBytes, shown: isTerminal(os.Stderr), started: time.Now()}
}

func (p *progress) set(done, total int64) {
	const patience = 100 * time.Millisecond
	if !p.shown || total == 0 || time.Since(p.started) < patience {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar == nil {
		p.bar = progressbar.NewOptions64(total,
			progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription(p.label),
			progressbar.OptionShowBytes(p.inBytes), progressbar.OptionSetWidth(24),
			progressbar.OptionThrottle(patience), progressbar.OptionClearOnFinish())
	}
	_ = p.bar.Set64(done)
}

func (p *progress) close() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}
