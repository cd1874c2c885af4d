package importer

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"

	"github.com/beevik/etree"
	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/bootconfig"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
)

// What the API takes. A device outside these limits is left out, and so stays as it is.
const (
	maxDisks      = 128
	maxInterfaces = 32
	maxVCPUs      = 4096
	leastKiB      = 4 << 10
	mostKiB       = 1 << 40
)

var (
	diskTarget = regexp.MustCompile(`^(vd|sd|hd)[a-z]{1,3}$`)
	linkName   = regexp.MustCompile(`^\w[\w.-]{0,14}$`)
)

// describeDomains leaves the power state unset, and so as it is. Of a running guest it declares only what the next boot has
// too: the provider would hot-plug the difference.
func describeDomains(host *Host) []entry[v1alpha1.DomainParameters] {
	volumes := map[string]*v1alpha1.VolumeName{}
	bases := chainsOf(host)
	for _, volume := range host.Volumes {
		// A Domain waits for a volume that it names, or refuses it. Any other disk is declared by its path or its target.
		facts, name := storagexml.Read(volume.XML, ""), &v1alpha1.VolumeName{Pool: volume.Pool, Name: volume.Name}
		if (facts.Kind == storagexml.File || facts.Kind == storagexml.Block) && owner.IsUsableName(volume.Name) && bases.broken(facts) == "" {
			volumes[facts.Path], volumes[volume.Pool+"/"+volume.Name] = name, name
		}
	}
	var entries []entry[v1alpha1.DomainParameters]
	for _, domain := range host.Domains {
		if domain.Live == nil {
			domain.Live = domain.Defined
		}
		parameters := v1alpha1.DomainParameters{Autostart: &domain.Autostart, Disks: describeDisks(domain, volumes), Interfaces: describeInterfaces(domain, host.Networks)}
		describeSizes(domain, &parameters)
		describeHardware(domain.Defined, &parameters)
		entries = append(entries, entry[v1alpha1.DomainParameters]{Object: domain.Object, label: domain.Name, parameters: parameters})
	}
	return entries
}

func describeSizes(domain Domain, parameters *v1alpha1.DomainParameters) {
	if vcpus := domainxml.VCPUsOf(domain.Defined); vcpus == domainxml.VCPUsOf(domain.Live) && vcpus.Current > 0 && vcpus.Max <= maxVCPUs {
		parameters.VCPUs = new(int32(vcpus.Current))
		if vcpus.Max > vcpus.Current {
			parameters.MaxVCPUs = new(int32(vcpus.Max))
		}
	}
	if memory := domainxml.MemoryOf(domain.Defined); memory == domainxml.MemoryOf(domain.Live) && memory.Current >= leastKiB && memory.Max <= mostKiB {
		parameters.Memory = domainxml.Quantity(memory.Current)
		if memory.Max > memory.Current {
			parameters.MaxMemory = domainxml.Quantity(memory.Max)
		}
	}
}

// steady gives the devices of one kind for which the definition and the running guest give the same key.
func steady(domain Domain, tag string, key func(*etree.Element) string) []*etree.Element {
	live := domainxml.Devices(domain.Live, tag)
	return slices.DeleteFunc(domainxml.Devices(domain.Defined, tag), func(defined *etree.Element) bool {
		return !slices.ContainsFunc(live, func(running *etree.Element) bool { return key(running) == key(defined) })
	})
}

func describeDisks(domain Domain, volumes map[string]*v1alpha1.VolumeName) []v1alpha1.Disk {
	var disks []v1alpha1.Disk
	for _, element := range steady(domain, "disk", func(e *etree.Element) string { return domainxml.Target(e) + " " + domainxml.SourceOf(e) }) {
		target, source, device := domainxml.Target(element), domainxml.SourceOf(element), drift.Value(element, "@device")
		if !diskTarget.MatchString(target) || device == "floppy" || bootconfig.IsVolumeName(path.Base(source)) || len(disks) == maxDisks {
			continue
		}
		disk := v1alpha1.Disk{Name: target, Target: target}
		if device == "cdrom" {
			disk.Device = device
		}
		// A network disk gets no source here: its URL may hold a token.
		switch format := drift.Value(element, "driver/@type"); {
		case source == "":
		case volumes[source] != nil:
			disk.Volume = volumes[source]
		case format != "raw" && format != "qcow2", !isHostPath(source):
		case drift.Value(element, "@type") == "file":
			disk.File, disk.Format = v1alpha1.HostPath(source), format
		case drift.Value(element, "@type") == "block":
			disk.Block, disk.Format = v1alpha1.HostPath(source), format
		}
		disks = append(disks, disk)
	}
	return disks
}

func describeInterfaces(domain Domain, networks []Network) []v1alpha1.Interface {
	var interfaces []v1alpha1.Interface
	for i, element := range steady(domain, "interface", interfaceKey) {
		// The provider tells interfaces apart by their MACs, and sees only the types that its XML library knows.
		mac := drift.Value(element, "mac/@address")
		twins := len(domain.Defined.FindElements("devices/interface/mac[@address='" + mac + "']"))
		if len(interfaces) == maxInterfaces || twins != 1 || new(libvirtxml.DomainInterface).Unmarshal(drift.Format(element)) != nil {
			continue
		}
		// Nothing says that the guest asks for an address, so Ready must not wait for one.
		nic := v1alpha1.Interface{Name: fmt.Sprintf("eth%d", i), MAC: v1alpha1.MACAddress(mac), WaitFor: v1alpha1.WaitForNone}
		network, bridge := drift.Value(element, "source/@network"), drift.Value(element, "source/@bridge")
		switch drift.Value(element, "@type") {
		case "network":
			// The Domain would wait for a network that is down.
			if slices.ContainsFunc(networks, func(n Network) bool { return n.Name == network && n.Active }) {
				nic.Network = network
			}
		case "bridge":
			if linkName.MatchString(bridge) {
				nic.Bridge = v1alpha1.LinkName(bridge)
			}
		}
		interfaces = append(interfaces, nic)
	}
	return interfaces
}

// interfaceKey prefers the network, because a running guest also shows the bridge or device that the network gave it.
func interfaceKey(e *etree.Element) string {
	return drift.Value(e, "mac/@address") + " " + cmp.Or(drift.Value(e, "source/@network"), drift.Value(e, "source/@bridge"))
}
