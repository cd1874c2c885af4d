package xmlpatch_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/beevik/etree"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/xmlpatch"
)

const (
	identity = `<name>web</name><uuid>1</uuid><metadata><c:record xmlns:c="` + owner.MetadataNamespace + `">ours</c:record></metadata>`
	disk     = `<disk device="disk"><source file="/a/b"/><target bus="virtio"/></disk>`
	cdrom    = `<disk device="cdrom"><target bus="sata"/></disk>`
	rendered = `<domain type="qemu">` + identity + `<vcpu>1</vcpu><devices>` + disk + cdrom + `<rng/></devices></domain>`
)

type patches = []v1alpha1.XMLPatch

func withXML(op v1alpha1.PatchOp, path, xml string) patches {
	return patches{{Op: op, Path: path, XML: xml}}
}

func withValue(op v1alpha1.PatchOp, path, value string) patches {
	return patches{{Op: op, Path: path, Value: &value}}
}

func remove(path string) patches { return patches{{Op: "Remove", Path: path}} }

func TestPatchesChangeWhatTheyMatchAndNothingElse(t *testing.T) {
	const qemu = `xmlns:qemu="http://libvirt.org/schemas/domain/qemu/1.0"`
	qemuAdded := []string{`type="qemu"`, `type="qemu" ` + qemu, `</domain>`, `<qemu:commandline/></domain>`}
	for name, tc := range map[string]struct {
		patches patches
		changes []string // pairs of old and new text
	}{
		"add appends a child":          {withXML("Add", "/domain/devices", "<watchdog model='i6300esb'/>"), []string{`<rng/>`, `<rng/><watchdog model="i6300esb"/>`}},
		"add reaches every match":      {withXML("Add", "//disk", "<a/><b/>"), []string{`</disk>`, `<a/><b/></disk>`}},
		"layout and comments go":       {withXML("Add", "//rng", "\n<a>\n  <!-- why -->\n  <b>x y</b>\n</a>\n"), []string{`<rng/>`, `<rng><a><b>x y</b></a></rng>`}},
		"replace an attribute":         {withValue("Replace", "/domain/devices/disk[@device='cdrom']/target/@bus", "scsi"), []string{"sata", "scsi"}},
		"replace keeps the place":      {withXML("Replace", "/domain/devices/disk[1]", "<a/><b/>"), []string{disk, "<a/><b/>"}},
		"replace text":                 {withValue("Replace", "/domain/vcpu", "<2>"), []string{"<vcpu>1", "<vcpu>&lt;2&gt;"}},
		"set adds an attribute":        {withValue("Set", "/domain/vcpu/@placement", "static"), []string{"<vcpu>", `<vcpu placement="static">`}},
		"set an attribute of the root": {withValue("Set", "/domain/@type", "kvm"), []string{`"qemu"`, `"kvm"`}},
		"set adds text":                {withValue("Set", "/domain/title", "hi"), []string{"</domain>", "<title>hi</title></domain>"}},
		"set replaces here, adds there": {withXML("Set", "/domain/devices/disk/source", "<source/>"),
			[]string{`<source file="/a/b"/>`, `<source/>`, `"sata"/>`, `"sata"/><source/>`}},
		"set after // only replaces": {withXML("Set", "//source", "<source/>"), []string{` file="/a/b"`, ``}},
		"remove an element":          {remove("/domain/devices/rng"), []string{"<rng/>", ""}},
		"remove an attribute":        {remove("//source/@file"), []string{` file="/a/b"`, ``}},
		"remove nested matches":      {remove("/domain/devices//*"), []string{"<devices>" + disk + cdrom + "<rng/></devices>", "<devices/>"}},
		"a slash in a filter":        {remove("//source[@file='/a/b']/.."), []string{disk, ""}},
		"optional may match nothing": {patches{{Op: "Remove", Path: "/domain/os", Optional: true}}, nil},
		"later patches see earlier ones": {slices.Concat(withXML("Add", "//rng", "<a/>"), withValue("Set", "//a/@b", "c")),
			[]string{"<rng/>", `<rng><a b="c"/></rng>`}},
		"libvirt's prefixes need no declaration": {withXML("Add", "/domain", "<qemu:commandline/>"), qemuAdded},
		"their declaration moves to the root":    {withXML("Add", "/domain", "<qemu:commandline "+qemu+"/>"), qemuAdded},
		"metadata of others": {withXML("Add", "/domain/metadata", `<a:b xmlns:a="urn:a"/>`),
			[]string{"</metadata>", `<a:b xmlns:a="urn:a"/></metadata>`}},
		"a path that turns back again and again": {remove("/domain" + strings.Repeat("/*/..", 200) + "/vcpu"), []string{"<vcpu>1</vcpu>", ""}},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := xmlpatch.ApplyText(rendered, tc.patches)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(strings.NewReplacer(tc.changes...).Replace(rendered), got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestBadPatchesAreNamedWithTheRemedy(t *testing.T) {
	const protected = "cannot be patched"
	for name, tc := range map[string]struct {
		patches patches
		want    string
	}{
		"no match":             {slices.Concat(remove("//rng"), remove("//rng")), "xmlPatches[1] (Remove //rng): the path matches nothing"},
		"absent attribute":     {withValue("Replace", "/domain/vcpu/@x", "1"), "optional: true"},
		"set under no parent":  {withXML("Set", "/domain/os/smbios", "<smbios/>"), "matches nothing"},
		"another kind's root":  {withXML("Set", "/network", "<network/>"), "matches nothing"},
		"unquoted filter":      {patches{{Op: "Remove", Path: "//disk[@device=cdrom]", Optional: true}}, "cannot read the step"},
		"two tests in one":     {remove("//disk[@a='1' and @b='2']"), "cannot read the step"},
		"position zero":        {remove("//disk[0]"), "cannot read the step"},
		"final slash":          {remove("/domain/devices/"), "without a final slash"},
		"attribute of nothing": {remove("/@type"), "cannot read @type"},
		"add to an attribute":  {withXML("Add", "/domain/@type", "<a/>"), "ends in an attribute"},
		"unclosed element":     {withXML("Add", "/domain", "<a>"), "not well-formed"},
		"text as xml":          {withXML("Add", "/domain", "hello"), "text goes in value"},
		"a DTD":                {withXML("Add", "/domain", "<!DOCTYPE a><a/>"), "elements only"},
		"undeclared prefix":    {withXML("Add", "/domain", "<x:a/>"), "add xmlns:x="},
		"text over elements":   {withValue("Set", "/domain/devices", "x"), "write xml in place of value"},
		"text for a filter":    {withValue("Set", "/domain/a[@b='c']", "x"), "write xml with the whole element"},
		"the root":             {withXML("Replace", "/domain", "<domain/>"), "<domain> itself"},
		"the name":             {withValue("Set", "/domain/name", "other"), protected},
		"a second name":        {withXML("Add", "/domain", "<name>other</name>"), protected},
		"the UUID":             {remove("//uuid"), protected},
		"the record":           {remove("/domain/metadata"), protected},
		"a second record":      {withXML("Add", "/domain/metadata", `<record xmlns="`+owner.MetadataNamespace+`"/>`), protected},
		"endless doubling":     {slices.Repeat(withXML("Add", "/domain/devices//*", "<a>"+strings.Repeat("x", 1000)+"</a>"), 64), "narrow the path"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := xmlpatch.ApplyText(rendered, tc.patches); err == nil || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("got %v, want an error with %q", err, tc.want)
			}
		})
	}
}

func TestAnyPatchesKeepTheIdentityAndAFailureChangesNothing(t *testing.T) {
	step := rapid.SampledFrom([]string{"domain", "devices", "disk", "disk[1]", "name", "metadata", "c:record", "*", "..", ".", "", "@type", "@xmlns:c", "[", "'"})
	patch := rapid.Custom(func(t *rapid.T) v1alpha1.XMLPatch {
		p := v1alpha1.XMLPatch{
			Op:       rapid.SampledFrom([]v1alpha1.PatchOp{"Add", "Set", "Replace", "Remove"}).Draw(t, "op"),
			Path:     rapid.SampledFrom([]string{"/", "//", "/domain/"}).Draw(t, "start") + strings.Join(rapid.SliceOfN(step, 1, 3).Draw(t, "steps"), "/"),
			Optional: true,
		}
		if p.Op != "Add" && rapid.Bool().Draw(t, "by value") {
			p.Value = new(rapid.String().Draw(t, "value"))
		} else {
			p.XML = rapid.SampledFrom([]string{"<a/>", "<name>x</name>", "<disk><disk/></disk>"}).Draw(t, "xml")
		}
		return p
	})
	rapid.Check(t, func(t *rapid.T) {
		doc := etree.NewDocument()
		if err := doc.ReadFromString(rendered); err != nil {
			t.Fatal(err)
		}
		failed := xmlpatch.Apply(doc, rapid.SliceOfN(patch, 1, 3).Draw(t, "patches")) != nil
		got, err := doc.WriteToString()
		if err != nil || (failed && got != rendered) {
			t.Fatalf("a failed patch left %s (%v)", got, err)
		}
		again := etree.NewDocument()
		if err := again.ReadFromString(got); err != nil {
			t.Fatalf("%s is not well-formed: %v", got, err)
		}
		if names := again.FindElements("/domain/name"); len(names) != 1 || names[0].Text() != "web" || again.FindElement("/domain/metadata/record[text()='ours']") == nil {
			t.Fatalf("the identity changed: %s", got)
		}
	})
}

func TestMetadataCanBeAddedToBeforeTheRecordIsThere(t *testing.T) {
	const note = `<a:note xmlns:a="urn:a"/>`
	for _, root := range []string{"domain", "network"} {
		add := withXML("Add", "/"+root+"/metadata", note)
		got, err := xmlpatch.ApplyText("<"+root+"/>", slices.Concat(add, add))
		if want := "<" + root + "><metadata>" + note + note + "</metadata></" + root + ">"; err != nil || got != want {
			t.Errorf("got %s (%v), want %s", got, err, want)
		}
	}
}
