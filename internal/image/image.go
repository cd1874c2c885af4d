// Package image streams a disk image from where it is served: it fetches, verifies, unpacks and inspects it,
// and keeps no more than its start in memory. It converts nothing, and trusts nothing that an image says.
// It also exports disks to the same kinds of server.
package image

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"time"

	"github.com/providerlibvirt/provider-libvirt/internal/netguard"
)

const (
	// MaxSize bounds an image once it is unpacked.
	MaxSize = 2 << 40
	// defaultPatience is how long a server may send nothing.
	defaultPatience = 2 * time.Minute
	// minPerPatience is the least that a server must send in that time.
	minPerPatience = 2 << 20
	bufferSize     = 64 << 10
)

// Source says where an image is and how to get it.
type Source struct {
	URL string
	// File is read in place of the URL, if it is set.
	File *File
	// Checksum is "sha256:HEX", "sha512:HEX" or empty.
	Checksum string
	// ChecksumURL is where the checksum is published, if it is not declared.
	ChecksumURL string
	// Member names the disk in a tar archive. It is empty for the archive's only disk.
	Member string
	// Verbatim asks for the bytes as served, which need not be a disk.
	Verbatim bool
	// Credentials has the keys of the user's Secret.
	Credentials map[string][]byte
	// Arch is the host's architecture, as libvirt spells it. It picks one image of an OCI index.
	Arch string
}

// Access is what the provider's operator lets an import reach.
type Access struct {
	Guard netguard.Guard
	// Dir holds the file:// images. There are none if it is empty.
	Dir string
	// Proxy picks the proxy for a URL, or none. It may be nil.
	Proxy func(*url.URL) (*url.URL, error)
	// Patience is how long a server may take to send 2Mi. It defaults to two minutes.
	Patience time.Duration
}

// UnusableError is a fault of the image or of its description, which trying again at once will not cure.
type UnusableError struct {
	Reason string
}

func (e *UnusableError) Error() string {
	return e.Reason
}

// IsUnusable says whether err is an UnusableError.
func IsUnusable(err error) bool {
	_, ok := errors.AsType[*UnusableError](err)
	return ok
}

// Unusable makes an UnusableError.
func Unusable(format string, args ...any) error {
	return &UnusableError{Reason: fmt.Sprintf(format, args...)}
}

// Image reads as the unpacked image. Its io.EOF comes only once all of it has arrived and been verified.
type Image struct {
	Header
	// Length is the image's length once it is unpacked, or 0 if that is not known before the end. It counts the footer of a fixed vhd.
	Length int64
	// Verbatim says that the image must be stored as it is.
	Verbatim bool

	served  *servedReader
	archive *archive
	content io.Reader
	// compressed says that a few served bytes can stand for very many.
	compressed     bool
	read, capacity int64
	hide           func(error) error
}

// Open starts to fetch an image and inspects its start. The caller closes it.
// No error, from here or from Read, holds a URL's login or query.
func Open(ctx context.Context, access Access, source Source) (*Image, error) {
	address, err := url.Parse(source.URL)
	if err != nil {
		return nil, Unusable("source.url is not a URL: percent-encode any special character in it")
	}
	i := &Image{Verbatim: source.Verbatim, hide: hider(address, source.Credentials)}
	digest, err := digestOf(ctx, access, source, address)
	if err != nil {
		return nil, i.hide(err)
	}
	if i.served, err = openServed(ctx, access, source, address); err != nil {
		return nil, i.hide(err)
	}
	i.served.digest, i.Length = digest, max(i.served.body.length, 0)
	if source.Verbatim {
		err = i.keepAsServed()
	} else {
		err = i.unpack(source.Member)
	}
	if err != nil {
		err = i.hide(i.rootCause(err))
		i.Close()
		return nil, err
	}
	return i, nil
}

// keepAsServed takes any content but one that could make the host open another file.
func (i *Image) keepAsServed() (err error) {
	content := &head{rest: i.served}
	if i.Header, err = inspectFormat(content); i.Format != FormatQcow2 && i.Format != FormatISO {
		i.Header = Header{Format: FormatRaw}
	}
	i.content = content
	return err
}

// unpack finds the disk: the content may be compressed, and may be a tar archive, whose member may be compressed too.
func (i *Image) unpack(member string) error {
	content, err := i.decompress(i.served)
	if err != nil {
		return err
	}
	if isTar(content.start()) {
		var disk io.Reader
		if i.archive, disk, i.Length, err = openArchive(content, member); err != nil {
			return err
		}
		if content, err = i.decompress(disk); err != nil {
			return err
		}
	} else if member != "" {
		return Unusable("the content is not a tar archive, OVA or Vagrant box: drop source.member")
	}
	if i.Header, err = Inspect(content); err != nil {
		return err
	}
	i.content = content
	switch i.Format {
	case FormatRaw, FormatISO:
		i.content = withoutVHDFooter(content)
	case FormatVHD:
		useStatedSize(content.start())
	}
	return nil
}

