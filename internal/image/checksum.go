package image

import (
	"context"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"net/url"
	"slices"
	"strings"
)

// maxListSize bounds a list of checksums.
const maxListSize = 4 << 20

// algorithm is a checksum that is strong enough to trust.
type algorithm struct {
	name    string
	size    int
	newHash func() hash.Hash
}

// algorithms has the strongest first.
var algorithms = []algorithm{{"sha512", sha512.Size, sha512.New}, {"sha384", sha512.Size384, sha512.New384}, {"sha256", sha256.Size, sha256.New}}

// digest checks a checksum. A nil digest accepts anything.
type digest struct {
	algorithm string
	hash      hash.Hash
	// accepted has values in lower-case hex. A list may have several of one length for a file, without saying which algorithm each is of.
	accepted []string
	// published says that they come from a list.
	published bool
}

// digestOf gives the digest for a source's checksum, which it may have to fetch.
func digestOf(ctx context.Context, access Access, source Source, image *url.URL) (*digest, error) {
	if source.ChecksumURL != "" {
		return publishedDigest(ctx, access, source, image)
	}
	if source.Checksum == "" {
		return nil, nil
	}
	name, text, _ := strings.Cut(source.Checksum, ":")
	want, err := hex.DecodeString(text)
	for _, a := range algorithms {
		if err == nil && a.name == name && a.size == len(want) {
			return &digest{algorithm: name, hash: a.newHash(), accepted: []string{hex.EncodeToString(want)}}, nil
		}
	}
	return nil, Unusable("write source.checksum as sha256: and 64 hex digits, or sha512: and 128")
}

func publishedDigest(ctx context.Context, access Access, source Source, image *url.URL) (*digest, error) {
	address, err := url.Parse(source.ChecksumURL)
	if err != nil || address.Scheme == "oci" {
		return nil, Unusable("source.checksumURL is not the URL of a file: percent-encode any special character in it")
	}
	hide := hider(address, source.Credentials)
	// The login is for the image's server, as in a redirect. A CA is for any.
	switch {
	case address.Scheme == "s3":
		// The Secret names the server, so its keys go nowhere else.
	case !sharesLogin(image, address):
		source.Credentials = map[string][]byte{keyCA: source.Credentials[keyCA]}
	case address.User == nil:
		address.User = image.User
	}
	list, err := fetchList(ctx, access, source, address)
	var d *digest
	if err == nil {
		d, err = pickChecksum(parseChecksums(list), image.Path, address.Path)
	}
	if err != nil {
		return nil, hide(fmt.Errorf("source.checksumURL %s: %w", Describe(source.ChecksumURL), err))
	}
	return d, nil
}

func fetchList(ctx context.Context, access Access, source Source, address *url.URL) ([]byte, error) {
	served, err := openServed(ctx, access, source, address)
	if err != nil {
		return nil, err
	}
	defer served.close()
	list, err := io.ReadAll(io.LimitReader(served, maxListSize+1))
	if len(list) > maxListSize {
		return nil, Unusable("it is longer than %d MiB, so it is no list of checksums", maxListSize>>20)
	}
	return list, err
}

func (d *digest) add(p []byte) {
	if d != nil {
		d.hash.Write(p)
	}
}

func (d *digest) verify() error {
	if d == nil {
		return nil
	}
	switch got := hex.EncodeToString(d.hash.Sum(nil)); {
	case slices.Contains(d.accepted, got):
		return nil
	case d.published:
		return Unusable("the checksum of what was served is %s:%s, and source.checksumURL lists %[1]s:%[3]s: check that both URLs are of one release", d.algorithm, got, d.accepted[0])
	default:
		return Unusable("the checksum of what was served is %s:%s, not the declared %[1]s:%[3]s: correct source.url, or create a new Volume with the right checksum", d.algorithm, got, d.accepted[0])
	}
}
