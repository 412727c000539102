package fs

import (
	"encoding/binary"
	"fmt"
	"strconv"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/formats"
)

const npySuffix = ".npy"

// npyTypes are those that float32 would not hold.
var npyTypes = map[string]string{
	"F64": "<f8", "BOOL": "|b1",
	"I8": "|i1", "I16": "<i2", "I32": "<i4", "I64": "<i8",
	"U8": "|u1", "U16": "<u2", "U32": "<u4", "U64": "<u8",
}

// npy is the tensor in version 1.0 of numpy's format.
func (t *Tree) npy(tensor *formats.Tensor) blob.Blob {
	const magic, alignment = "\x93NUMPY\x01\x00", 64
	descr, data := npyTypes[tensor.Type], tensor.Plain
	if descr == "" || data == nil {
		descr, data = "<f4", t.values(f32, tensor)
	}
	header := fmt.Appendf(make([]byte, 0, 2*alignment), "%s??{'descr': '%s', 'fortran_order': False, 'shape': (", magic, descr)
	for _, d := range tensor.Shape {
		header = append(strconv.AppendInt(header, d, 10), ", "...)
	}
	for header = append(header, "), }"...); len(header)%alignment != alignment-1; {
		header = append(header, ' ')
	}
	header = append(header, '\n')
	binary.LittleEndian.PutUint16(header[len(magic):], uint16(len(header)-len(magic)-2))
	return blob.Join(blob.Bytes(header), data)
}
