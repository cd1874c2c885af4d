package owner

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxNameLength leaves room for what libvirt appends to a name when it makes a file of it.
const MaxNameLength = 240

// IsUsableName reports whether a resource can have a libvirt name: it must be one file name on the host, and fit into an annotation.
func IsUsableName(name string) bool {
	unfit := func(r rune) bool { return r == '/' || !unicode.IsPrint(r) }
	return len(name) <= MaxNameLength && name != "." && name != ".." && utf8.ValidString(name) && !strings.ContainsFunc(name, unfit) && name == strings.TrimSpace(name)
}
