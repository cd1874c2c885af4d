package consolelog

import (
	"bytes"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestText(t *testing.T) {
	for name, c := range map[string]struct{ printed, want string }{
		"plain text stays":             {"grüß\tdich 日本\n\nlogin: ", "grüß\tdich 日本\n\nlogin: "},
		"every line end becomes one":   {"a\r\nb\r\r\nc\n\rd\re\n\r\nf", "a\nb\nc\nd\ne\n\nf"},
		"colours and cursor moves":     {"\x1bc\x1b[?7l\x1b[2J[\x1b[0;32m  OK  \x1b[0m]\x1b(B", "[  OK  ]"},
		"a title and a clipboard":      {"a\x1b]0;title\ab\x1b]52;c;cm0=\x1b\\c", "abc"},
		"a string that never ends":     {"a\x1b]junk\nKernel panic\a", "ajunk\nKernel panic"},
		"single controls":              {"a\x00\a\b\x7f\u009b\u202eb\x1b", "ab"},
		"bytes that are not UTF-8":     {"a\xff\xfe\x9bb", "a\uFFFDb"},
		"a sequence inside a sequence": {"\x1b\x1b[0m[31m", "[31m"},
		"only the end, in whole runes": {"start" + strings.Repeat("€", MaxText), strings.Repeat("€", MaxText/3)},
	} {
		if got := string(Text([]byte(c.printed))); got != c.want {
			t.Errorf("%s: got %.80q, want %.80q", name, got, c.want)
		}
	}
}

func TestAnyOutputBecomesBoundedText(t *testing.T) {
	piece := rapid.OneOf(rapid.SliceOfN(rapid.Byte(), 0, 4), rapid.SampledFrom([][]byte{[]byte("\x1b"), []byte("\x1b["), []byte("\x1b]"), []byte("\r"), []byte("é")}))
	rapid.Check(t, func(t *rapid.T) {
		printed := bytes.Repeat(bytes.Join(rapid.SliceOfN(piece, 0, 12).Draw(t, "pieces"), nil), rapid.SampledFrom([]int{1, 1, 1, 3000}).Draw(t, "times"))
		text := Text(append(printed, "\nthe end"...))
		isControl := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
		if len(text) > MaxText || !utf8.Valid(text) || bytes.ContainsFunc(text, isControl) || !bytes.HasSuffix(text, []byte("the end")) {
			t.Fatalf("got %d bytes: %.200q", len(text), text)
		}
	})
}
