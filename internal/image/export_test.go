package image

import (
	"context"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"

	"github.com/providerlibvirt/provider-libvirt/internal/netguard"
)

func fileOf(content string, length int64) []File {
	return []File{{Name: "root", Length: length, Open: func(context.Context) io.ReadCloser { return io.NopCloser(strings.NewReader(content)) }}}
}

// Behind a proxy the guard judges an address before anything is dialed.
func TestExportsAndS3SourcesObeyTheGuard(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was asked for", r.URL) }))
	defer server.Close()
	guard, err := netguard.Parse("loopback")
	if err != nil {
		t.Fatal(err)
	}
	access := Access{Guard: guard, Proxy: func(*url.URL) (*url.URL, error) { return url.Parse(server.URL) }}
	credentials := map[string][]byte{keyEndpoint: []byte(server.URL), keyAccessKeyID: []byte("someone"), keySecretAccessKey: []byte("something")}
	results := map[string]error{}
	_, results["a source"] = Open(t.Context(), access, Source{URL: "s3://images/a.qcow2", Credentials: credentials})
	for _, address := range []string{"s3://backups", "oci://" + server.Listener.Addr().String() + "/backups"} {
		to := Destination{Access: access, URL: address, Name: "snap", Credentials: credentials}
		_, results["send to "+address] = to.Send(t.Context(), "id", fileOf("a", 1))
		results["remove from "+address] = to.Remove(t.Context(), "id", fileOf("a", 1))
	}
	for name, err := range results {
		if err == nil || !strings.Contains(err.Error(), "denied network") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestS3SecretAsPeopleWriteIt(t *testing.T) {
	for endpoint, want := range map[string]string{
		"s3.example":                     "https://s3.example",
		" http://s3.example:9000/\r\n":   "http://s3.example:9000",
		"\ufeffs3.example\r\n":           "https://s3.example",
		"\xff\xfes\x003\x00\r\x00\n\x00": "https://s3",
		"":                               "needs the key endpoint",
		"https://s3.example/bucket":      "the server alone",
		"https://me:password@s3.example": "the server alone",
		"s3://bucket":                    "the server alone",
	} {
		client, err := s3Client(http.DefaultTransport, map[string][]byte{keyEndpoint: []byte(endpoint)})
		if (err == nil && client.EndpointURL().String() != want) || (err != nil && !strings.Contains(err.Error(), want)) {
			t.Errorf("%q: got %v, want %s", endpoint, err, want)
		}
	}
	if _, err := s3Client(http.DefaultTransport, map[string][]byte{keyEndpoint: []byte("s3.example"), keyAccessKeyID: []byte("a")}); !IsUnusable(err) {
		t.Errorf("half a login: got %v", err)
	}
}

func TestFileOfAnotherLengthIsNotExported(t *testing.T) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	to := Destination{URL: "oci://" + server.Listener.Addr().String() + "/backups", Name: "snap"}
	for content, want := range map[string]string{"abc": "ends after 3 of its 4 bytes", "abcde": "no longer has 4 bytes"} {
		if _, err := to.Send(t.Context(), "id", fileOf(content, 4)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", content, err, want)
		}
		if err := to.Check(t.Context(), "id", fileOf(content, 4)); !errors.Is(err, ErrMissing) {
			t.Errorf("%q: got %v, want nothing exported", content, err)
		}
	}
}
