package image

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// other is content that is no disk. Taken for a raw image, it would give a volume that is Ready and does not boot.
type other struct {
	name, remedy string
}

const (
	unpackByHand = "serve the disk image that is inside it"
	checkURL     = "check source.url, and whether the server wants a login"
)

var otherSignatures = []struct {
	signature
	other
}{
	{signature{0, "PK\x03\x04"}, other{"a zip archive", unpackByHand}},
	{signature{0, "PK\x05\x06"}, other{"a zip archive", unpackByHand}},
	{signature{0, "PK\x07\x08"}, other{"a zip archive", unpackByHand}},
	{signature{0, "7z\xbc\xaf\x27\x1c"}, other{"a 7z archive", unpackByHand}},
	{signature{0, "Rar!\x1a\x07"}, other{"a rar archive", unpackByHand}},
	{signature{0, "\x04\x22\x4d\x18"}, other{"an lz4 archive", unpackByHand}},
	{signature{0, "\x02\x21\x4c\x18"}, other{"an lz4 archive", unpackByHand}},
	{signature{0, "\x5d\x00\x00"}, other{"an lzma archive", unpackByHand}},
	{signature{0, "LZIP"}, other{"an lzip archive", unpackByHand}},
	{signature{0, "\x89LZO\x00"}, other{"an lzop archive", unpackByHand}},
	{signature{0, "\x1f\x9d"}, other{"a compress (.Z) archive", unpackByHand}},
	{signature{0, "070707"}, other{"a cpio archive", unpackByHand}},
	{signature{0, "\xc7\x71"}, other{"a cpio archive", unpackByHand}},
	{signature{0, "!<arch>\n"}, other{"an ar archive, such as a Debian package", unpackByHand}},
	{signature{0, "\xed\xab\xee\xdb"}, other{"an rpm archive", unpackByHand}},
	{signature{0, "MSCF\x00\x00\x00\x00"}, other{"a cab archive", unpackByHand}},
	{signature{0, "MSWIM\x00"}, other{"a wim archive", unpackByHand}},
	{signature{0, "xar!"}, other{"a xar archive", unpackByHand}},
	{signature{0, "VMA\x00"}, other{"a vma archive of Proxmox", unpackByHand}},
	{signature{0, "%PDF-"}, other{"a PDF document", checkURL}},
	{signature{0, "\x89PNG\r\n"}, other{"a picture", checkURL}},
	{signature{0, "\xff\xd8\xff"}, other{"a picture", checkURL}},
	{signature{0, "d8:announce"}, other{"a torrent", "use the address of the file itself"}},
	{signature{0, "version https://git-lfs."}, other{"a Git LFS pointer", "use the address of the file itself"}},
}

// describeOther says what content is that has no disk format's signature, or nil if it may be a raw disk.
// The archive of an initrd passes, since a kernel boots from it as it is.
func describeOther(start []byte) *other {
	if isTar(start) {
		return &other{"a tar archive inside another", unpackByHand}
	}
	if c, compressed := compressionOf(start); compressed {
		return &other{"a " + c.name + " archive inside another", "compress the image only once"}
	}
	for _, o := range otherSignatures {
		// Boot code can start with any of the shorter signatures.
		if o.in(start) && !bootSignature.in(start) {
			return &o.other
		}
	}
	switch kind := http.DetectContentType(start); {
	case strings.HasPrefix(kind, "text/html") || strings.HasPrefix(kind, "text/xml") || (bytes.HasPrefix(start, []byte("{")) && json.Valid(start)):
		return &other{"a web page (HTML, XML or JSON)", checkURL}
	case !isText(start):
		return nil
	case len(parseChecksums(start)) > 0:
		return &other{"a text with a list of checksums", "give its address as source.checksumURL, and the image's as source.url"}
	default:
		return &other{"text", checkURL}
	}
}

// isText goes by the absence of control characters. Whole sectors without a line break are a pattern on a disk.
func isText(start []byte) bool {
	text := decodeText(start)
	if len(start)%sectorSize == 0 && !strings.ContainsAny(text, "\r\n") {
		return false
	}
	return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' && !strings.ContainsRune("\t\n\f\r\x1b", r) })
}

// decodeText follows a byte order mark, and drops it.
func decodeText(raw []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), raw) // These decoders replace what they cannot read.
	return string(text)
}
