package blob

import "context"

// A Folder holds the files of a model, on a disk or behind a URL.
type Folder interface {
	// Open finds a file by its slash-separated name, which must not leave the
	// folder. The error for an absent file wraps fs.ErrNotExist.
	Open(ctx context.Context, name string) (Blob, error)
	// List names the files inside, and perhaps those of subfolders. Where they
	// cannot be known, the error wraps errors.ErrUnsupported.
	List(ctx context.Context) ([]string, error)
}
