package remote

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

// download is a request for a file over HTTP.
type download struct {
	url *url.URL
	// form names what read makes of the file, which is what the cache keeps.
	form  string
	read  func(io.Reader) ([]byte, error)
	limit int64
	// packed asks for the file's own bytes, as some servers take a .tgz for an encoding to be undone.
	packed bool
	// sha256 is what the content is said to have. If the cached content has it, nobody is asked.
	sha256 string
	login  *repositoryLogin
	// help is what to do if the host asks for a login.
	help string
}

// Download returns a file, such as a schema or a manifest. It sends no login, as Flux sends none.
func (c *Client) Download(ctx context.Context, address string) ([]byte, error) {
	u, err := parseHTTP(address)
	if err != nil {
		return nil, err
	}
	u.Fragment = ""
	return c.file(ctx, download{url: u, form: "file", limit: 4 * maxDocumentSize, help: "Flux sends none for such a file, so keep a copy in Git"})
}

func parseHTTP(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("%q is not an HTTP or HTTPS address", redact(address))
	}
	return u, nil
}

func (c *Client) file(ctx context.Context, d download) ([]byte, error) {
	d.read = io.ReadAll
	return c.files.Do(ctx, d.question(), func() ([]byte, error) { return c.fetch(ctx, d) })
}

func (d download) question() string { return d.form + " " + d.url.String() }

func (c *Client) fetch(ctx context.Context, d download) ([]byte, error) {
	shown := redact(d.url.String())
	last, cached := c.cache.load(d.question())
	if cached && (c.disabled || last.SHA256 == d.sha256) {
		return last.Content, nil
	}
	if c.disabled {
		return nil, notCached(shown)
	}
	req, err := http.NewRequestWithContext(withSizeLimit(ctx, d.limit), http.MethodGet, d.url.String(), nil)
	if err != nil {
		return nil, describe(ctx, d.url.Host, err)
	}
	if d.packed {
		req.Header.Set("Accept-Encoding", "identity")
	}
	// If-Modified-Since would not do: a file that is restored or mirrored may be another, and yet older.
	if last.ETag != "" {
		req.Header.Set("If-None-Match", last.ETag)
	}
	c.report("%s", shown)
	resp, err := (&http.Client{Transport: c.loggedIn(d.login)}).Do(req)
	if err != nil {
		return nil, describe(ctx, d.url.Host, err)
	}
	defer func() { _ = resp.Body.Close() }()
	if cached && resp.StatusCode == http.StatusNotModified {
		return last.Content, nil
	}
	if resp.StatusCode != http.StatusOK {
		return nil, statusError(resp.Request.URL.Host, shown, resp.StatusCode, d.help)
	}
	content, err := d.read(resp.Body)
	if err != nil {
		return nil, describe(ctx, d.url.Host, err)
	}
	c.cache.store(d.question(), withETag(content, resp.Header))
	return content, nil
}

// withETag leaves it out for a file that has just changed. It tends to
// rest on a time in whole seconds, so it could change again without a sign.
func withETag(content []byte, header http.Header) answer {
	modified, err := http.ParseTime(header.Get("Last-Modified"))
	if now, _ := http.ParseTime(header.Get("Date")); err == nil && now.Sub(modified) <= time.Second {
		return answer{Content: content}
	}
	return answer{Content: content, ETag: header.Get("ETag")}
}

// loggedIn adds a login to each request for its host, so that no redirect carries it to another.
func (c *Client) loggedIn(login *repositoryLogin) http.RoundTripper {
	return roundTripper(func(req *http.Request) (*http.Response, error) {
		if login == nil || login.to != endpointOf(req.URL) {
			return c.sender.RoundTrip(req)
		}
		if login.Username != "" || login.Password != "" {
			req = req.Clone(req.Context())
			req.SetBasicAuth(login.Username, login.Password)
		}
		switch settings, err := login.tlsConfig(); {
		case err != nil:
			return nil, hostError{login.to.String(), "has TLS files in Helm that cannot be used: " + cause(err), "mend them with `helm repo add --force-update`"}
		case settings != nil:
			return c.sender.send(req, settings)
		}
		return c.sender.RoundTrip(req)
	})
}
