package hypervisor

import (
	"context"
	"strings"
	"time"

	"github.com/digitalocean/go-libvirt"
)

// FrozenAfter is how long a QEMU may leave a question unanswered before it counts as frozen.
const FrozenAfter = 5 * time.Second

// Figures are statistics by libvirt's names, such as rd.bytes. One that libvirt left out is missing.
type Figures map[string]uint64

// Stats are the statistics of a running domain.
type Stats struct {
	Machine Figures
	// Disks are by target, and Interfaces by the name of their device on the host.
	Disks, Interfaces map[string]Figures
}

// DomainStats reads a running domain's statistics. All but those of interfaces need askQEMU: even for CPU time, libvirt asks QEMU something.
// That never returns from a frozen QEMU, so it belongs on a dedicated connection. While another question is open, libvirt asks none, and leaves out what only QEMU knows.
func (c *Conn) DomainStats(ctx context.Context, d ListedDomain, askQEMU bool) (Stats, error) {
	groups := libvirt.DomainStatsInterface
	if askQEMU {
		groups |= libvirt.DomainStatsCPUTotal | libvirt.DomainStatsBalloon | libvirt.DomainStatsBlock
	}
	// For a domain that has just stopped, libvirt would open the disks.
	const flags = libvirt.ConnectGetAllDomainsStatsActive | libvirt.ConnectGetAllDomainsStatsNowait
	return read(ctx, c, "ConnectGetAllDomainStats", func(l *libvirt.Libvirt) (Stats, error) {
		records, err := l.ConnectGetAllDomainStats([]libvirt.Domain{d.handle}, uint32(groups), uint32(flags))
		if len(records) == 0 {
			return Stats{}, err
		}
		return statsOf(records[0].Params), err
	})
}

// statsOf sorts libvirt's flat list, in which each device begins with its name, such as block.0.name.
func statsOf(parameters []libvirt.TypedParam) Stats {
	s := Stats{Machine: Figures{}, Disks: map[string]Figures{}, Interfaces: map[string]Figures{}}
	lists, devices := map[string]map[string]Figures{"block": s.Disks, "net": s.Interfaces}, map[string]Figures{}
	for _, p := range parameters {
		kind, rest, _ := strings.Cut(p.Field, ".")
		index, name, _ := strings.Cut(rest, ".")
		device := kind + "." + index
		switch value := p.Value.I.(type) {
		case string:
			if lists[kind] != nil && name == "name" {
				devices[device] = Figures{}
				lists[kind][value] = devices[device]
			}
		case uint64:
			if devices[device] != nil {
				devices[device][name] = value
			} else {
				s.Machine[p.Field] = value
			}
		}
	}
	return s
}

// Unanswered says for how long a running domain's QEMU has left a question open, if it has. It never waits itself.
// Until that is answered, calls that change the domain wait, and since libvirt 11.0 so does reading its XML.
func (c *Conn) Unanswered(ctx context.Context, d ListedDomain) (time.Duration, error) {
	open, err := read(ctx, c, "DomainGetControlInfo", func(l *libvirt.Libvirt) (time.Duration, error) {
		state, _, milliseconds, err := l.DomainGetControlInfo(d.handle, 0)
		if state != uint32(libvirt.DomainControlOccupied) {
			return 0, err
		}
		return time.Duration(milliseconds) * time.Millisecond, err
	})
	if IsWrongState(err) {
		return 0, nil
	}
	return open, err
}

// DomainMetadata reads an element of a domain's definition, even while its QEMU is frozen. It is empty if there is none, or no definition.
func (c *Conn) DomainMetadata(ctx context.Context, d Domain, namespace string) (string, error) {
	xml, err := read(ctx, c, "DomainGetMetadata", func(l *libvirt.Libvirt) (string, error) {
		return l.DomainGetMetadata(d.handle, int32(libvirt.DomainMetadataElement), libvirt.OptString{namespace}, libvirt.DomainAffectConfig)
	})
	if hasCode(err, libvirt.ErrNoDomainMetadata, libvirt.ErrOperationInvalid) {
		return "", nil
	}
	return xml, err
}
