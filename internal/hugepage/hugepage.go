// Package hugepage maps memory outside Go's heap, in huge pages where the system has them.
// They are quicker to touch for the first time, and for the kernel to pin.
package hugepage

import "golang.org/x/sys/unix"

// Size is that of a huge page.
const Size = 2 << 20

// Map returns zeroed memory, which costs nothing until it is touched.
func Map(size int) ([]byte, error) {
	memory, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err == nil {
		advise(memory)
	}
	return memory, err
}

// Unmap frees what Map returned.
func Unmap(memory []byte) { _ = unix.Munmap(memory) }
