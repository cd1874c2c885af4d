package domainxml_test

import (
	"fmt"
	"testing"

	"github.com/beevik/etree"
	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
)

// diskXML is a disk at a target, on a chain of files from the top down.
func diskXML(target string, chain ...string) string {
	var open, end string
	for _, base := range chain[1:] {
		open, end = open+"<backingStore type='file'><source file='"+base+"'/>", end+"</backingStore>"
	}
	return fmt.Sprintf("<disk type='file' device='disk'><driver name='qemu' type='qcow2'/><source file='%s'/>%s<target dev='%s' bus='virtio'/></disk>", chain[0], open+end, target)
}

func withDisks(disks string) string {
	return "<domain><devices>" + disks + "</devices></domain>"
}

func destinations(moves domainxml.Moves) map[string]string {
	to := map[string]string{}
	for from, move := range moves {
		to[from] = move.To
	}
	return to
}

func TestMovesAreFoundWithoutTheSpec(t *testing.T) {
	at := func(chain ...string) string { return diskXML("vda", chain...) }
	recorded := domainxml.Moves{"/a": {To: "/b"}}
	const drive = "<disk device='cdrom'><source file='%s'/><target dev='vda'/></disk>"
	const lun = "<disk type='network'><source protocol='iscsi' name='t/1'><host name='h'%s/></source><target dev='vda'/></disk>"
	for name, tc := range map[string]struct {
		applied, defined, live string
		moves                  domainxml.Moves
		replaced               []string
		sourceless             bool
		want                   string
	}{
		"as declared":                           {applied: at("/a"), defined: at("/a"), live: at("/a")},
		"a snapshot while off":                  {applied: at("/a"), defined: at("/b"), want: "/b"},
		"an edit for the next boot":             {applied: at("/a"), defined: at("/b"), live: at("/a"), want: "/b"},
		"a copy that only the guest knows":      {applied: at("/a"), defined: at("/a"), live: at("/b"), want: "/b"},
		"a new source that awaits a restart":    {applied: at("/a"), defined: at("/a"), live: at("/b"), replaced: []string{"vda"}},
		"a snapshot while a new bus waits":      {applied: at("/a"), defined: at("/a"), live: diskXML("sda", "/b", "/a"), want: "/b"},
		"a second move":                         {applied: at("/b"), moves: recorded, defined: at("/c", "/b"), want: "/c"},
		"a move undone":                         {applied: at("/b"), moves: recorded, defined: at("/a")},
		"undone under a guest that writes on":   {applied: at("/b"), moves: recorded, defined: at("/a"), live: at("/b"), want: "/b"},
		"a moved disk that was detached":        {applied: at("/b"), moves: recorded, want: "/b"},
		"a record that has only the chain":      {applied: at("/b", "/a"), defined: at("/b"), want: "/b"},
		"a source that the spec leaves open":    {applied: at("/a"), defined: at("/b"), sourceless: true},
		"another medium":                        {applied: fmt.Sprintf(drive, "/a"), defined: fmt.Sprintf(drive, "/b")},
		"a port that libvirt filled in is none": {applied: fmt.Sprintf(lun, ""), defined: fmt.Sprintf(lun, " port='3260'")},
	} {
		t.Run(name, func(t *testing.T) {
			slot := domainxml.Slot{Target: "vda", Source: drift.Digest("/a")}
			if tc.sourceless {
				slot.Source = ""
			}
			var live *etree.Element
			if tc.live != "" {
				live = parse(t, withDisks(tc.live))
			}
			applied := domainxml.Applied{Baseline: drift.Baseline{Declared: withDisks(tc.applied)}, Slots: map[string]domainxml.Slot{"root": slot}, Moves: tc.moves}
			want := map[string]string{}
			if tc.want != "" {
				want["/a"] = tc.want
			}
			same(t, destinations(applied.FindMoves(parse(t, withDisks(tc.defined)), live, tc.replaced)), want)
		})
	}
}

