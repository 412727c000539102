package mount

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/ggufs/ggufs/internal/span"
)

const (
	pieceBytes = 128 << 10
	// The helper stays awake for about two replies. Its core then also wakes the reader sooner.
	helperPollTime = 400 * time.Microsecond
)

// A lookahead is the reply that a streaming reader will ask for next. It is decoded in
// pieces, so that the helper can take some while the worker sends the reply before it.
type lookahead struct {
	ctx    context.Context
	file   openFile
	offset int64
	data   []byte

	// Setting the number of pieces left publishes the fields above.
	left   atomic.Int64
	failed atomic.Bool
	helped sync.Mutex // held while the helper is at a piece
}

func (a *lookahead) pieces() int64 { return span.Count(int64(len(a.data)), pieceBytes) }

func (a *lookahead) start(file openFile, buffer []byte, offset uint64) {
	a.file, a.offset, a.data = file, int64(offset), file.clip(buffer, offset)
	a.failed.Store(false)
	a.left.Store(a.pieces())
}

// step decodes one piece, and reports false if none was left.
func (a *lookahead) step() bool {
	left := a.left.Add(-1)
	if left < 0 {
		return false
	}
	start := (a.pieces() - 1 - left) * pieceBytes
	if fill(a.ctx, a.file, a.data[start:min(start+pieceBytes, int64(len(a.data)))], a.offset+start) != nil {
		a.failed.Store(true) // It is reported if the reader does ask for these bytes.
		a.left.Store(0)
	}
	return true
}

// finish returns the reply, or nil.
func (a *lookahead) finish() []byte {
	for a.step() {
	}
	for deadline := time.Now().Add(pollTime); !a.helped.TryLock(); yield() {
		if time.Now().After(deadline) {
			a.helped.Lock()
			break
		}
	}
	defer a.helped.Unlock()
	if a.failed.Load() {
		return nil
	}
	return a.data
}

// A helper decodes on the core that a reader leaves idle while it waits for its reply.
type helper struct {
	job       atomic.Pointer[lookahead]
	busyCore  atomic.Int32
	jobPosted chan struct{}
}

func (h *helper) post(a *lookahead) {
	h.busyCore.Store(currentCore())
	h.job.Store(a)
	signal(h.jobPosted)
}

func (h *helper) run(stopped <-chan struct{}) {
	runtime.LockOSThread() // The thread, with its affinity, ends with this goroutine.
	var allowed unix.CPUSet
	_ = unix.SchedGetaffinity(0, &allowed)
	for {
		select {
		case <-h.jobPosted:
		case <-stopped:
			return
		}
		for lastWork := time.Now(); time.Since(lastWork) < helperPollTime; yield() {
			// Linux tends to wake a thread on its waker's core, and to leave it there.
			if core := h.busyCore.Load(); core == currentCore() {
				others := allowed
				others.Clear(int(core))
				if unix.SchedSetaffinity(0, &others) != nil {
					break
				}
			}
			a := h.job.Load()
			if a.left.Load() > 0 {
				a.helped.Lock()
				a.step()
				a.helped.Unlock()
				lastWork = time.Now()
			}
		}
	}
}

func currentCore() (core int32) {
	_, _, _ = unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&core)), 0, 0)
	return core
}

// yield is for loops that poll: the reader may need this very core.
func yield() { _, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }
