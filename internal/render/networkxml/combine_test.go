package networkxml

import (
	"strings"
	"testing"
)

func TestADHCPHostIsReplacedInOneEditWhereLibvirtCan(t *testing.T) {
	// An edit is +, - or = for a replacement, then the MAC and the last digit of the address.
	for given, wanted := range map[string]string{
		"-a1 +a2":         "=a2",
		"-a1 +b1":         "=b1",
		"-a1 +b2":         "-a1 +b2",
		"-a1 -b2 +a3 +b4": "=a3 =b4",
		"-a1 +a2 +b1":     "=a2 +b1",
		"-a1 -b2 +a2 +b1": "-a1 -b2 +a2 +b1",
		"-a1 -b2 +a2 +b3": "-a1 =b3 +a2",
	} {
		var edits []Edit
		for word := range strings.FieldsSeq(given) {
			edits = append(edits, Edit{Remove: word[0] == '-', Entry: Entry{Section: SectionDHCPHost, MAC: word[1:2], IP: parseIP("10.0.0." + word[2:])}})
		}
		var words []string
		for _, edit := range Combine(edits) {
			sign := "+"
			if edit.Remove {
				sign = "-"
			} else if edit.Replace {
				sign = "="
			}
			words = append(words, sign+edit.Entry.MAC+strings.TrimPrefix(edit.Entry.IP.String(), "10.0.0."))
		}
		want(t, given, strings.Join(words, " "), wanted)
	}
}
