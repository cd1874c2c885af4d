package move

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/beevik/etree"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/address"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
	"github.com/providerlibvirt/provider-libvirt/internal/render/networkxml"
)

// Where the system daemon keeps a machine's state, unless the XML says otherwise.
const (
	nvramFolder = "/var/lib/libvirt/qemu/nvram"
	tpmFolder   = "/var/lib/libvirt/swtpm"
)

// Machine is a domain that is to move, as its Domain knows it.
type Machine struct {
	Handle    hypervisor.Domain
	Activity  hypervisor.Activity
	Autostart bool
	// LiveXML is empty while it is off.
	DefinedXML, LiveXML string
	Group               string
	// Volumes are the resources that its spec refers to.
	Volumes map[hypervisor.VolumeID]*v1alpha1.Volume
	// Kept are the sources of disks that it once had.
	Kept         []string
	Reservations []networkxml.Reservation
	Assigned     []address.Assignment
	// Filters name its interfaces' filters, and Firewalled is true if one of them has a firewall.
	Filters    []string
	Firewalled bool
	// Vouched is true if its spec picks the hosts that it may be on, so that they are taken to have its host devices.
	Vouched bool
}

// Blockers are the reasons why a machine cannot move, each with its remedy.
type Blockers []string

func (b Blockers) String() string {
	return strings.Join(b, ", and ")
}

func (b *Blockers) add(format string, args ...any) {
	*b = append(*b, fmt.Sprintf(format, args...))
}

// hardware is a machine's parsed XML. live is nil while it is off.
type hardware struct {
	defined, live *etree.Element
}

func (h hardware) current() *etree.Element {
	return cmp.Or(h.live, h.defined)
}

// hostDevices names what a domain has of its host's own devices and folders.
func hostDevices(domain *etree.Element) (found []string) {
	for _, device := range []struct{ query, what string }{
		{"devices/hostdev", "a host device"},
		{"devices/interface[@type='hostdev']", "a host device"},
		{"devices/tpm/backend[@type='passthrough']", "the host's TPM"},
		{"devices/filesystem", "a folder of the host"},
	} {
		if domain.FindElement(device.query) != nil && (len(found) == 0 || found[len(found)-1] != device.what) {
			found = append(found, device.what)
		}
	}
	return found
}

// blockers gives what the XML and the activity have against any move, and against a live one.
func (h hardware) blockers(activity hypervisor.Activity, vouched bool) (always, live Blockers) {
	if devices := hostDevices(h.defined); len(devices) > 0 && !vouched {
		always.add("it has %s, which another host may lack (remove that, or name the hosts that have the same with placement.hostSelector)", strings.Join(devices, " and "))
	}
	if h.live == nil {
		return always, nil
	}
	if devices := hostDevices(h.live); len(devices) > 0 {
		live.add("it runs with %s", strings.Join(devices, " and "))
	}
	if activity != hypervisor.Running {
		live.add("its guest is paused, asleep or has crashed")
	}
	if disk := h.live.FindElement("devices/disk[mirror]"); disk != nil {
		always.add("disk %s is being copied or committed on the host (wait for that, or end it with virsh blockjob)", domainxml.Target(disk))
	}
	return always, live
}

// nvramPath is empty for a machine without firmware variables. libvirt before 9.2 shows the default path only while the guest runs.
func nvramPath(domain *etree.Element) string {
	named := cmp.Or(strings.TrimSpace(drift.Value(domain, "os/nvram")), drift.Value(domain, "os/nvram/source/@file"))
	if named == "" && (drift.Value(domain, "os/@firmware") == v1alpha1.FirmwareEFI || drift.Value(domain, "os/loader/@type") == "pflash") {
		return path.Join(nvramFolder, drift.Value(domain, "name")+"_VARS.fd")
	}
	return named
}

// tpmPath is the folder of an emulated TPM's files, or empty.
func tpmPath(domain *etree.Element) string {
	backend := domain.FindElement("devices/tpm/backend[@type='emulator']")
	if backend == nil {
		return ""
	}
	version := "tpm2"
	if backend.SelectAttrValue("version", "") == "1.2" {
		version = "tpm1.2"
	}
	return path.Join(tpmFolder, drift.Value(domain, "uuid"), version)
}

// withoutBases gives a domain's XML in which the disks with these sources have no base.
func withoutBases(xml string, flat map[string]bool) (string, error) {
	domain, err := drift.Parse(xml)
	if err != nil {
		return "", fmt.Errorf("read the domain's XML: %w", err)
	}
	for _, disk := range domainxml.Devices(domain, domainxml.TagDisk) {
		if base := disk.SelectElement("backingStore"); base != nil && flat[domainxml.SourceOf(disk)] {
			disk.RemoveChild(base)
		}
	}
	return drift.Format(domain), nil
}
