package liveplan

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/beevik/etree"

	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
)

func domainOf(t *testing.T, body string) *etree.Element {
	t.Helper()
	root, err := drift.Parse("<domain>" + body + "</domain>")
	if err != nil {
		t.Fatal(err)
	}
	return root
}

func devices(xml ...string) string {
	return "<devices>" + strings.Join(xml, "") + "</devices>"
}

func disk(target, bus, more string) string {
	return fmt.Sprintf("<disk><target dev='%s' bus='%s'/>%s</disk>", target, bus, more)
}

// after is the input for a running guest that was started from the first definition, and then given each of the others.
func after(t *testing.T, live string, definitions ...string) Input {
	t.Helper()
	in := Input{Live: domainOf(t, live), Defined: domainOf(t, definitions[0]), Now: time.Now(), Namer: domainxml.Namer{Devices: map[drift.Path]string{
		domainxml.KeyedDevicePath("disk", "vdm"): "disks[moved]", domainxml.KeyedDevicePath("disk", "sdm"): "disks[moved]",
	}}}
	for _, body := range definitions[1:] {
		next := domainOf(t, body)
		in.Run, in.Defined = in.Run.AfterRedefinition(in.Defined, next, in.Live, in.Namer), next
	}
	in.Declared = &domainxml.Declaration{XML: in.Defined}
	return in
}

func outcome(in Input) string {
	plan := New(in)
	return fmt.Sprint(plan.Changing(), plan.Restart)
}

func TestWhatChangesLiveAndWhatWaitsForARestart(t *testing.T) {
	const model, maximum, expanded = `<cpu mode='host-model'/>`, `<cpu mode='maximum'/>`, `<cpu mode='custom'><model>EPYC</model></cpu>`
	memory := func(current, limit int) string {
		return fmt.Sprintf(`<memory>%d</memory><currentMemory>%d</currentMemory>`, limit<<10, current<<10)
	}
	vcpus := func(current int) string { return fmt.Sprintf(`<vcpu current='%d'>4</vcpu>`, current) }
	drive := func(file string) string {
		return devices("<disk device='cdrom'><source file='" + file + "'/><target dev='sda' bus='sata'/></disk>")
	}
	display := func(attributes string) string { return devices("<graphics type='vnc' " + attributes + "/>") }
	nic := func(kind, source string) string {
		return devices("<interface type='" + kind + "'><mac address='m'/><source " + source + "/></interface>")
	}
	vda, none := devices(disk("vda", "virtio", "")), devices()
	vdaWith := func(more string) string { return devices(disk("vda", "virtio", more)) }
	for name, tc := range map[string]struct {
		live        string
		definitions []string
		want        string
	}{
		"what libvirt rewrote at the start":  {expanded, []string{model}, "[] []"},
		"a change":                           {expanded, []string{model, maximum}, "[] [cpu.mode]"},
		"a change and its reversal":          {expanded, []string{model, maximum, model}, "[] []"},
		"putting back a change made by hand": {maximum, []string{model, maximum}, "[] []"},

		"a guest without a balloon driver": {memory(8, 8), []string{memory(4, 8)}, "[] []"},
		"less memory":                      {memory(8, 8), []string{memory(8, 8), memory(4, 8)}, "[memory] []"},
		"memory beyond the limit":          {memory(8, 8), []string{memory(8, 8), memory(9, 9)}, "[] [maxMemory memory]"},
		"a balloon moved by hand":          {memory(2, 8), []string{memory(4, 8)}, "[memory] []"},
		"more vCPUs":                       {vcpus(2), []string{vcpus(2), vcpus(3)}, "[vcpus] []"},
		"fewer vCPUs":                      {vcpus(2), []string{vcpus(2), vcpus(1)}, "[] [vcpus]"},

		"an added disk":                    {none, []string{none, vda}, "[disks[vda]] []"},
		"an added SATA disk":               {none, []string{none, devices(disk("sda", "sata", ""))}, "[] [disks[sda]]"},
		"added first-boot config":          {none, []string{none, devices(disk("vdzx", "virtio", ""))}, "[] [disks[vdzx]]"},
		"a removed disk":                   {vda, []string{vda, none}, "[disks[vda]] []"},
		"a disk that is put back in time":  {vda, []string{vda, none, vda}, "[] []"},
		"a disk that was attached by hand": {vda, []string{none}, "[] []"},
		"a changed disk":                   {vda, []string{vda, vdaWith("<serial>a</serial>")}, "[] [disks[vda]]"},
		"a chain and an address":           {vda, []string{vda, vdaWith("<backingStore/><address type='pci'/>")}, "[] []"},
		"a disk on another bus": {
			devices(disk("vdm", "virtio", "")), []string{devices(disk("vdm", "virtio", "")), devices(disk("sdm", "scsi", ""))}, "[] [disks[moved]]",
		},
		"another medium": {drive("/a"), []string{drive("/a"), drive("/b")}, "[disks[sda]] []"},

		"a network that stands for a bridge": {nic("bridge", "network='n'"), []string{nic("user", "network='n'"), nic("network", "network='n'")}, "[] []"},
		"a first password":                   {display(""), []string{display("passwd='x'")}, "[] [graphics.passwordSecretRef]"},
		"another password":                   {display("passwd='x'"), []string{display("passwd='x'"), display("passwd='y'")}, "[graphics.passwordSecretRef] []"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := outcome(after(t, tc.live, tc.definitions...)); got != tc.want {
				t.Errorf("live and at a restart: got %s, want %s", got, tc.want)
			}
		})
	}
}

