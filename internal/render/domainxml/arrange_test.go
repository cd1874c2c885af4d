package domainxml_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/beevik/etree"

	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
)

// machine follows a domain through edits. Its definition is what was last sent to libvirt, with the disks in libvirt's order.
type machine struct {
	defined  *etree.Element
	baseline drift.Baseline
	slots    map[string]domainxml.Slot
	adopted  bool
}

// sortDisks orders disks by the first appearance of their bus, and then by target.
func sortDisks(domain *etree.Element) *etree.Element {
	unsorted := domainxml.Devices(domain, "disk")
	bus := func(disk *etree.Element) int {
		return slices.IndexFunc(unsorted, func(other *etree.Element) bool {
			return drift.Value(other, "target/@bus") == drift.Value(disk, "target/@bus")
		})
	}
	for i, disk := range slices.SortedFunc(slices.Values(unsorted), func(a, b *etree.Element) int {
		return cmp.Or(bus(a)-bus(b), strings.Compare(domainxml.Target(a), domainxml.Target(b)))
	}) {
		disk.Parent().InsertChildAt(i, disk)
	}
	return domain
}

func created(t *testing.T, fields string) *machine {
	t.Helper()
	declared := render(t, input(t, fields))
	return &machine{defined: sortDisks(declared.Initial()), baseline: domainxml.Schema.Declare(declared.XML), slots: declared.Slots}
}

func handMade(t *testing.T, body string) *machine {
	t.Helper()
	return &machine{adopted: true, defined: parse(t, "<domain type='kvm'><name>web</name><uuid>u</uuid>"+body+"</domain>")}
}

// apply returns the number of changes.
func (m *machine) apply(t *testing.T, fields string) (int, error) {
	t.Helper()
	in := domainxml.Input{Name: "web", UUID: "u", Spec: parameters(t, fields), Hardware: domainxml.Observe(m.defined), Adopted: true}
	if !m.adopted {
		in = input(t, fields)
	}
	in.Defined, in.Slots = m.defined, m.slots
	declared, err := domainxml.Render(in)
	if err != nil {
		return 0, err
	}
	result, err := declared.Merge(m.baseline, m.defined)
	if err == nil {
		m.defined, m.baseline, m.slots = sortDisks(result.Merged), result.Baseline, declared.Slots
	}
	return len(result.Changes), err
}

// edit applies each spec, and requires that applying it again changes nothing.
func (m *machine) edit(t *testing.T, specs ...string) *machine {
	t.Helper()
	for _, fields := range specs {
		_, err := m.apply(t, fields)
		must(t, err)
		changes, err := m.apply(t, fields)
		must(t, err)
		same(t, changes, 0)
	}
	return m
}

// disks writes the field for entries such as "a bus: scsi". Each has a block device of its name.
func disks(entries ...string) string {
	for i, entry := range entries {
		name, more, _ := strings.Cut(entry, " ")
		entries[i] = fmt.Sprintf("{name: %s, block: /%[1]s, %s}", name, more)
	}
	return "disks: [" + strings.Join(entries, ",") + "]"
}

const handMadeOS = `<os><type arch='x86_64' machine='pc-q35-7.2'>hvm</type><boot dev='hd'/></os>`

func onSCSI(name, target string, controller, unit int) string {
	return fmt.Sprintf("<disk type='block' device='disk'><driver name='qemu' type='raw'/><source dev='/%s'/><target dev='%s' bus='scsi'/><address type='drive' controller='%d' unit='%d'/></disk>",
		name, target, controller, unit)
}

