package image_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/providerlibvirt/provider-libvirt/internal/image"
)

func redirecting(to string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, to, http.StatusFound) }
}

func requiring(authorization string, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != authorization {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	}
}

const basicLogin = "Basic cmVhZGVyOm9wZW4tc2VzYW1l"

var login = map[string][]byte{"username": []byte("reader"), "password": []byte("open-sesame\n")}

func withLogin(address string) string {
	return strings.Replace(address, "://", "://reader:open-sesame@", 1)
}

func TestLogins(t *testing.T) {
	basic := serve(t, requiring(basicLogin, sending(sample())))
	wantSample(t, image.Access{}, image.Source{URL: basic, Credentials: login})
	wantSample(t, image.Access{}, image.Source{URL: withLogin(basic)})
	wantFailure(t, image.Access{}, image.Source{URL: basic}, broken, "401 Unauthorized: check the Secret")

	bearer := serve(t, requiring("Bearer abcd", sending(sample())))
	wantSample(t, image.Access{}, image.Source{URL: bearer, Credentials: map[string][]byte{"token": []byte("abcd")}})
	wantSample(t, image.Access{}, image.Source{URL: bearer, Credentials: map[string][]byte{"token": []byte("\ufeffabcd\r\n")}})
}

func TestRedirectToAnotherServerCarriesNoSecret(t *testing.T) {
	other := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("Authorization") + r.Referer(); got != "" {
			t.Errorf("the second server was sent %q", got)
		}
		sending(sample())(w, r)
	})
	first := serve(t, requiring(basicLogin, redirecting(other)))
	wantSample(t, image.Access{}, image.Source{URL: first + "?signature=abcd", Credentials: login})
}

func TestPrivateCA(t *testing.T) {
	server := httptest.NewUnstartedServer(sending(sample()))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	trusting := func(ca []byte) image.Source {
		return image.Source{URL: server.URL, Credentials: map[string][]byte{"ca.crt": ca}}
	}
	wantSample(t, image.Access{}, trusting(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	wantFailure(t, image.Access{}, trusting(nil), broken, "put ca.crt in the Secret")
	wantFailure(t, image.Access{}, trusting([]byte("text")), unusable, "no PEM certificate")
}

func TestContentEncodingDoesNotChangeWhatTheChecksumCovers(t *testing.T) {
	archive := gzipped(sample())
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		sending(archive)(w, r)
	})
	wantSample(t, image.Access{}, image.Source{URL: address, Checksum: checksum(archive)})
}

func TestBrokenTransfersAreWorthARetry(t *testing.T) {
	half := func(w http.ResponseWriter) {
		_, _ = w.Write(sample()[:80_000])
		_ = http.NewResponseController(w).Flush()
	}
	for text, handler := range map[string]http.HandlerFunc{
		"404 Not Found":         http.NotFound,
		"more than 10 times":    redirecting("/again"),
		"broke off after 80000": func(w http.ResponseWriter, _ *http.Request) { half(w); panic(http.ErrAbortHandler) },
		"bytes: unexpected EOF": func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "90000"); half(w) },
		"206 Partial Content":   func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusPartialContent) },
	} {
		wantFailure(t, image.Access{}, image.Source{URL: serve(t, handler)}, broken, text)
	}
	for _, before := range []func(http.ResponseWriter){half, func(http.ResponseWriter) {}} {
		silent := serve(t, func(w http.ResponseWriter, r *http.Request) { before(w); <-r.Context().Done() })
		wantFailure(t, image.Access{Patience: 50 * time.Millisecond}, image.Source{URL: silent}, broken, "sent nothing for 50ms")
	}
}

func TestAServerThatOnlyTricklesIsGivenUp(t *testing.T) {
	trickle := serve(t, func(w http.ResponseWriter, r *http.Request) {
		for ticks := time.Tick(time.Millisecond); r.Context().Err() == nil; <-ticks {
			_, _ = w.Write([]byte{0})
			_ = http.NewResponseController(w).Flush()
		}
	})
	wantFailure(t, image.Access{Patience: time.Second}, image.Source{URL: trickle}, broken, "less than 2Mi in 1s")
}

func TestErrorsHoldNoCredentials(t *testing.T) {
	closed := httptest.NewServer(nil)
	closed.Close()
	badRedirect := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", withLogin(closed.URL)+"/%zz?signature=s3cr3t")
		w.WriteHeader(http.StatusFound)
	})
	for _, address := range []string{closed.URL, badRedirect, serve(t, http.NotFound), closed.URL + "/%zz", "oci://" + closed.Listener.Addr().String() + "/UPPER"} {
		source := image.Source{URL: withLogin(address) + "?signature=s3cr3t"}
		_, err := fetch(t, image.Access{}, source)
		if err == nil {
			t.Fatalf("%s did not fail", address)
		}
		for _, secret := range []string{"reader", "open-sesame", "s3cr3t"} {
			if shown := fmt.Sprintf("%s: %+v", image.Describe(source.URL), err); strings.Contains(shown, secret) {
				t.Errorf("%q is in: %s", secret, shown)
			}
		}
	}
}

func TestEachHopIsRoutedAnew(t *testing.T) {
	mirror := must(url.Parse(serve(t, http.NotFound)))
	proxy := must(url.Parse(serve(t, sending(sample()))))
	access := image.Access{Proxy: func(address *url.URL) (*url.URL, error) {
		return map[string]*url.URL{mirror.Host: proxy}[address.Host], nil
	}}
	wantSample(t, access, image.Source{URL: serve(t, redirecting(mirror.String()))})
}