func TestNoDigestOfAPasswordIsNoted(t *testing.T) {
	was, now := devices("<graphics type='vnc' passwd='x'/>"), devices("<graphics type='vnc' passwd='y'/>")
	if noted := after(t, was, was, now).Run.Before; len(noted) > 0 {
		t.Errorf("the run has %v", noted)
	}
}

func TestAGuestThatKeepsADeviceIsAskedAFewTimes(t *testing.T) {
	vda := devices(disk("vda", "virtio", ""))
	in := after(t, vda, vda, devices())
	for request := range unplugRequests {
		plan := New(in)
		if len(plan.Changes) != 1 {
			t.Fatalf("request %d is not planned: %+v", request, plan)
		}
		in.Run = in.Run.AfterRequest(plan.Changes[0], in.Now)
		if plan = New(in); len(plan.Changes) > 0 || plan.Idle() {
			t.Fatalf("request %d is not waited for: %+v", request, plan)
		}
		in.Now = plan.RetryAt
	}
	if got, want := outcome(in), "[] [disks[vda]]"; got != want {
		t.Errorf("in the end: got %s, want %s", got, want)
	}
}

func TestARefusedChangeIsTriedAgainOnlyIfItDiffers(t *testing.T) {
	const two, three, four = `<vcpu current='2'>4</vcpu>`, `<vcpu current='3'>4</vcpu>`, `<vcpu>4</vcpu>`
	in := after(t, two, two, three)
	in.Run = in.Run.AfterRefusal(New(in).Changes[0])
	refused := outcome(in)
	in.Defined = domainOf(t, four)
	if got, want := refused+", "+outcome(in), "[] [vcpus], [vcpus] []"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestWhatARunningMachineLacks(t *testing.T) {
	const port, atPort = "<controller type='pci' index='1' model='pcie-root-port'/>", "<address type='pci' bus='0x01' slot='0x00'/>"
	defined, plug := devices(port, disk("vda", "virtio", atPort)), Change{Action: PlugDevice, Path: domainxml.KeyedDevicePath("disk", "vda")}
	for name, tc := range map[string]struct {
		change Change
		live   string
		want   bool
	}{
		"a free port":  {plug, devices(port), false},
		"no free port": {plug, devices(port, disk("vdb", "virtio", atPort)), true},
		"a balloon":    {Change{Action: SetMemory}, devices("<memballoon><alias/></memballoon>"), false},
		"no balloon":   {Change{Action: SetMemory}, devices("<memballoon model='none'/>"), true},
		"a medium":     {Change{Action: UpdateDevice}, devices(), false},
	} {
		if got := tc.change.IsBeyond(domainOf(t, defined), domainOf(t, tc.live)); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestASCSIDiskIsPluggedInOnlyAfterItsController(t *testing.T) {
	const controller = "<controller type='scsi' index='0' model='virtio-scsi'/>"
	idle := after(t, devices(), devices(controller))
	if idle.Adopted = true; !New(idle).Idle() {
		t.Errorf("an adopted machine's idle controller gives the plan %+v", New(idle))
	}

	in := after(t, devices(), devices(), devices(controller, disk("sda", "scsi", "<address type='drive' controller='0'/>")))
	in.Adopted = true
	changes := New(in).Changes
	if len(changes) != 2 || changes[1].Needs != changes[0].Path {
		t.Fatalf("got the changes %+v", changes)
	}
	in.Run = in.Run.AfterRefusal(changes[0])
	if plan := New(in); !plan.Idle() || !slices.Contains(plan.Restart, "disks[sda]") {
		t.Errorf("without its controller, the disk gives the plan %+v", plan)
	}
}
