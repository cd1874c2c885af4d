package hypervisor

import (
	"context"
	"net"
	"net/netip"
	"time"

	"github.com/digitalocean/go-libvirt"
)

// MigrationPlan says how a running guest goes to another host.
type MigrationPlan struct {
	// Address is the destination's, as the source reaches it.
	Address string
	// TLSName is the name in the destination's certificate. Empty means no TLS.
	TLSName string
	// BytesPerSecond is 0 for no bound.
	BytesPerSecond uint64
	// Disks are the targets that are copied. With KeepBases only their top layers are, which corrupts them unless the bases are alike.
	Disks     []string
	KeepBases bool
	// LiveXML and DefinedXML replace the domain's on the destination, if they are set.
	LiveXML, DefinedXML string
}

// Migration is one live migration. The provider carries each phase's result to the other host, so the daemons need not trust each other.
// Its connections must be dedicated. Closing them before Finish ends the guest on the destination, and leaves it on the source, running or paused.
type Migration struct {
	source, destination *Conn
	domain              libvirt.Domain
	plan                MigrationPlan
	// xml, uri and cookie are what the earlier phases gave.
	xml, uri string
	cookie   []byte
}

// NewMigration calls neither host yet.
func NewMigration(source, destination *Conn, d Domain, plan MigrationPlan) *Migration {
	host := plan.Address
	if ip, err := netip.ParseAddr(host); err == nil && ip.Is6() {
		host = "[" + host + "]"
	}
	return &Migration{source: source, destination: destination, domain: d.handle, plan: plan, xml: plan.LiveXML, uri: "tcp://" + host}
}

// flags leave the guest paused on the destination, so that it runs there only after the commit.
func (m *Migration) flags() libvirt.DomainMigrateFlags {
	flags := libvirt.MigrateLive | libvirt.MigratePersistDest | libvirt.MigrateChangeProtection | libvirt.MigratePaused | libvirt.MigrateAutoConverge | libvirt.MigrateAbortOnError
	switch {
	case len(m.plan.Disks) == 0:
	case m.plan.KeepBases:
		flags |= libvirt.MigrateNonSharedInc
	default:
		flags |= libvirt.MigrateNonSharedDisk
	}
	if m.plan.TLSName != "" {
		flags |= libvirt.MigrateTLS
	}
	return flags
}

func (m *Migration) params() (params []libvirt.TypedParam) {
	add := func(field, value string) {
		if value != "" {
			params = append(params, libvirt.TypedParam{Field: field, Value: *libvirt.NewTypedParamValueString(value)})
		}
	}
	add("destination_name", m.domain.Name)
	add("migrate_uri", m.uri)
	add("destination_xml", m.xml)
	add("persistent_xml", m.plan.DefinedXML)
	add("tls.destination", m.plan.TLSName)
	if net.ParseIP(m.plan.Address) != nil {
		add("listen_address", m.plan.Address)
	}
	for _, disk := range m.plan.Disks {
		add("migrate_disks", disk)
	}
	if mebibytes := m.plan.BytesPerSecond >> 20; mebibytes > 0 {
		params = append(params, libvirt.TypedParam{Field: "bandwidth", Value: *libvirt.NewTypedParamValueUllong(mebibytes)})
	}
	return params
}

// phaseResult is a cookie, with the XML or URI that some phases give.
type phaseResult struct {
	cookie []byte
	text   string
}

// Begin keeps everybody from changing the domain until the migration ends.
func (m *Migration) Begin(ctx context.Context) error {
	params, flags := m.params(), uint32(m.flags())
	result, err := mutateFor(ctx, m.source, "DomainMigrateBegin3Params", func(l *libvirt.Libvirt) (r phaseResult, err error) {
		r.cookie, r.text, err = l.DomainMigrateBegin3Params(m.domain, params, flags)
		return r, err
	})
	m.cookie, m.xml = result.cookie, result.text
	return err
}

// Prepare starts a QEMU on the destination that waits for the guest.
func (m *Migration) Prepare(ctx context.Context) error {
	params, cookie, flags := m.params(), m.cookie, uint32(m.flags())
	result, err := mutateFor(ctx, m.destination, "DomainMigratePrepare3Params", func(l *libvirt.Libvirt) (phaseResult, error) {
		cookie, uri, err := l.DomainMigratePrepare3Params(params, cookie, flags)
		if len(uri) == 0 {
			return phaseResult{cookie: cookie}, err
		}
		return phaseResult{cookie: cookie, text: uri[0]}, err
	})
	if m.cookie = result.cookie; result.text != "" {
		m.uri = result.text
	}
	return err
}

