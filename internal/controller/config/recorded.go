package config

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/address"
	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/inventory"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/records"
	"github.com/providerlibvirt/provider-libvirt/internal/snapshot"
)

// recorded is an object on a host, whoever its owner is. The zero value is for what has no record, or is no object.
type recorded struct {
	ownerID string
	object
}

// recordedAs cuts the names to what status can hold, since anybody on the host can write a record.
func recordedAs(kind string, by *owner.Owner, pool, name string) recorded {
	if by == nil || by.Kind != kind {
		return recorded{}
	}
	return recorded{ownerID: by.ID, object: object{
		Kind: kind, Namespace: fmt.Sprintf("%.63s", by.Namespace), Name: fmt.Sprintf("%.253s", by.Name),
		ExternalName: fmt.Sprintf("%.1024s", name), Pool: fmt.Sprintf("%.1024s", pool),
	}}
}

func recordedDomain(domain *inventory.Domain) recorded {
	r := recordedAs(hypervisor.KindDomain, domain.Owner, "", domain.Name)
	if r.Kind != "" {
		r.Addresses = fmt.Sprintf("%.4096s", strings.Join(address.Texts(domain.Assigned), " "))
	}
	return r
}

// secretState is what a survey needs of a record in a secret: a volume's place, or a pool's definition.
type secretState struct {
	Pool       string `json:"pool"`
	Name       string `json:"name"`
	Definition string `json:"definition"`
}

// subjectOf tells the records of volumes, snapshots and pools from all others by their UUIDs, which derive from their names.
func subjectOf(uuid string, by owner.Owner, state secretState) recorded {
	if uuid == owner.VolumeRecordUUID(state.Pool, state.Name) {
		return recordedAs(hypervisor.KindVolume, &by, state.Pool, state.Name)
	}
	if uuid == snapshot.RecordUUID(by) {
		return recordedAs(v1alpha1.SnapshotGroupVersionKind.Kind, &by, "", by.Name)
	}
	// A new pool's record has no definition yet.
	pool := libvirtxml.StoragePool{Name: by.Name}
	if (state.Definition == "" || pool.Unmarshal(state.Definition) == nil) && uuid == owner.PoolRecordUUID(pool.Name) {
		return recordedAs(hypervisor.KindPool, &by, "", pool.Name)
	}
	return recorded{}
}

// reader finds the objects that have a record on one connection's host. It remembers them, so that a later reading costs no call
// for each. It makes no call about a pool, so one that hangs cannot hold it up.
type reader struct {
	conn *hypervisor.Conn
	// secrets are by UUID, and networks by name.
	secrets  map[string]recorded
	networks map[string]recordedNetwork
}

type recordedNetwork struct {
	recorded
	revision uint64
}

// reading is what a reader found.
type reading struct {
	objects []recorded
	// unread are the domains and networks that did not answer, with only their kind and libvirt name. No name stands for all.
	unread []object
}

// missed says whether the object may be on the host although it was not found.
func (r reading) missed(o object) bool {
	return slices.Contains(r.unread, object{Kind: o.Kind}) || slices.Contains(r.unread, object{Kind: o.Kind, ExternalName: o.ExternalName})
}

// read lists the host's objects. It does not trust its memory of those that are doubted.
func (r *reader) read(ctx context.Context, host hosts.Host, doubted map[recorded]bool) (reading, error) {
	if r.conn != host.Conn {
		*r = reader{conn: host.Conn}
	}
	var found reading
	domains, err := host.Inventory.Domains(ctx, fresh.Routine, time.Now())
	if err != nil {
		return found, err
	}
	for _, domain := range domains {
		if domain.Known {
			found.objects = append(found.objects, recordedDomain(domain))
		} else {
			found.unread = append(found.unread, object{Kind: hypervisor.KindDomain, ExternalName: domain.Name})
		}
	}
	if err := r.readSecrets(ctx, host, doubted, &found); err != nil {
		return found, fmt.Errorf("read the records of pools and volumes: %w", err)
	}
	if err := r.readNetworks(ctx, host, doubted, &found); err != nil {
		return found, fmt.Errorf("read the networks: %w", err)
	}
	return found, nil
}

func (r *reader) readSecrets(ctx context.Context, host hosts.Host, doubted map[recorded]bool, found *reading) error {
	secrets := make(map[string]recorded, len(r.secrets))
	remembered := func(uuid string) bool {
		last, known := r.secrets[uuid]
		if record := host.Storage.CachedRecord(uuid); record != nil {
			last, known = recordedAs(hypervisor.KindVolume, &record.Owner, record.State.Pool, record.State.Name), true
		}
		// No cache would tell that a pool has been adopted, and a host has few.
		if !known || doubted[last] || last.Kind == hypervisor.KindPool {
			return false
		}
		secrets[uuid] = last
		return true
	}
	err := records.Each(ctx, r.conn, remembered, func(uuid string, record *owner.Record[secretState]) error {
		// A pool's record that does not tell its name yet will do so later.
		if subject := subjectOf(uuid, record.Owner, record.State); subject.Kind != "" || record.Owner.Kind != hypervisor.KindPool {
			secrets[uuid] = subject
		}
		return nil
	})
	if err != nil {
		return err
	}
	r.secrets, found.objects = secrets, slices.AppendSeq(found.objects, maps.Values(secrets))
	return nil
}

func (r *reader) readNetworks(ctx context.Context, host hosts.Host, doubted map[recorded]bool, found *reading) error {
	names, err := r.conn.NetworkNames(ctx)
	if hypervisor.IsRefused(err) {
		// A host may run without libvirt's network daemon.
		found.unread = append(found.unread, object{Kind: hypervisor.KindNetwork})
		return nil
	}
	if err != nil {
		return err
	}
	networks := make(map[string]recordedNetwork, len(names))
	for _, name := range names {
		revision := r.conn.Revision(hypervisor.KindNetwork, name)
		network, known := r.networks[name]
		if !known || network.revision != revision || doubted[network.recorded] {
			switch view, err := host.Networks.Read(ctx, name, fresh.Routine); {
			case err == nil:
				network = recordedNetwork{recorded: recordedAs(hypervisor.KindNetwork, view.Record.GetOwner(), "", name), revision: revision}
			case hypervisor.IsNotFound(err):
				continue
			case hypervisor.IsUnreachable(err) || ctx.Err() != nil:
				return err
			default:
				found.unread = append(found.unread, object{Kind: hypervisor.KindNetwork, ExternalName: name})
				continue
			}
		}
		networks[name], found.objects = network, append(found.objects, network.recorded)
	}
	r.networks = networks
	return nil
}
