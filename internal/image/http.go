package image

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/providerlibvirt/provider-libvirt/internal/version"
)

// The keys of a credentials Secret.
const (
	keyUsername     = "username"
	keyPassword     = "password"
	keyToken        = "token"
	keyCA           = "ca.crt"
	keyDockerConfig = ".dockerconfigjson"
)

const (
	maxRedirects = 10
	dialTimeout  = 30 * time.Second
)

// credential drops the byte order mark and the line break that a value keeps when it comes from a file.
func credential(credentials map[string][]byte, key string) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), credentials[key]) // These decoders replace what they cannot read.
	return strings.TrimRight(string(text), "\r\n")
}

func fetchHTTP(ctx context.Context, access Access, source Source, address *url.URL) (body, error) {
	transport, err := newTransport(access, source.Credentials)
	if err != nil {
		return body{}, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return body{}, err
	}
	request.Header.Set("User-Agent", "provider-libvirt/"+version.Version)
	if token := credential(source.Credentials, keyToken); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	} else if user := credential(source.Credentials, keyUsername); user != "" {
		request.SetBasicAuth(user, credential(source.Credentials, keyPassword))
	}

	response, err := (&http.Client{Transport: transport, CheckRedirect: checkRedirect}).Do(request)
	if err != nil {
		return body{}, err
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return body{}, statusError(response.StatusCode)
	}
	return body{Reader: response.Body, Closer: response.Body, length: response.ContentLength}, nil
}

func statusError(code int) error {
	remedy := "check the URL"
	switch {
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		remedy = "check the Secret of credentialsSecretRef"
	case code >= http.StatusInternalServerError:
		remedy = "check the server"
	}
	return fmt.Errorf("the server answered %d %s: %s", code, http.StatusText(code), remedy)
}

func checkRedirect(next *http.Request, earlier []*http.Request) error {
	if len(earlier) > maxRedirects {
		return fmt.Errorf("the server redirected more than %d times", maxRedirects)
	}
	// The referrer would carry a signed URL's query to the next server.
	next.Header.Del("Referer")
	// net/http would hand the login to other ports, to subdomains and to plain HTTP.
	if !sharesLogin(earlier[0].URL, next.URL) {
		next.Header.Del("Authorization")
	}
	return nil
}

// sharesLogin says whether the login for one URL may go to another: only to the same server, and never less protected.
func sharesLogin(first, next *url.URL) bool {
	return next.Host == first.Host && (next.Scheme == first.Scheme || next.Scheme == "https")
}

// guardedTransport holds every request, whether first, redirected or for a registry's token, to the denied networks.
type guardedTransport struct {
	access Access
	tls    *tls.Config
}

func newTransport(access Access, credentials map[string][]byte) (*guardedTransport, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if ca := credential(credentials, keyCA); ca != "" {
		// A mirror may redirect to a public server.
		roots, err := x509.SystemCertPool()
		if err != nil {
			roots = x509.NewCertPool()
		}
		if !roots.AppendCertsFromPEM([]byte(ca)) {
			return nil, Unusable("ca.crt in the Secret of credentialsSecretRef holds no PEM certificate")
		}
		config.RootCAs = roots
	}
	return &guardedTransport{access: access, tls: config}, nil
}

func (t *guardedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	dialer, proxy, err := t.access.route(request.Context(), request.URL)
	if err != nil {
		return nil, err
	}
	// Transparent decompression would change the bytes that the checksum covers.
	transport := &http.Transport{DialContext: dialer.DialContext, Proxy: http.ProxyURL(proxy), TLSClientConfig: t.tls, DisableCompression: true, DisableKeepAlives: true}
	return transport.RoundTrip(request)
}

// route gives the dialer for a URL, and its proxy or nil.
func (a Access) route(ctx context.Context, address *url.URL) (dialer *net.Dialer, proxy *url.URL, err error) {
	if a.Proxy != nil {
		if proxy, err = a.Proxy(address); err != nil {
			return nil, nil, fmt.Errorf("choose a proxy: %w", err)
		}
	}
	if proxy == nil {
		return &net.Dialer{Timeout: dialTimeout, Control: a.Guard.Control}, nil, nil
	}
	// A name that only the proxy can resolve is the proxy's to judge.
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", address.Hostname())
	for _, resolved := range addresses {
		if err := a.Guard.Check(resolved); err != nil {
			return nil, nil, err
		}
	}
	// The operator chose the proxy, so it may be anywhere.
	return &net.Dialer{Timeout: dialTimeout}, proxy, nil
}
