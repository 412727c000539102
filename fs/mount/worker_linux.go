package mount

import (
	"unsafe"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/ggufs/ggufs/blob"
)

// From the kernel's fuse.h.
const opRead, opInterrupt = 15, 36

// A request is never this large, but the kernel insists on room for the largest write.
const requestBytes = largestRead + 4096

// Shorter reads are not worth decoding ahead of.
const leastAhead = 128 << 10

// A place is a byte of an open file.
type place struct{ handle, offset uint64 }

// A worker answers one request at a time. It handles reads itself, without allocating,
// and passes the rest to go-fuse.
type worker struct {
	*transport
	request, reply, spare []byte
	header                fuse.OutHeader

	// The last read ended at next, and ready holds what has been decoded from there on.
	next  place
	ready []byte
	// lastLarge is where the last large read began.
	lastLarge uint64
	ahead     lookahead
}

func newWorker(t *transport, replies []byte) *worker {
	return &worker{transport: t, reply: replies[:largestRead], spare: replies[largestRead:][:largestRead], ahead: lookahead{ctx: blob.Streaming(t.fs.ctx)}}
}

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
		n, waited, err := w.receive(w.request)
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

func (w *worker) delegate(n int) {
	w.ready = nil // It may lie in the reply's buffer.
	size, status := w.protocol.HandleRequest([][]byte{w.request[:n]}, [][]byte{w.reply})
	if !status.Ok() {
		w.send(nil, status)
	} else if size > 0 {
		_, _ = unix.Write(w.device, w.reply[:size])
	}
}

func (w *worker) read(in *fuse.ReadIn, waited bool) {
	file, sequential := w.fs.file(in.Fh), w.next == place{in.Fh, in.Offset}
	if !waited && !sequential { // Requests are queueing, so there are several readers.
		w.addListener()
	}
	reply := file.clip(w.reply[:in.Size], in.Offset)
	w.next = place{in.Fh, in.Offset + uint64(len(reply))}
	if sequential && len(reply) <= len(w.ready) {
		reply, w.ready = w.ready[:len(reply)], w.ready[len(reply):]
	} else {
		w.ready = nil
		if err := fill(w.fs.ctx, file, reply, int64(in.Offset)); err != nil {
			w.send(nil, w.fs.fail(err))
			return
		}
	}
	file.node.CountRead(len(reply))
	if len(reply) < leastAhead {
		w.send(reply, fuse.OK)
		return
	}
	// The kernel cuts a read into an unaligned buffer in two, so the stride may be more than one request.
	stride := min(max(uint64(len(reply)), in.Offset-w.lastLarge), largestRead)
	if w.lastLarge = in.Offset; !sequential || len(w.ready) > 0 {
		w.send(reply, fuse.OK)
		return
	}

	// A streaming reader spends a while on its own pages after each reply: decode the next meanwhile.
	// That goes to the other buffer, as the helper may start on it at once.
	w.reply, w.spare = w.spare, w.reply
	w.ahead.start(file, w.reply[:stride], w.next.offset)
	// Only a direct read names an owner. A reader that maps the file is busy all along, so its core is not free.
	if w.helper != nil && in.ReadFlags&fuse.READ_LOCKOWNER != 0 {
		w.helper.post(&w.ahead)
	}
	w.send(reply, fuse.OK)
	w.ready = w.ahead.finish()
}

// send ignores errors: they mean that the request, or the mount, has gone.
func (w *worker) send(data []byte, status fuse.Status) {
	header := unsafe.Slice((*byte)(unsafe.Pointer(&w.header)), unsafe.Sizeof(w.header))
	unique := (*fuse.InHeader)(unsafe.Pointer(&w.request[0])).Unique
	w.header = fuse.OutHeader{Length: uint32(len(header) + len(data)), Status: -int32(status), Unique: unique}
	_, _ = unix.Writev(w.device, [][]byte{header, data})
}
