package consolelog

import (
	"bytes"
	"regexp"
	"unicode"
	"unicode/utf8"
)

// MaxText is how many bytes of a log are shown.
const MaxText = 64 << 10

var (
	// escape matches a terminal's control sequences: those with parameters, those with a string, and the short ones.
	// A string must end on its line. A terminal would wait for ever, and one stray byte would then hide the rest of the log.
	escape  = regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\a\x1b\n]*(?:\a|\x1b\\)|[ -/]*[0-~])`)
	lineEnd = regexp.MustCompile(`\r+\n|\n\r*|\r+`)
)

// Text turns what a guest printed into UTF-8 that does nothing to a terminal, and keeps its last MaxText bytes.
func Text(printed []byte) []byte {
	text := escape.ReplaceAll(bytes.ToValidUTF8(printed, []byte(string(utf8.RuneError))), nil)
	text = bytes.Map(func(r rune) rune {
		if r == '\n' || r == '\t' || unicode.IsGraphic(r) {
			return r
		}
		return -1
	}, lineEnd.ReplaceAll(text, []byte("\n")))
	text = text[max(0, len(text)-MaxText):]
	for len(text) > 0 && (!utf8.RuneStart(text[0]) || text[0] == '\n') {
		text = text[1:]
	}
	return bytes.Clone(text)
}
