package transfer

import (
	"os"

	"golang.org/x/sys/unix"
)

func growPipe(*os.File) {}

func reserve(*os.File, int64) error { return nil }

func renameExclusive(from, to string) error { return unix.RenamexNp(from, to, unix.RENAME_EXCL) }
