package mount

import (
	"unsafe"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// From the kernel's fuse.h.
const opRead, opInterrupt = 15, 36

// A request is never this large, but the kernel insists on room for the largest write.
const requestBytes = largestRead + 4096

// An extent is the part of an open file that one request asks for.
type extent struct {
	handle, offset uint64
	size           uint32
}

func (e extent) next() extent { return extent{e.handle, e.offset + uint64(e.size), e.size} }

// A worker answers one request at a time. It handles reads itself, without allocating,
// and passes the rest to go-fuse.
type worker struct {
	*transport
	request, reply []byte
	header         fuse.OutHeader

	// expected continues the last read. If ready is positive, reply already holds that many bytes of it.
	expected extent
	ready    int
}

func newWorker(t *transport, reply []byte) *worker { return &worker{transport: t, reply: reply} }

// handshake answers the kernel's first request, which says what it can do.
func (w *worker) handshake() error {
	w.request = make([]byte, requestBytes)
	n, err := unix.Read(w.device, w.request)
	if err != nil {
		return err
	}
	w.fs.direct = (*fuse.InitIn)(unsafe.Pointer(&w.request[0])).Flags64()&fuse.CAP_DIRECT_IO_ALLOW_MMAP != 0
	w.delegate(n)
	return unix.SetNonblock(w.device, true)
}

func (w *worker) run() error {
	if w.request == nil {
		w.request = make([]byte, requestBytes)
	}
	in := (*fuse.ReadIn)(unsafe.Pointer(&w.request[0]))
	for {
		n, waited, err := w.receive(w.request, w.forgetAhead)
		if err != nil {
			return err
		}
		switch in.Opcode {
		case opRead:
			w.read(in, waited)
		case opInterrupt: // Requests are never cancelled.
		default:
			w.delegate(n)
		}
	}
}

func (w *worker) forgetAhead() { w.ready = 0 }

func (w *worker) delegate(n int) {
	w.forgetAhead()
	size, status := w.protocol.HandleRequest([][]byte{w.request[:n]}, [][]byte{w.reply})
	if !status.Ok() {
		w.send(nil, status)
	} else if size > 0 {
		_, _ = unix.Write(w.device, w.reply[:size])
	}
}

func (w *worker) read(in *fuse.ReadIn, waited bool) {
	asked := extent{in.Fh, in.Offset, in.Size}
	sequential := asked == w.expected
	if !waited && !sequential { // Requests are queueing, so there are several readers.
		w.addListener()
	}
	n, status := w.ready, fuse.OK
	if !sequential || n == 0 {
		var err error
		if n, err = w.fill(asked); err != nil {
			n, status = 0, w.fs.fail(err)
		}
	}
	w.send(w.reply[:n], status)
	w.expected, w.ready = asked.next(), 0

	// A streaming reader now spends a while on its own pages: decode its next piece meanwhile.
	const leastAhead = 128 << 10
	if sequential && n >= leastAhead {
		if n, err := w.fill(w.expected); err == nil {
			w.ready = n
		}
	}
}

func (w *worker) fill(e extent) (n int, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = panicError(cause)
		}
	}()
	return w.fs.read(e.handle, w.reply[:e.size], e.offset)
}

// send ignores errors: they mean that the request, or the mount, has gone.
func (w *worker) send(data []byte, status fuse.Status) {
	header := unsafe.Slice((*byte)(unsafe.Pointer(&w.header)), unsafe.Sizeof(w.header))
	unique := (*fuse.InHeader)(unsafe.Pointer(&w.request[0])).Unique
	w.header = fuse.OutHeader{Length: uint32(len(header) + len(data)), Status: -int32(status), Unique: unique}
	_, _ = unix.Writev(w.device, [][]byte{header, data})
}