func TestDeclaredDisksFollowTheirMoves(t *testing.T) {
	// Hosts hold this text, so every later release must read it.
	moves := domainxml.Moves{"/a": {To: "/b", Disk: "<disk type='file'><driver type='qcow2'/><source file='/b'/></disk>"}}
	const patch = `xmlPatches: [{op: Add, path: /domain/devices, xml: "<disk type='block'><source dev='/a'/><target dev='vda'/></disk>"}]`
	for fields, want := range map[string]string{
		"disks: [{name: root, block: /a}]":                 "vda file /b qcow2 on /a; accepted [], new []",
		"disks: [{name: renamed, block: /a}]":              "vda file /b qcow2 on /a; accepted [], new []",
		"disks: [{name: root, block: /a, bus: scsi}]":      "sda file /b qcow2 on /a; accepted [], new []",
		"disks: [{name: root, block: /a, readOnly: true}]": "vda file /b qcow2 on /a; accepted [], new []",
		patch: "vda file /b qcow2 on /a; accepted [], new []",
		"disks: [{name: root, file: /b, format: qcow2}]":                            "vda file /b qcow2 on /a; accepted [/a], new []",
		"disks: [{name: root, block: /a}, {name: look, block: /b, readOnly: true}]": "vda file /b qcow2 on /a; accepted [], new []",
		"disks: [{name: root, block: /b}, {name: look, block: /a, readOnly: true}]": "vda block /b raw on ; accepted [/a], new []",
		"disks: [{name: root, block: /c}]":                                          "vda block /c raw on ; accepted [], new [/c]",
	} {
		t.Run(fields, func(t *testing.T) {
			in := input(t, fields)
			in.Defined, in.Moves, in.Slots = parse(t, withDisks(diskXML("vda", "/b", "/a"))), moves, map[string]domainxml.Slot{"root": {Target: "vda"}}
			declared := render(t, in)
			disk := declared.XML.FindElement("devices/disk")
			same(t, fmt.Sprintf("%s %s %s %s on %s; accepted %v, new %v", domainxml.Target(disk), drift.Value(disk, "@type"), domainxml.SourceOf(disk),
				drift.Value(disk, "driver/@type"), domainxml.SourceOf(disk.SelectElement("backingStore")), declared.Accepted, declared.NewSources), want)
		})
	}
}

func TestAFilesChainIsReadWhenItIsNewAndBeforeAStart(t *testing.T) {
	base := &libvirtxml.DomainDiskBackingStore{Source: &libvirtxml.DomainDiskSource{File: &libvirtxml.DomainDiskSourceFile{File: "/read"}}}
	for name, tc := range map[string]struct {
		defined        string
		starting, read bool
		want           string
	}{
		"new":              {want: "[/a] "},
		"defined":          {defined: diskXML("vda", "/a", "/defined"), want: "[] /defined"},
		"defined without":  {defined: diskXML("vda", "/a"), want: "[] "},
		"about to start":   {defined: diskXML("vda", "/a", "/defined"), starting: true, want: "[/a] /defined"},
		"read for a start": {defined: diskXML("vda", "/a", "/defined"), starting: true, read: true, want: "[] /read"},
	} {
		t.Run(name, func(t *testing.T) {
			in := input(t, "disks: [{name: a, file: /a, format: qcow2}, {name: raw, file: /raw, format: raw}]")
			in.Defined, in.Starting = parse(t, withDisks(tc.defined)), tc.starting
			if tc.read {
				in.Chains = map[string]*libvirtxml.DomainDiskBackingStore{"/a": base}
			}
			declared := render(t, in)
			same(t, fmt.Sprint(declared.UnreadChains, " ", domainxml.SourceOf(declared.XML.FindElement("devices/disk/backingStore"))), tc.want)
		})
	}
}

func TestAdoptionKeepsASnapshotOnTopOfTheDeclaredDisk(t *testing.T) {
	in := input(t, "disks: [{name: root, target: vda, file: /a, format: qcow2}]")
	in.Adopted, in.Defined = true, parse(t, withDisks(diskXML("vda", "/b", "/a")))
	same(t, destinations(render(t, in).Moves), map[string]string{"/a": "/b"})
}
