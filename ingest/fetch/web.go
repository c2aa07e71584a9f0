package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// web reads HTTP(S) URLs. The user and password of a source go with each
// request below it, so that announcements need not carry them.
type web struct {
	prefixes []*url.URL
	client   *http.Client
}

var errRedirectLoop = errors.New("it is redirected more than 10 times")

func newWeb() *web {
	w := new(web)
	w.client = &http.Client{
		Transport: newTransport(),
		CheckRedirect: func(r *http.Request, via []*http.Request) error {
			if len(via) > 10 {
				return errRedirectLoop
			}
			r.Header.Del("Referer") // it would hold the query
			if err := w.admit(r); err != nil {
				return fmt.Errorf("it is redirected to %s, and %w", Redact(r.URL.String()), err)
			}
			return nil
		},
	}
	return w
}

func newTransport() *http.Transport {
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.ResponseHeaderTimeout, t.MaxIdleConnsPerHost = stallTimeout, 32
	t.DisableCompression = true // compression is known by content
	return t
}

func (w *web) allow(prefix string) error {
	u, err := url.Parse(prefix)
	if err != nil || u.Host == "" {
		return errors.New("it is not a URL")
	}
	w.prefixes = append(w.prefixes, u)
	return nil
}

func origin(u *url.URL) string {
	return u.Scheme + "://" + strings.ToLower(u.Hostname()) + ":" + cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
}

// admit gives a request its source's credentials, or fails if it has no source.
func (w *web) admit(r *http.Request) error {
	i := slices.IndexFunc(w.prefixes, func(p *url.URL) bool { return origin(p) == origin(r.URL) && under(r.URL.Path, p.Path) })
	if i < 0 {
		return ErrOutside
	}
	r.Header.Del("Authorization")
	if user := w.prefixes[i].User; user != nil {
		password, _ := user.Password()
		r.SetBasicAuth(user.Username(), password)
	}
	return nil
}

func (w *web) open(ctx context.Context, uri string) (io.ReadCloser, int64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, uri, nil)
	if err != nil {
		return nil, 0, errors.New("it is not a URL")
	}
	if err := w.admit(request); err != nil {
		return nil, 0, err
	}
	response, err := w.client.Do(request)
	if err != nil {
		return nil, 0, transportFault(err)
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close() // the status is the news
		return nil, 0, statusFault(response.StatusCode, http.StatusText(response.StatusCode))
	}
	return response.Body, response.ContentLength, nil
}

// transportFault classifies a request that got no answer.
func transportFault(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err // the rest repeats the URL, secrets and all
	}
	if errors.Is(err, ErrOutside) || errors.Is(err, errRedirectLoop) {
		return err
	}
	return fmt.Errorf("%w: %w", errUnavailable, err)
}

// statusFault classifies an answer that is not the file.
func statusFault(status int, meaning string) error {
	err := fmt.Errorf("the server answers %d %s", status, meaning)
	switch {
	case status == http.StatusTooManyRequests, status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout:
		return fmt.Errorf("%w: %w", errUnavailable, err)
	case status == http.StatusRequestTimeout, status >= http.StatusInternalServerError:
		return fmt.Errorf("%w: %w", ErrInterrupted, err)
	}
	return err
}

func (w *web) list(_ context.Context, uri string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) { yield(uri, nil) }
}
