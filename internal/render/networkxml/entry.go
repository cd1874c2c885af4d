package networkxml

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/beevik/etree"

	"github.com/providerlibvirt/provider-libvirt/internal/drift"
)

// Section is a list in a network that libvirt can change while the network runs.
type Section string

// The sections.
const (
	SectionRange    Section = "DHCP range"
	SectionDHCPHost Section = "DHCP host"
	SectionDNSHost  Section = "DNS host"
	SectionTXT      Section = "TXT record"
	SectionSRV      Section = "SRV record"
)

// Entry is one item of a section, in a form that compares equal however the XML spells it.
type Entry struct {
	Section Section `json:"section"`
	// IP is a host's address, or the start of a range.
	IP   netip.Addr `json:"ip,omitzero"`
	End  netip.Addr `json:"end,omitzero"`
	MAC  string     `json:"mac,omitempty"`
	DUID string     `json:"duid,omitempty"`
	// Name holds all names of a DNS host, and the service, protocol, domain and target of an SRV record, separated by spaces.
	Name string `json:"name,omitempty"`
	// Value is the rest: a lease time, a text, or port, priority and weight.
	Value string `json:"value,omitempty"`
}

// String names the entry in messages.
func (e Entry) String() string {
	parts := []string{string(e.Section)}
	for _, ip := range []netip.Addr{e.IP, e.End} {
		if ip.IsValid() {
			parts = append(parts, ip.String())
		}
	}
	return strings.Join(strings.Fields(strings.Join(append(parts, e.MAC, e.DUID, e.Name), " ")), " ")
}

func (e Entry) isDHCP() bool {
	return e.Section == SectionRange || e.Section == SectionDHCPHost
}

// keys are the parts that libvirt allows only once in a section.
func (e Entry) keys() []Entry {
	switch e.Section {
	case SectionRange, SectionDNSHost:
		return []Entry{{Section: e.Section, IP: e.IP, End: e.End}}
	case SectionDHCPHost:
		keys := []Entry{{Section: e.Section, IP: e.IP}}
		if e.MAC != "" || e.DUID != "" {
			keys = append(keys, Entry{Section: e.Section, MAC: e.MAC, DUID: e.DUID})
		}
		if e.Name != "" {
			keys = append(keys, Entry{Section: e.Section, Name: strings.ToLower(e.Name), Value: family(e.IP)})
		}
		return keys
	default:
		return []Entry{{Section: e.Section, Name: e.Name}}
	}
}

// entrySet indexes entries by their value, and by the keys on which they can clash.
type entrySet struct {
	has   map[Entry]bool
	byKey map[Entry]Entry
}

func newEntrySet(entries ...Entry) entrySet {
	set := entrySet{has: map[Entry]bool{}, byKey: map[Entry]Entry{}}
	for _, e := range entries {
		set.add(e)
	}
	return set
}

func (s entrySet) add(e Entry) {
	s.has[e] = true
	for _, key := range e.keys() {
		s.byKey[key] = e
	}
}

func (s entrySet) clash(e Entry) (Entry, bool) {
	for _, key := range e.keys() {
		if other, ok := s.byKey[key]; ok {
			return other, true
		}
	}
	return Entry{}, false
}

// item is an entry in a document.
type item struct {
	Entry
	element *etree.Element
	// subnet is the index of a DHCP entry's subnet, and -1 for others.
	subnet int
}

func readEntry(section Section, element *etree.Element) Entry {
	get := func(name string) string { return element.SelectAttrValue(name, "") }
	e := Entry{Section: section}
	switch section {
	case SectionRange:
		e.IP, e.End, e.Value = parseIP(get("start")), parseIP(get("end")), leaseSeconds(element)
	case SectionDHCPHost:
		e.IP, e.MAC, e.DUID, e.Name, e.Value = parseIP(get("ip")), strings.ToLower(get("mac")), strings.ToLower(get("id")), get("name"), leaseSeconds(element)
	case SectionDNSHost:
		var names []string
		for _, name := range element.SelectElements("hostname") {
			names = append(names, name.Text())
		}
		e.IP, e.Name = parseIP(get("ip")), strings.Join(names, " ")
	case SectionTXT:
		e.Name, e.Value = get("name"), get("value")
	case SectionSRV:
		e.Name = strings.Join([]string{get("service"), get("protocol"), get("domain"), get("target")}, " ")
		e.Value = fmt.Sprint(number(get("port")), number(get("priority")), number(get("weight")))
	}
	return e
}

func leaseSeconds(element *etree.Element) string {
	if element.SelectElement("lease") == nil {
		return ""
	}
	unit := cmp.Or(map[string]int{"seconds": 1, "hours": 3600}[drift.Value(element, "lease/@unit")], 60)
	return strconv.Itoa(unit * number(drift.Value(element, "lease/@expiry")))
}

// Edit is one change to one entry.
type Edit struct {
	Remove bool
	// Replace puts a DHCP host in the place of the one that has its MAC, name or address.
	Replace bool
	Entry   Entry
	// Subnet is the index that libvirt needs for a DHCP entry, and -1 for others.
	Subnet int
	XML    string
}

// Combine makes one edit of a DHCP host's removal and the addition of its successor.
// libvirt reloads the network's firewall rules for each edit of a DHCP host, and packets are lost meanwhile.
func Combine(edits []Edit) []Edit {
	edits = slices.Clone(edits)
	for i := 0; i < len(edits); i++ {
		added := edits[i]
		if added.Remove || added.Entry.Section != SectionDHCPHost {
			continue
		}
		// It takes the place of the removal, so no other entry that is yet to go may be in its way.
		inTheWay := func(other Edit) bool {
			_, clashes := newEntrySet(other.Entry).clash(added.Entry)
			return other.Remove && clashes
		}
		at := slices.IndexFunc(edits[:i], inTheWay)
		if at < 0 || slices.ContainsFunc(edits[at+1:], inTheWay) || edits[at].Subnet != added.Subnet || !edits[at].Entry.isFoundBy(added.Entry) {
			continue
		}
		added.Replace = true
		edits[at] = added
		edits = slices.Delete(edits, i, i+1)
		i--
	}
	return edits
}

// isFoundBy says whether libvirt takes a DHCP host for the one that another is to replace.
func (e Entry) isFoundBy(other Entry) bool {
	return e.IP == other.IP || e.MAC != "" && e.MAC == other.MAC || e.Name != "" && e.Name == other.Name
}

func (i item) add() Edit {
	return Edit{Entry: i.Entry, Subnet: i.subnet, XML: drift.Format(i.element)}
}

func (i item) remove() Edit {
	edit := i.add()
	edit.Remove = true
	// Given names too, libvirt would also match every other address that has one of them.
	if i.Section == SectionDNSHost {
		edit.XML = drift.Format(newElement("host", "ip", i.IP.String()))
	}
	return edit
}

// ConflictError means that an entry, subnet or name is someone else's.
type ConflictError struct{ Message string }

func (e *ConflictError) Error() string { return e.Message }

func conflict(format string, args ...any) error {
	return &ConflictError{Message: fmt.Sprintf(format, args...)}
}
