package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/cenkalti/backoff/v5"

	"github.com/ggufs/ggufs/blob"
)

// An object is one remote file, pinned to the content that it had at the first request.
type object struct {
	*client
	name string
	// resolve finds where the bytes are. It is asked again when that address expires.
	resolve func(context.Context) (*url.URL, error)

	resolving sync.Mutex
	mu        sync.Mutex
	target    *url.URL
	size      int64 // -1 until it is known
	etag      string
	modified  string
	changed   bool
	// whole is the content of a side file whose server would not send a range of it.
	whole []byte
}

var errIsFolder = errors.New("this is a folder")

// address returns the current address, after replacing it if it is still the expired one.
func (o *object) address(ctx context.Context, expired *url.URL) (*url.URL, error) {
	o.resolving.Lock()
	defer o.resolving.Unlock()
	o.mu.Lock()
	target := o.target
	o.mu.Unlock()
	if target != expired {
		return target, nil
	}
	target, err := o.resolve(ctx)
	if err == nil {
		o.mu.Lock()
		o.target = target
		o.mu.Unlock()
	}
	return target, err
}

// get makes one attempt at the bytes from start to end, or to the end of the file if that
// is not known yet and comes first. Errors that retrying cannot help are marked permanent.
func (o *object) get(ctx context.Context, start, end int64) (io.ReadCloser, error) {
	o.mu.Lock()
	changed, stale, whole := o.changed, o.target != nil, o.whole
	o.mu.Unlock()
	if changed {
		return nil, o.markChanged()
	} else if whole != nil {
		return wholeRange(whole, start, end), nil
	}

	for expired := (*url.URL)(nil); ; stale = false {
		target, err := o.address(ctx, expired)
		if err != nil {
			return nil, err
		}
		response, folder, err := o.follow(ctx, http.MethodGet, target, o.rangeHeader(start, end), func(from *http.Response, next *url.URL) bool {
			return next.Path != from.Request.URL.Path+"/"
		})
		if folder != nil {
			return nil, backoff.Permanent(errIsFolder)
		} else if err != nil {
			return nil, err
		}
		// Stores differ in what they answer to an expired signature.
		if expired = target; stale && slices.Contains([]int{400, 401, 403, 404, 410}, response.StatusCode) {
			_ = response.Body.Close()
			continue
		}
		body, err := o.accept(response, target, start, end)
		if err != nil {
			_ = response.Body.Close()
			return nil, err
		}
		return readCloser{body, response.Body}, nil
	}
}

func (o *object) rangeHeader(start, end int64) http.Header {
	o.mu.Lock()
	defer o.mu.Unlock()
	header := http.Header{"Range": {fmt.Sprintf("bytes=%d-%d", start, end-1)}}
	if o.etag != "" && !strings.HasPrefix(o.etag, "W/") {
		header.Set("If-Match", o.etag)
	}
	return header
}

func wholeRange(whole []byte, start, end int64) io.ReadCloser {
	return io.NopCloser(bytes.NewReader(whole[start:min(end, int64(len(whole)))]))
}

// accept returns the body of a response only if it is the range that was asked for, of the same file.
func (o *object) accept(response *http.Response, target *url.URL, start, end int64) (io.Reader, error) {
	var first, last, size int64
	var whole []byte
	switch code, sent := response.StatusCode, response.Header.Get("Content-Range"); {
	case code == http.StatusPreconditionFailed, code == http.StatusRequestedRangeNotSatisfiable && start > 0:
		return nil, o.markChanged()
	case code == http.StatusRequestedRangeNotSatisfiable, code == http.StatusOK && response.ContentLength == 0:
		whole = []byte{}
	case code != http.StatusOK && code != http.StatusPartialContent:
		return nil, o.refusal(response)
	case cmp.Or(response.Header.Get("Content-Encoding"), "identity") != "identity":
		return nil, backoff.Permanent(errors.New("the server compresses the file, so ranges of it mean nothing; download it instead"))
	case code == http.StatusOK:
		var err error
		if whole, err = o.readSideFile(response); err != nil {
			return nil, err
		}
		size = int64(len(whole))
	default:
		_, err := fmt.Sscanf(sent, "bytes %d-%d/%d", &first, &last, &size)
		// A shorter range is fine: the rest is asked for next.
		if err != nil || first != start || last < first || last >= min(end, size) || response.ContentLength >= 0 && response.ContentLength != last-first+1 {
			return nil, fmt.Errorf("asked for bytes %d-%d, but the server sent Content-Range %.60q", start, end-1, sent)
		}
	}
	if !o.pin(response, target, size, whole) {
		return nil, o.markChanged()
	}
	if whole != nil {
		return wholeRange(whole, start, end), nil
	}
	return io.LimitReader(response.Body, last-first+1), nil
}

type readCloser struct {
	io.Reader
	io.Closer
}

// readSideFile takes a whole file in place of a range, but never a file of weights.
func (o *object) readSideFile(response *http.Response) ([]byte, error) {
	const largest = 128 << 20
	if slices.Contains([]string{".json", ".txt", ".model", ".jinja", ".py"}, path.Ext(o.name)) && response.ContentLength <= largest {
		data, err := io.ReadAll(io.LimitReader(response.Body, largest+1))
		if o.set.bytesRead.Add(int64(len(data))); len(data) <= largest {
			return data, err
		}
	}
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") {
		return nil, backoff.Permanent(errors.New("this is an HTML page, not a model; use the address of the file itself"))
	}
	return nil, backoff.Permanent(errors.New("the server ignores range requests, so every read would be a download; download the file instead"))
}

// pin records the identity of the file from its first response, and holds later ones to it.
func (o *object) pin(response *http.Response, target *url.URL, size int64, whole []byte) bool {
	etag, modified := response.Header.Get("ETag"), response.Header.Get("Last-Modified")
	differ := func(a, b string) bool {
		return a != "" && b != "" && strings.TrimPrefix(a, "W/") != strings.TrimPrefix(b, "W/")
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	// Copies of one file may differ in date, so that only counts where there is no strong tag.
	strong := etag != "" && etag == o.etag && !strings.HasPrefix(etag, "W/")
	if o.size >= 0 && size != o.size || differ(etag, o.etag) || !strong && differ(modified, o.modified) {
		return false
	}
	o.size, o.etag, o.modified, o.whole = size, cmp.Or(o.etag, etag), cmp.Or(o.modified, modified), whole
	if o.target == target {
		o.target = response.Request.URL // Later ranges skip the redirects.
	}
	return true
}

func (o *object) markChanged() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.changed = true
	return backoff.Permanent(fmt.Errorf("%w; open or mount it again", blob.ErrChanged))
}

func (o *object) forgetTags() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.etag, o.modified = "", ""
}