// Perform copies the disks and the memory, and returns with the guest paused on both hosts.
func (m *Migration) Perform(ctx context.Context) (err error) {
	params, cookie, flags := m.params(), m.cookie, m.flags()
	m.cookie, err = mutateFor(ctx, m.source, "DomainMigratePerform3Params", func(l *libvirt.Libvirt) ([]byte, error) {
		return l.DomainMigratePerform3Params(m.domain, nil, params, cookie, flags)
	})
	return err
}

// Finish defines the paused guest on the destination. After a Perform that failed, its error often has the cause.
func (m *Migration) Finish(ctx context.Context, performed bool) (err error) {
	params, cookie, flags, cancelled := m.params(), m.cookie, uint32(m.flags()), int32(1)
	if performed {
		cancelled = 0
	}
	m.cookie, err = mutateFor(ctx, m.destination, "DomainMigrateFinish3Params", func(l *libvirt.Libvirt) ([]byte, error) {
		_, cookie, err := l.DomainMigrateFinish3Params(params, cookie, flags, cancelled)
		return cookie, err
	})
	return err
}

// Confirm ends the paused guest on the source.
func (m *Migration) Confirm(ctx context.Context) error {
	params, cookie, flags := m.params(), m.cookie, uint32(m.flags())
	return mutate(ctx, m.source, "DomainMigrateConfirm3Params", func(l *libvirt.Libvirt) error {
		return l.DomainMigrateConfirm3Params(m.domain, params, cookie, flags, 0)
	})
}

// AbortJob asks a domain's migration to stop. It does so shortly after.
func (c *Conn) AbortJob(ctx context.Context, d Domain) error {
	return mutate(ctx, c, "DomainAbortJob", func(l *libvirt.Libvirt) error { return l.DomainAbortJob(d.handle) })
}

// CancelMigration ends a migration that waits for its next phase, and lets the guest run on. libvirt does so by itself
// when the migration's client disconnects, but it may take hours to notice a client that died.
func (c *Conn) CancelMigration(ctx context.Context, d Domain) error {
	return mutate(ctx, c, "DomainMigrateConfirm3Params", func(l *libvirt.Libvirt) error {
		return l.DomainMigrateConfirm3Params(d.handle, nil, nil, 0, 1)
	})
}

// MigrationStats is how far a domain's job is.
type MigrationStats struct {
	// Busy is true while the domain has a job, and Outgoing if that is a migration to another host.
	Busy, Outgoing bool
	// The rest are bytes. Memory's first round is 1.
	Total, Remaining, DiskSent, MemorySent, MemoryRound uint64
	// Downtime is known once the job is over. It leaves out the time that the phases' results travelled, which depends on the hosts' clocks.
	Downtime time.Duration
}

// MigrationStats reads a running domain's job, or with completed its last one.
func (c *Conn) MigrationStats(ctx context.Context, d Domain, completed bool) (MigrationStats, error) {
	var flags libvirt.DomainGetJobStatsFlags
	if completed {
		flags = libvirt.DomainJobStatsCompleted
	}
	return read(ctx, c, "DomainGetJobStats", func(l *libvirt.Libvirt) (MigrationStats, error) {
		kind, params, err := l.DomainGetJobStats(d.handle, flags)
		stats, numbers := MigrationStats{Busy: libvirt.DomainJobType(kind) != libvirt.DomainJobNone}, map[string]uint64{}
		for _, param := range params {
			numbers[param.Field], _ = param.Value.I.(uint64)
			if operation, _ := param.Value.I.(int32); param.Field == "operation" {
				stats.Outgoing = libvirt.DomainJobOperation(operation) == libvirt.DomainJobOperationStrMigrationOut
			}
		}
		stats.Total, stats.Remaining = numbers["data_total"], numbers["data_remaining"]
		stats.DiskSent, stats.MemorySent, stats.MemoryRound = numbers["disk_processed"], numbers["memory_processed"], numbers["memory_iteration"]
		stats.Downtime = time.Duration(numbers["downtime_net"]) * time.Millisecond
		return stats, err
	})
}
