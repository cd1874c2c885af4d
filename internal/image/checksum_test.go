package image_test

import (
	"crypto/md5"
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/providerlibvirt/provider-libvirt/internal/image"
)

// sums fills in the checksums of the sample, and wrong ones.
var sums = strings.NewReplacer(
	"$256", fmt.Sprintf("%x", sha256.Sum256(sample())), "$UPPER", fmt.Sprintf("%X", sha256.Sum256(sample())),
	"$384", fmt.Sprintf("%x", sha512.Sum384(sample())), "$512", fmt.Sprintf("%x", sha512.Sum512(sample())), "$md5", fmt.Sprintf("%x", md5.Sum(sample())),
	"$no256", strings.Repeat("0", 64), "$no512", strings.Repeat("0", 128),
).Replace

const signedList = "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n%s\n-----BEGIN PGP SIGNATURE-----\n\niQIzBAEBCAAdFiEE\n=abcd\n-----END PGP SIGNATURE-----\n"

var goodLists = map[string]string{
	"GNU":                  "$no256  other.img\n$256  disk.img\n$no256  disk.img.xz\n$no256  old-disk.img\n",
	"binary mode":          "$256 *disk.img\n$no256 *other.img",
	"relative":             "$512  ./disk.img\n$no512  ./other.img\n",
	"CRLF and a mark":      "\ufeff$UPPER *disk.img\r\n$no256 *other.img\r\n",
	"UTF-16":               must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sums("$256\tdisk.img\r\n"))),
	"BSD":                  "# disk.img: 98304 bytes\nSHA256 (disk.img) = $256\nSHA256 (other (1).img) = $no256\n",
	"OpenSSL":              "SHA2-384(disk.img)= $384\n",
	"signed":               fmt.Sprintf(signedList, "SHA256 (disk.img) = $256"),
	"a digest alone":       "$512\n",
	"of standard input":    "$256  -\n",
	"with its algorithm":   "sha256:$256",
	"several algorithms":   "MD5 (disk.img) = $md5\nSHA256 (disk.img) = $no256\nBLAKE2b (disk.img) = $no512\nSHA512 (disk.img) = $512\n",
	"two of one length":    "# BLAKE2B HASH\n$no512  disk.img\n# SHA512 HASH\n$512  disk.img\n",
	"several folders":      "$no512  arm64/disk.img\n$256  amd64/disk.img\n$no512  disk.img\n",
	"where it was built":   "$256  /build/out/disk.img\n$no256  /build/out/other.img\n",
	"escaped by sha256sum": "\\$no256  other\\nimg\n$256  disk.img\n",
}

// publishing serves the sample at a path that ends in disk.img, and the list at any other.
func publishing(t *testing.T, list string) (source image.Source, fetches *atomic.Int32) {
	fetches = new(atomic.Int32)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "disk.img") {
			sending([]byte(sums(list)))(w, r)
			return
		}
		fetches.Add(1)
		sending(sample())(w, r)
	})
	return image.Source{URL: server + "/amd64/disk.img?download", ChecksumURL: server + "/SUMS"}, fetches
}

func TestPublishedChecksumIsFound(t *testing.T) {
	for name, list := range goodLists {
		t.Run(name, func(t *testing.T) {
			source, _ := publishing(t, list)
			wantSample(t, image.Access{}, source)
		})
	}
	source, _ := publishing(t, "$256  disk-20260101.img\n")
	source.ChecksumURL = strings.Replace(source.ChecksumURL, "SUMS", "disk.img.sha256", 1)
	wantSample(t, image.Access{}, source)
}

func TestImageMustMatchThePublishedChecksum(t *testing.T) {
	for _, list := range []string{"$no256  disk.img\n$256  other.img", "$no512", "$256  disk.img\n$no512  disk.img", fmt.Sprintf(signedList, "$no256  disk.img") + "$256  disk.img\n"} {
		source, _ := publishing(t, list)
		wantFailure(t, image.Access{}, source, unusable, "source.checksumURL lists")
	}
}

func TestUselessListIsNamedBeforeTheImageIsFetched(t *testing.T) {
	for list, phrase := range map[string]string{
		"":                          "holds no checksum",
		"<html>Not Found</html>":    "holds no checksum",
		"$256  other.img\n":         `no checksum for "disk.img", only for "other.img"`,
		"$md5  disk.img\n":          "too weak",
		strings.Repeat("\n", 5*mib): "longer than 4 MiB",
	} {
		source, fetches := publishing(t, list)
		if wantFailure(t, image.Access{}, source, unusable, phrase); fetches.Load() != 0 {
			t.Errorf("%s: the image was fetched", phrase)
		}
	}
}

func TestListGetsTheLoginOnlyOnTheImagesServer(t *testing.T) {
	private := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case password != "hunter22":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/SUMS":
			sending([]byte(sums("$256")))(w, r)
		default:
			sending(sample())(w, r)
		}
	})
	public := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("another server got the login")
		}
		sending([]byte(sums("$256")))(w, r)
	})
	for _, list := range []string{private, public} {
		login := map[string][]byte{"username": []byte("user"), "password": []byte("hunter22")}
		wantSample(t, image.Access{}, image.Source{URL: private + "/disk.img", ChecksumURL: list + "/SUMS", Credentials: login})
		wantSample(t, image.Access{}, image.Source{URL: strings.Replace(private, "://", "://user:hunter22@", 1) + "/disk.img", ChecksumURL: list + "/SUMS"})
	}

	_, err := fetch(t, image.Access{}, image.Source{URL: public, ChecksumURL: strings.Replace(private, "://", "://user:mistyped@", 1) + "/SUMS?signature"})
	if text := fmt.Sprint(err); !strings.Contains(text, private+"/SUMS") || !strings.Contains(text, "401") || strings.Contains(text, "mistyped") || strings.Contains(text, "signature") {
		t.Errorf("got error %v", err)
	}
}

func TestListIsConfinedToTheImageFolder(t *testing.T) {
	access, source := local(t, sample())
	_, outside := local(t, []byte(sums("$256")))
	source.ChecksumURL = outside.URL
	wantFailure(t, access, source, unusable, "outside")
}

// FuzzChecksumList holds that no list lets an image pass whose checksum it does not have.
func FuzzChecksumList(f *testing.F) {
	for _, list := range goodLists {
		f.Add([]byte(sums(list)))
	}
	f.Fuzz(func(t *testing.T, list []byte) {
		access, source := local(t, list)
		source.URL, source.ChecksumURL = source.URL+".raw", source.URL
		must(0, os.WriteFile(strings.TrimPrefix(source.URL, "file://"), noise(512), 0o600))
		if _, err := fetch(t, access, source); !image.IsUnusable(err) {
			t.Fatalf("an image that no list knows: got error %v", err)
		}
	})
}