// decompress gives what a compressed source holds, and any other source as it is.
func (i *Image) decompress(source io.Reader) (*head, error) {
	packed := bufio.NewReaderSize(source, bufferSize)
	magic, _ := packed.Peek(longestMagic) // The next read gets the error.
	c, compressed := compressionOf(magic)
	if !compressed {
		content := &head{rest: packed}
		return content, content.fill(HeaderSize)
	}
	i.compressed, i.Length = true, 0
	content := &head{rest: c.open(packed)}
	if err := content.fill(HeaderSize); err != nil || !isInitrd(content.start()) {
		return content, err
	}
	// What follows a disk is a signature or padding. What follows an initrd's archive is its next one, which the kernel needs.
	content = &head{rest: io.MultiReader(content, &afterPadding{source: packed})}
	return content, content.fill(HeaderSize)
}

func isInitrd(start []byte) bool {
	return bytes.HasPrefix(start, []byte("070701")) || bytes.HasPrefix(start, []byte("070702"))
}

// Size is what a guest sees, or 0 if that is not known before the end. A raw image that exceeds the volume's capacity
// by no more than a vhd's footer counts as fitting, until its end tells.
func (i *Image) Size() int64 {
	switch {
	case i.VirtualSize != 0:
		return i.VirtualSize
	case !i.Verbatim && i.capacity != 0 && i.Length > i.capacity && i.Length <= i.capacity+vhdFooterSize:
		return i.capacity
	default:
		return i.Length
	}
}

// LeastRoom is the space that the image is known to need. A compressed image is taken to be no smaller once it is unpacked.
func (i *Image) LeastRoom() int64 {
	served := max(i.served.body.length, 0)
	if i.archive != nil {
		return min(served, i.archive.diskLength)
	}
	return served
}

// Limit tells the capacity of the image's volume, or 0 for none. Read fails once the image is too long for that.
func (i *Image) Limit(capacity int64) {
	i.capacity = capacity
}

func (i *Image) checkLength() error {
	switch size := max(i.capacity, i.VirtualSize); {
	case i.read > MaxSize:
		return Unusable("the image is larger than 2Ti, the most that is imported: copy it to the host and adopt it")
	case i.VirtualSize == 0 && size != 0 && i.read > size:
		return Unusable("the image is larger than the volume's %d bytes: raise capacity, or leave it out", size)
	case i.VirtualSize != 0 && (i.compressed || i.archive != nil) && i.read > 2*size+i.Overhead:
		return Unusable("the %s image unpacks to more than twice the volume's %d bytes: if it is sound, raise capacity, or serve it unpacked", FormatName(i.Format), size)
	}
	return nil
}

func (i *Image) Read(p []byte) (int, error) {
	n, err := i.content.Read(p)
	i.read += int64(n)
	if tooLong := i.checkLength(); tooLong != nil {
		return 0, tooLong
	}
	if errors.Is(err, io.EOF) {
		if err = i.verify(); err == nil {
			return n, io.EOF
		}
	}
	if err != nil {
		return n, i.hide(i.rootCause(err))
	}
	return n, nil
}

// verify makes the checks that need all that is served.
func (i *Image) verify() error {
	if i.archive != nil {
		if err := i.archive.checkRest(); err != nil {
			return err
		}
	}
	if err := i.served.verify(); err != nil {
		return err
	}
	if i.read < i.MinLength {
		return fmt.Errorf("the image ends after %d bytes, before its own tables: it is truncated", i.read)
	}
	return nil
}

// rootCause prefers a failure of the transfer to what a decompressor made of it.
// Damage in content that has the right checksum is the publisher's, and fetching it again cannot help.
func (i *Image) rootCause(err error) error {
	if cause := i.served.err; cause != nil && !errors.Is(cause, io.EOF) {
		return cause
	}
	if !IsUnusable(err) && i.served.digest != nil && i.served.verify() == nil {
		return Unusable("%v", err)
	}
	return err
}

// Progress gives the bytes received and their expected total, which is -1 if unknown. It may be called during a Read.
func (i *Image) Progress() (received, total int64) {
	return i.served.received.Load(), i.served.body.length
}

// Close ends the transfer. It may be called during a Read.
func (i *Image) Close() {
	i.served.close()
}
