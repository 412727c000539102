package mount

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/ggufs/ggufs/internal/hugepage"
)

const (
	// A reader that asks again within pollTime finds the server awake, which saves more than the request costs.
	pollTime = 150 * time.Microsecond
	// A request that takes longer than stallTime no longer holds up the others.
	stallTime = time.Millisecond
)

// A transport moves requests and replies through /dev/fuse, in place of go-fuse's loop.
//
// As few workers as possible listen, usually one: the kernel wakes every sleeper for each
// request, at the reader's expense. The others rest until requests queue up or stall.
type transport struct {
	device   int
	fs       *filesystem
	protocol *fuse.ProtocolServer
	helper   *helper // or nil

	listeners atomic.Int32
	received  atomic.Int64
	wake      chan struct{} // sends one resting worker to listen
	traffic   chan struct{} // starts the watch for stalls
	stopped   chan struct{}
}

func serve(f *filesystem, point string, opts *fuse.MountOptions) (<-chan error, error) {
	count := min(max(8, 2*runtime.GOMAXPROCS(0)), 16)
	if f.tree.Model().Remote {
		count = 32 // These mostly wait.
	}
	replies, err := hugepage.Map(2 * count * largestRead)
	if err != nil {
		return nil, err
	}
	device, err := attach(point, opts)
	if err != nil {
		hugepage.Unmap(replies)
		return nil, err
	}
	opts.ExtraCapabilities = fuse.CAP_DIRECT_IO_ALLOW_MMAP
	t := &transport{
		device: device, fs: f, protocol: fuse.NewProtocolServer(f, opts),
		wake: make(chan struct{}), traffic: make(chan struct{}, 1), stopped: make(chan struct{}),
	}
	workers := make([]*worker, count)
	for i := range workers {
		workers[i] = newWorker(t, replies[2*i*largestRead:])
	}
	release := func() error {
		hugepage.Unmap(replies)
		return unix.Close(device)
	}
	if err := workers[0].handshake(); err != nil {
		_, _ = release(), detach(point, true)
		return nil, fmt.Errorf("starting FUSE: %w", err)
	}
	done := make(chan error, 1)
	go func() { done <- errors.Join(t.run(workers), release()) }()
	return done, nil
}

func (t *transport) run(workers []*worker) (err error) {
	var group sync.WaitGroup
	var stop sync.Once
	// A remote source needs the other core for its connections.
	if min(runtime.NumCPU(), runtime.GOMAXPROCS(0)) > 1 && !t.fs.tree.Model().Remote {
		t.helper = &helper{jobPosted: make(chan struct{}, 1)}
		group.Go(func() { t.helper.run(t.stopped) })
	}
	for i, w := range workers {
		group.Go(func() {
			if i > 0 && !t.rest() {
				return
			}
			cause := w.run()
			stop.Do(func() {
				if close(t.stopped); !errors.Is(cause, unix.ENODEV) { // ENODEV is an unmount.
					err = fmt.Errorf("reading %s: %w", devicePath, cause)
				}
			})
		})
	}
	group.Go(t.watch)
	group.Wait()
	return err
}

// rest waits to be needed, and reports false if the mount ends first.
func (t *transport) rest() bool {
	select {
	case <-t.wake:
		return true
	case <-t.stopped:
		return false
	}
}

func (t *transport) addListener() {
	if t.listeners.Load() == 0 {
		signal(t.wake)
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// watch adds a listener when a request waits and every worker is stuck in another. It sleeps while the mount is idle.
func (t *transport) watch() {
	for {
		select {
		case <-t.traffic:
		case <-t.stopped:
			return
		}
		for idle := false; !idle; {
			before := t.received.Load()
			select {
			case <-time.After(stallTime):
			case <-t.stopped:
				return
			}
			if t.received.Load() == before {
				idle = t.listeners.Load() > 0
				if t.awaitRequest(0) {
					t.addListener()
				}
			}
		}
	}
}

// awaitRequest reports whether a request is there within the timeout. A negative one is for ever.
func (t *transport) awaitRequest(milliseconds int) bool {
	n, _ := unix.Poll([]unix.PollFd{{Fd: int32(t.device), Events: unix.POLLIN}}, milliseconds)
	return n > 0
}

// receive returns the length of the next request, and whether it had to wait for it.
func (t *transport) receive(request []byte) (n int, waited bool, err error) {
	t.listeners.Add(1)
	for deadline := time.Now().Add(pollTime); ; waited = true {
		n, err = unix.Read(t.device, request)
		// ENOENT is a request that was withdrawn.
		if !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR) && !errors.Is(err, unix.ENOENT) {
			t.listeners.Add(-1)
			t.received.Add(1)
			signal(t.traffic)
			return n, waited, err
		}
		if time.Now().Before(deadline) {
			yield()
			continue
		}
		if listeners := t.listeners.Load(); listeners == 1 {
			t.awaitRequest(-1)
		} else if t.listeners.CompareAndSwap(listeners, listeners-1) {
			if !t.rest() {
				return 0, true, unix.ENODEV
			}
			t.listeners.Add(1)
		}
	}
}
