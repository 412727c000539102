package source

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	// A read fails once retryDeadline passes without a byte arriving.
	retryDeadline = 30 * time.Second
	// A connection that is silent for stallTimeout counts as broken.
	stallTimeout = 10 * time.Second
	mostHops     = 10
	// Servers limit each connection, so reading ahead uses many.
	aheadConnections = 32
)

// A client makes the requests for one model.
type client struct {
	set       *Set
	ctx       context.Context // ends when the model is closed
	cancel    context.CancelFunc
	transport *http.Transport
	ahead     chan struct{} // a slot for each request that reads ahead

	// token goes to the origin of tokenHome, and nowhere else.
	token     atomic.Pointer[string]
	tokenHome *url.URL

	connected   atomic.Bool
	pausedUntil atomic.Int64 // Unix nanoseconds
}

func (s *Set) newClient() *client {
	c := &client{set: s, ahead: make(chan struct{}, aheadConnections), transport: &http.Transport{
		// A custom dialer also turns off HTTP/2, which would put every request on one connection.
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: stallTimeout}).DialContext,
		MaxIdleConnsPerHost: 2 * aheadConnections, IdleConnTimeout: time.Minute, DisableCompression: true,
	}}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	s.own(c)
	return c
}

func (c *client) Close() error {
	c.cancel()
	c.transport.CloseIdleConnections()
	return nil
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && a.Host == b.Host }

// send makes one request. It avoids http.Client, whose errors quote the whole URL
// and whose redirects pass credentials on to subdomains and other ports.
func (c *client) send(ctx context.Context, method string, to *url.URL, header http.Header) (*http.Response, error) {
	select {
	case <-time.After(time.Until(time.Unix(0, c.pausedUntil.Load()))):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	ctx, cancel := context.WithCancelCause(ctx)
	request := (&http.Request{Method: method, URL: to, Header: http.Header{"User-Agent": {"ggufs"}, "Accept-Encoding": {"identity"}}}).WithContext(ctx)
	for key, values := range header {
		request.Header[key] = values
	}
	if password, _ := to.User.Password(); to.User != nil {
		request.SetBasicAuth(to.User.Username(), password)
	}
	if token := c.token.Load(); token != nil && *token != "" && sameOrigin(to, c.tokenHome) {
		request.Header.Set("Authorization", "Bearer "+*token)
	}
	watchdog := time.AfterFunc(stallTimeout, func() { cancel(fmt.Errorf("%s sent nothing for %v", to.Host, stallTimeout)) })
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		watchdog.Stop()
		cancel(nil)
		if !c.connected.Load() && isHopeless(err) {
			return nil, backoff.Permanent(unreachable{err})
		}
		return nil, unreachable{err}
	}
	c.connected.Store(true)
	response.Body = &watchedBody{response.Body, watchdog, cancel}
	return response, nil
}

// unreachable is a failure to get any answer.
type unreachable struct{ error }

func (u unreachable) Error() string {
	return fmt.Sprintf("no answer: %v; check the address and the network", u.error)
}

// isHopeless is true of what a mistyped address gives.
func isHopeless(err error) bool {
	_, dns := errors.AsType[*net.DNSError](err)
	_, certificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	return dns || certificate || notTLS || errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.ENETUNREACH)
}

type watchedBody struct {
	io.ReadCloser
	watchdog *time.Timer
	cancel   context.CancelCauseFunc
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.watchdog.Reset(stallTimeout)
	return b.ReadCloser.Read(p)
}

func (b *watchedBody) Close() error {
	b.watchdog.Stop()
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}

// follow sends a request, and then follows the redirects that allow agrees to. It
// returns the last response, and for a redirect that was not followed, where it leads.
func (c *client) follow(ctx context.Context, method string, to *url.URL, header http.Header, allow func(from *http.Response, next *url.URL) bool) (*http.Response, *url.URL, error) {
	for range mostHops {
		response, err := c.send(ctx, method, to, header)
		if err != nil || response.StatusCode/100 != 3 {
			return response, nil, err
		}
		_ = response.Body.Close()
		next, err := response.Location()
		switch {
		case err != nil || next.Scheme != "https" && next.Scheme != "http":
			return nil, nil, backoff.Permanent(fmt.Errorf("%s redirects to no valid address", to.Host))
		case to.Scheme == "https" && next.Scheme == "http":
			return nil, nil, backoff.Permanent(fmt.Errorf("%s redirects from HTTPS to plain HTTP, which is refused", to.Host))
		case allow != nil && !allow(response, next):
			return response, next, nil
		}
		to = next
	}
	return nil, nil, backoff.Permanent(fmt.Errorf("more than %d redirects", mostHops))
}

// A statusError is an answer other than the one wanted. It leaves out the body, where object stores echo signatures.
type statusError struct {
	code    int
	absent  bool
	message string
}

func (e *statusError) Error() string        { return e.message }
func (e *statusError) Is(target error) bool { return e.absent && target == fs.ErrNotExist }

var rateLimitReset = regexp.MustCompile(`\br=0;\s*t=(\d+)`)

// refusal turns a response into an error, which is permanent unless waiting may help.
func (c *client) refusal(response *http.Response) error {
	code := response.StatusCode
	err := &statusError{code, code == http.StatusNotFound || code == http.StatusGone, fmt.Sprintf("HTTP %d %s", code, http.StatusText(code))}
	if code == http.StatusUnauthorized || code == http.StatusForbidden {
		err.message += "; the URL may have expired, or need credentials"
	}
	if code != http.StatusRequestTimeout && code != http.StatusTooManyRequests && (code < 500 || code == http.StatusNotImplemented) {
		return backoff.Permanent(err)
	}
	after := response.Header.Get("Retry-After")
	seconds, _ := strconv.Atoi(after)
	if reset := rateLimitReset.FindStringSubmatch(response.Header.Get("RateLimit")); reset != nil {
		seconds, _ = strconv.Atoi(reset[1])
		seconds++
	} else if date, dateErr := http.ParseTime(after); dateErr == nil {
		seconds = int(time.Until(date)/time.Second) + 1
	}
	if seconds > int(retryDeadline/time.Second) {
		return backoff.Permanent(fmt.Errorf("%w: the server asks for a wait of %d s; try again then", err, seconds))
	}
	// All readers wait together, so as not to prolong a rate limit.
	if now := time.Now(); seconds > 0 && c.pausedUntil.Swap(now.Add(time.Duration(seconds)*time.Second).UnixNano()) < now.UnixNano() {
		c.set.log.Printf("%s: %v; waiting %d s", response.Request.URL.Host, err, seconds)
	}
	return err
}

// retry calls try until it succeeds, fails permanently, or the deadline passes.
func retry(ctx context.Context, try func() error) error {
	pauses := &backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, RandomizationFactor: 0.5, Multiplier: 2, MaxInterval: 4 * time.Second}
	_, err := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, try() }, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(retryDeadline))
	return err
}