func TestNewDisksGetPortsOnTheControllersThatAreThere(t *testing.T) {
	const lsi, virtio = "<controller type='scsi' index='%d' model='lsisas1068'/>", "<controller type='scsi' index='%d' model='virtio-scsi'/>"
	with := func(devices string) *machine { return handMade(t, handMadeOS+"<devices>"+devices+"</devices>") }
	var full string
	for unit := range 7 {
		full += onSCSI("own", "sd"+string(rune('a'+unit)), 0, unit)
	}
	for name, tc := range map[string]struct {
		m    *machine
		want string
	}{
		"the eighth":      {created(t, disks("new target: sdh")), "0:7 of 1"},
		"added later":     {created(t, disks("a")).edit(t, disks("a", "new target: sdaa")), "0:26 of 1"},
		"far on SATA":     {created(t, disks("new target: sdz, bus: sata", "a bus: sata")), "0:1 of 0"},
		"a taken port":    {with(fmt.Sprintf(virtio, 0)+onSCSI("own", "sda", 0, 1)).edit(t, disks("new bus: scsi")), "0:2 of 1"},
		"virtio beside":   {with(fmt.Sprintf(lsi+virtio, 0, 1)).edit(t, disks("new bus: scsi")), "1:0 of 2"},
		"another model":   {with(fmt.Sprintf(lsi, 0)).edit(t, disks("new target: sdz")), "0:0 of 1"},
		"that model full": {with(fmt.Sprintf(lsi, 0)+full).edit(t, disks("new bus: scsi")), "1:0 of 2"},
		"from a patch":    {created(t, disks("new target: sdh")+`, xmlPatches: [{op: Add, path: /domain/devices, xml: "`+fmt.Sprintf(lsi, 1)+`"}]`), "1:0 of 2"},
	} {
		address := tc.m.defined.FindElement("devices/disk/source[@dev='/new']/../address")
		controllers := tc.m.defined.FindElements("devices/controller[@type='scsi'][@model]")
		if got := fmt.Sprintf("%s:%s of %d", drift.Value(address, "@controller"), drift.Value(address, "@unit"), len(controllers)); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}

func TestTheRootDiskIsFirstOrHasTheFirstBootOrder(t *testing.T) {
	const byDevice = `<os><type arch='x86_64' machine='pc-q35-7.2'>hvm</type></os>`
	own := func(name, target, more string) string {
		return fmt.Sprintf("<disk type='block' device='disk'><driver name='qemu' type='raw'/><source dev='/%s'/><target dev='%s' bus='virtio'/>%s</disk>", name, target, more)
	}
	for name, tc := range map[string]struct {
		m    *machine
		want string
	}{
		"a drive on another disk's bus": {created(t, disks("cd device: cdrom", "root", "data bus: sata")), "first"},
		"another bus":                   {created(t, disks("root", "data")).edit(t, disks("root bus: scsi", "data")), "first"},
		"behind another disk":           {created(t, disks("root", "data bus: scsi")).edit(t, disks("root bus: scsi", "data bus: scsi")), "by order"},
		"and back":                      {created(t, disks("root", "data")).edit(t, disks("root target: vdk", "data"), disks("data", "root target: vda")), "first"},
		"another is listed first":       {created(t, disks("root")).edit(t, disks("data bus: scsi", "root")), "first"},
		"it replaces the root disk":     {created(t, disks("old", "data")).edit(t, disks("root", "data")), "by order"},
		"adopted, by class": {
			handMade(t, handMadeOS+"<devices>"+own("root", "vda", "")+own("data", "vdb", "")+"</devices>").edit(t, disks("root"), disks("root target: vdk")), "by order",
		},
		"adopted, by device": {
			handMade(t, byDevice+"<devices>"+own("root", "vda", "<boot order='1'/>")+"</devices>").edit(t, disks("root"), disks("root bus: scsi")), "by order",
		},
	} {
		got := "not"
		switch byClass := tc.m.defined.FindElement("os/boot") != nil; {
		case byClass && domainxml.SourceOf(tc.m.defined.FindElement("devices/disk")) == "/root":
			got = "first"
		case !byClass && domainxml.SourceOf(tc.m.defined.FindElement("devices/disk/boot[@order='1']/..")) == "/root":
			got = "by order"
		}
		if got != tc.want {
			t.Errorf("%s: the root disk boots %s, want %s: %s", name, got, tc.want, drift.Format(tc.m.defined))
		}
	}
}

func TestCellsAndTopologyStayInProportion(t *testing.T) {
	sized := func(topology string, cells ...string) string {
		for i, cell := range cells {
			cpus, memory, _ := strings.Cut(cell, " ")
			cells[i] = fmt.Sprintf("<cell id='%d' cpus='%s' memory='%s' unit='KiB'/>", i, cpus, memory)
		}
		return "<memory unit='KiB'>12288</memory><currentMemory unit='KiB'>12288</currentMemory><vcpu>4</vcpu>" + handMadeOS +
			"<cpu><topology " + topology + "/><numa>" + strings.Join(cells, "") + "</numa></cpu>"
	}
	const paired, single = "sockets='2' cores='1' threads='2'", "sockets='4' cores='1' threads='1'"
	const huge, module = "<memoryBacking><hugepages><page size='4096' unit='KiB'/></hugepages></memoryBacking>", "<devices><memory><target><size>4096</size></target></memory></devices>"
	for _, tc := range []struct{ defined, fields, want string }{
		{sized(paired), "vcpus: 12", "2,3,2"},
		{sized(paired), "vcpus: 6", "multiple of 4"},
		{sized(single), "vcpus: 6", "6,1,1"},
		{sized("sockets='1' dies='2' cores='2' threads='1'"), "vcpus: 8", "1,4,1"},
		{sized(paired, "0-1 8192", "2-3 4096"), "maxVcpus: 8, memory: 24Mi", "2,2,2 0-3,16384 4-7,8192"},
		{sized(paired, "0-1 8192", "2-3 4096"), "maxMemory: 7Mi", "2,1,2 0-1,4096 2-3,3072"},
		{sized(single, "0,2 6144", "1,3 6144"), "vcpus: 8", "4,2,1 0-1,4-5,6144 2-3,6-7,6144"},
		{sized("sockets='1' cores='4' threads='1'", "0-2 6144", "3 6144"), "vcpus: 6", "do not divide among the machine's NUMA cells"},
		{sized(paired, "0-1 12288", "2-3 0"), "memory: 13Mi", "2,1,2 0-1,13312 2-3,0"},
		{sized(paired, "0-1 8192", "2-3 4096") + huge, "memory: 20Mi", "2,1,2 0-1,12288 2-3,8192"},
		{sized(paired, "0-1 4096", "2-3 8192") + huge, "maxMemory: 8Mi", "write more memory"},
		{sized(paired, "0-1 4096", "2-3 4096") + module, "memory: 20Mi", "2,1,2 0-1,8192 2-3,8192"},
		{sized(single, "0-1 4096", "2 4096", "3 4096"), "cpu: {numaCells: [{}, {}]}", "4,1,1 0-1,6144 2-3,6144"},
		{sized(single), "cpu: {numaCells: [{cpus: '0-1'}, {cpus: '1-2'}]}", "exactly one cell"},
		{sized(single), "cpu: {numaCells: [{memory: 1Gi}]}", "must have 12Mi"},
	} {
		t.Run(tc.fields, func(t *testing.T) {
			m := handMade(t, tc.defined)
			if _, err := m.apply(t, tc.fields); err != nil {
				wantError(t, err, tc.want)
				return
			}
			got := drift.By("@sockets", "@cores", "@threads")(m.edit(t, tc.fields).defined.FindElement("cpu/topology"))
			for _, cell := range m.defined.FindElements(domainxml.NUMACells) {
				got += " " + drift.By("@cpus", "@memory")(cell)
			}
			same(t, got, tc.want)
		})
	}
}

// Machines exist with a disk on an LSI card, another disk than the root disk first, and cells that do not add up.
func TestAMachineThatIsAsDeclaredIsNotRearranged(t *testing.T) {
	fields := disks("root bus: scsi", "data", "eighth target: sdh")
	m := created(t, fields)
	devices := m.defined.SelectElement("devices")
	devices.InsertChildAt(0, devices.FindElement("disk/target[@dev='vda']/.."))
	devices.FindElement("disk/address[@unit='7']").CreateAttr("controller", "1")
	devices.AddChild(parse(t, "<controller type='scsi' index='1' model='lsilogic'/>"))
	m.defined.SelectElement("cpu").AddChild(parse(t, "<numa><cell id='0' cpus='0' memory='1024'/></numa>"))
	before := *m

	changes, err := m.apply(t, fields)
	must(t, err)
	same(t, changes, 0)
	same(t, drift.Format(m.defined), drift.Format(before.defined))
	same(t, m.baseline, before.baseline)
	same(t, m.slots, before.slots)
}

func TestWhatLibvirtDroppedIsNamedByItsField(t *testing.T) {
	in := input(t, "disks: [{name: a, block: /a, cache: none}], cpu: {pinning: [{vcpu: 0, cpuset: '1,0'}]}")
	declared := render(t, in)
	for name, tc := range map[string]struct {
		old, stored string
		want        []string
	}{
		"another spelling": {"cpuset='1,0'", "cpuset='0-1'", nil},
		"an attribute":     {" cache='none'", "", []string{"disks[a].cache"}},
		"an element":       {"<vcpupin vcpu='0' cpuset='1,0'/>", "", []string{"cpu.pinning"}},
		"less memory":      {">1048576</memory>", ">524288</memory>", []string{"memory"}},
		"a higher limit":   {">1048576</memory>", ">2097152</memory>", nil},
		"other vCPUs":      {"<vcpu>1<", "<vcpu>2<", []string{"vcpus"}},
	} {
		t.Run(name, func(t *testing.T) {
			stored := parse(t, strings.Replace(drift.Format(declared.XML), tc.old, tc.stored, 1))
			same(t, declared.Dropped(stored, domainxml.NewNamer(in, declared, nil)).Fields, tc.want)
		})
	}
}

func TestWhatAPatchSaysOfDisksAndCellsIsLeftToLibvirt(t *testing.T) {
	for path, xml := range map[string]string{
		"/domain/devices": `<disk><target dev='sd&apos;]/[' bus='scsi'/></disk><disk><target/></disk><disk/><controller type='scsi' index='x'/>`,
		"/domain/cpu":     `<numa><cell id='0' cpus='0-999999999999,^1' memory='x'/></numa>`,
	} {
		patch := `, xmlPatches: [{op: Add, path: ` + path + `, xml: "` + xml + `"}]`
		m := created(t, disks("root")+patch)
		changes, err := m.apply(t, "vcpus: 2, "+disks("root bus: scsi")+patch)
		if must(t, err); changes == 0 {
			t.Errorf("%s: the edit changed nothing", xml)
		}
	}
}
