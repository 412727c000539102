// Package fs presents a model as a read-only tree of files. It knows no model
// format and no FUSE: the mount, the command line and io/fs all read this one tree.
package fs

import (
	"context"
	"iter"
	"sort"
	"strings"
	"sync/atomic"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/formats"
)

// A Tree is the files of one model. Its structure never changes, and it is safe for concurrent use.
type Tree struct {
	model   *formats.Model
	top     *directory   // holds the root alone
	dirs    []*directory // by firstID
	notices []Notice

	reads, bytesServed, weightsDecoded atomic.Int64
}

// A Kind tells a reader how a file's content behaves.
type Kind int

// The kinds of node.
const (
	Directory Kind = iota
	// Decoded content is computed at each read.
	Decoded
	// Raw content is a range of the source.
	Raw
	// Table content is small, and held in memory once built.
	Table
	// Live content is new at each open, and always of one size.
	Live
)

// An entry is what a directory knows of a child.
type entry struct {
	kind Kind
	dir  *directory
	open func(context.Context) (blob.Blob, error)
	// deferred content, and so its size, takes work to find.
	deferred bool
	tensor   *formats.Tensor
}

// names is a listing that several directories can share.
type names struct {
	list  []string
	index map[string]int
}

func (n *names) add(name string) {
	if n.index == nil {
		n.index = map[string]int{}
	}
	n.index[name], n.list = len(n.list), append(n.list, name)
}

// A directory computes its entries on demand, so a view costs no memory per tensor.
type directory struct {
	*names
	suffix  string
	entry   func(i int) entry
	id      uint64
	firstID uint64
	subdirs int
}

// RootID is the ID of the root.
const RootID = 1

// A Node is a file or a directory.
type Node struct {
	entry
	tree   *Tree
	parent *directory
	index  int
}

func (t *Tree) child(d *directory, i int) Node { return Node{d.entry(i), t, d, i} }

// number gives each directory a range of IDs for its children.
func (t *Tree) number(d *directory) {
	d.firstID = RootID
	if len(t.dirs) > 0 {
		last := t.dirs[len(t.dirs)-1]
		d.firstID = last.firstID + uint64(len(last.list))
	}
	t.dirs = append(t.dirs, d)
	for i, found := 0, 0; found < d.subdirs; i++ {
		if sub := d.entry(i).dir; sub != nil {
			sub.id = d.firstID + uint64(i)
			t.number(sub)
			found++
		}
	}
}

// Model returns what the tree shows.
func (t *Tree) Model() *formats.Model { return t.model }

// Len is the number of nodes. Their IDs run from RootID to Len.
func (t *Tree) Len() uint64 {
	last := t.dirs[len(t.dirs)-1]
	return last.firstID + uint64(len(last.list)) - RootID
}

// Node finds a node by its ID.
func (t *Tree) Node(id uint64) (Node, bool) {
	if id < RootID || id > t.Len() {
		return Node{}, false
	}
	d := t.dirs[sort.Search(len(t.dirs), func(i int) bool { return t.dirs[i].firstID > id })-1]
	return t.child(d, int(id-d.firstID)), true
}

// Lookup finds a node by its slash-separated path. The root is ".".
func (t *Tree) Lookup(path string) (n Node, ok bool) {
	n = t.child(t.top, 0)
	if path == "." {
		return n, true
	}
	for name := range strings.SplitSeq(path, "/") {
		if n, ok = n.Find(name); !ok {
			break
		}
	}
	return n, ok
}

// ID is small, and the same each time that a model is opened with the same views.
func (n Node) ID() uint64 { return n.parent.firstID + uint64(n.index) }

// ParentID is the ID of the directory above, or of the root for the root.
func (n Node) ParentID() uint64 { return max(n.parent.id, RootID) }

// Name is the last element of the node's path.
func (n Node) Name() string { return n.parent.list[n.index] + n.parent.suffix }

// Folder is the name of the directory above.
func (n Node) Folder() string {
	parent, _ := n.tree.Node(n.ParentID())
	return parent.Name()
}

// Kind says what the node is.
func (n Node) Kind() Kind { return n.kind }

// Deferred reports whether learning the file's size may take work.
func (n Node) Deferred() bool { return n.deferred }

// Tensor is what a tensor's file shows, or nil for other nodes. In raw/ it has no decoder.
func (n Node) Tensor() *formats.Tensor { return n.tensor }

// Rows is the number of equal rows that a file consists of. It reports false if the file has a header, or is no tensor.
func (n Node) Rows() (int64, bool) {
	if n.tensor == nil || n.parent.suffix == npySuffix {
		return 0, false
	}
	return n.tensor.Shape.Rows(), true
}

// Len is the number of children, and subdirs how many of them are directories.
func (n Node) Len() (children, subdirs int) {
	if n.dir == nil {
		return 0, 0
	}
	return len(n.dir.list), n.dir.subdirs
}

// Child returns a directory's child number i.
func (n Node) Child(i int) Node { return n.tree.child(n.dir, i) }

// Children yields a directory's children in order.
func (n Node) Children() iter.Seq[Node] {
	return func(yield func(Node) bool) {
		children, _ := n.Len()
		for i := range children {
			if !yield(n.Child(i)) {
				return
			}
		}
	}
}

// Find returns the child with that name.
func (n Node) Find(name string) (Node, bool) {
	if n.dir != nil {
		name, hasSuffix := strings.CutSuffix(name, n.dir.suffix)
		if i, ok := n.dir.index[name]; ok && hasSuffix {
			return n.Child(i), true
		}
	}
	return Node{}, false
}

// Size is the length of a file, and 0 for a directory.
func (n Node) Size(ctx context.Context) (int64, error) {
	if n.kind == Directory {
		return 0, nil
	}
	content, err := n.open(ctx)
	if err != nil {
		return 0, err
	}
	return content.Size(), nil
}
