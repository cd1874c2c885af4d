package move

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts/ledger"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/inventory"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
)

// Site is a connected host with what its config says about moves.
type Site struct {
	hosts.Host
	v1alpha1.Migration
}

// SiteOf joins a host and its config.
func SiteOf(host hosts.Host, config *v1alpha1.ClusterProviderConfig) Site {
	return Site{Host: host, Migration: ptr.Deref(config.Spec.Migration, v1alpha1.Migration{})}
}

// Load is all that a machine has on its host. It is the half of a plan that does not depend on the destination.
type Load struct {
	Machine
	Owner owner.Owner
	From  Site
	// Blockers stand against any move, and LiveBlockers against a live one.
	Blockers, LiveBlockers Blockers

	hardware
	uses *inventory.Domain
	// carried volumes go along. The destination must have the same as the fixed ones, and some file at each of the files.
	carried, fixed []*disk
	files          []inventory.Source
	generated      *storage.Ledger
}

// disk is a volume that the machine uses or has kept.
type disk struct {
	storage.Volume
	// spec is that of its resource, if it has one.
	spec   v1alpha1.VolumeParameters
	shared bool
	// target is set if the running guest writes to it.
	target string
	bases  []storagexml.Facts
}

// Survey finds what a machine would take along, and what on its own host keeps it from moving. It changes nothing.
func Survey(ctx context.Context, o owner.Owner, from Site, m Machine) (l *Load, err error) {
	l = &Load{Machine: m, Owner: o, From: from}
	if l.uses, err = inventory.Describe(m.DefinedXML, m.LiveXML); err == nil {
		l.defined, err = drift.Parse(m.DefinedXML)
	}
	if err == nil && m.LiveXML != "" {
		l.live, err = drift.Parse(m.LiveXML)
	}
	if err != nil {
		return nil, fmt.Errorf("read the domain's XML: %w", err)
	}
	l.Blockers, l.LiveBlockers = l.blockers(m.Activity, m.Vouched)
	if l.generated, err = from.Volumes(o).Ledger(ctx, m.Handle.Name()); err != nil {
		return nil, err
	}
	for _, step := range []func(context.Context) error{l.checkLibvirt, l.checkAddresses, l.addSources, l.addKept} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return l, nil
}

// Disks are the volumes that need room on the destination.
func (l *Load) Disks() (disks []ledger.MovingDisk) {
	for _, d := range l.carried {
		if !d.shared {
			disks = append(disks, ledger.MovingDisk{ID: d.ID, Bytes: int64(d.Facts.Capacity)})
		}
	}
	return disks
}

// checkLibvirt finds what libvirt keeps of the domain and would not pass on.
func (l *Load) checkLibvirt(ctx context.Context) error {
	conn, name := l.From.Conn, l.Handle.Name()
	has, err := conn.HasSnapshots(ctx, l.Handle)
	if has {
		l.Blockers.add("libvirt has snapshots or checkpoints of it, which do not move (remove them with virsh snapshot-delete %s or checkpoint-delete)", name)
	}
	if err != nil {
		return err
	}
	if l.live != nil {
		job, err := conn.MigrationStats(ctx, l.Handle, false)
		if job.Busy {
			l.Blockers.add("libvirt is busy with it, as during a backup (wait for that to end)")
		}
		return err
	}
	if has, err = conn.HasManagedSave(ctx, name); has {
		l.Blockers.add("it has a saved guest, which does not move (start it, or discard that with virsh managedsave-remove %s)", name)
	}
	return err
}

// addSources sorts all that the machine opens, now or at its next start.
func (l *Load) addSources(ctx context.Context) error {
	isGenerated := func(s inventory.Source) bool {
		return slices.ContainsFunc(l.generated.Volumes, func(g storage.GeneratedVolume) bool { return g.Path == s.Path })
	}
	var seen []inventory.Source
	// The running guest's come last, and go first, since only they give a target to copy.
	for _, source := range slices.Backward(l.uses.Sources) {
		same := func(s inventory.Source) bool { return nameOf(s) == nameOf(source) }
		if source.Backing || isGenerated(source) || slices.ContainsFunc(seen, same) ||
			source.Path != "" && (source.Path == nvramPath(l.defined) || source.Path == nvramPath(l.current())) {
			continue
		}
		seen = append(seen, source)
		source.Writable = slices.ContainsFunc(l.uses.Sources, func(s inventory.Source) bool { return same(s) && s.Writable })
		if err := l.addSource(ctx, source); err != nil {
			return err
		}
	}
	return nil
}

func nameOf(s inventory.Source) string {
	return cmp.Or(s.Path, s.Name, s.Pool+"/"+s.Volume)
}

func (l *Load) addSource(ctx context.Context, source inventory.Source) error {
	id, inPool, err := l.From.Volumes(l.Owner).VolumeOf(ctx, source)
	switch {
	case err != nil:
		return err
	case !inPool && source.Protocol != "":
		// Every host is taken to reach a disk on the network.
		return nil
	case !inPool && (source.Writable || strings.HasPrefix(source.Path, "/dev/")):
		l.Blockers.add("disk %s is %s, which is in no pool (make it a Volume of the group, or put it in a Pool with shared: true)", source.Target, source.Path)
		return nil
	case !inPool:
		l.files = append(l.files, source)
		return nil
	}
	d, stays, err := l.inspect(ctx, id, source.Format)
	if err != nil {
		return err
	}
	if writes := func(s inventory.Source) bool { return nameOf(s) == nameOf(source) && s.Live && s.Writable }; slices.ContainsFunc(l.uses.Sources, writes) {
		d.target = source.Target
	}
	switch resource := l.Volumes[id]; {
	case d.Facts == nil || d.State != storage.Complete && d.State != storage.Foreign:
		l.Blockers.add("volume %s is missing or not complete (see its Volume, or take the disk from the machine)", id)
	case stays == "":
		l.carried = append(l.carried, d)
	// A resource that is referred to must be on the machine's host.
	case resource != nil && !resource.IsReplicated(), source.Writable && !d.shared:
		l.Blockers.add("volume %s cannot go along, as %s", id, stays)
	default:
		l.fixed = append(l.fixed, d)
	}
	return nil
}

// addKept adds the volumes that the machine has given up, if they are still there and nothing else has them.
func (l *Load) addKept(ctx context.Context) error {
	for _, name := range l.Kept {
		source := inventory.Source{Path: name}
		if address, err := url.Parse(name); err == nil && address.Scheme != "" {
			source = inventory.Source{Protocol: address.Scheme, Name: strings.TrimPrefix(address.Path, "/")}
		}
		id, inPool, err := l.From.Volumes(l.Owner).VolumeOf(ctx, source)
		if err != nil {
			return err
		}
		if !inPool || slices.ContainsFunc(l.carried, func(d *disk) bool { return d.ID == id }) {
			continue
		}
		d, stays, err := l.inspect(ctx, id, "")
		if err != nil {
			return err
		}
		if stays == "" && d.State == storage.Complete {
			l.carried = append(l.carried, d)
		}
	}
	return nil
}

// inspect reads a volume, and says why it is not the machine's to take along, if it is not.
func (l *Load) inspect(ctx context.Context, id hypervisor.VolumeID, format string) (d *disk, stays string, err error) {
	volumes, d := l.From.Volumes(l.Owner), &disk{}
	if d.Volume, err = volumes.Inspect(ctx, id, format); err != nil || d.Facts == nil {
		return d, "it is missing", err
	}
	if d.shared, err = volumes.IsShared(ctx, id.Pool); err != nil {
		return d, "", err
	}
	record := d.Record
	if record == nil || record.Owner.ID != l.Owner.ID || record.Owner.Kind != hypervisor.KindVolume || record.Owner.Namespace != l.Owner.Namespace {
		return d, "no Volume of the namespace manages it (adopt it with a Volume on the group)", nil
	}
	resource := &v1alpha1.Volume{}
	err = volumes.Kube.Get(ctx, client.ObjectKey{Namespace: record.Owner.Namespace, Name: record.Owner.Name}, resource)
	if client.IgnoreNotFound(err) != nil && !apimeta.IsNoMatchError(err) {
		return d, "", err
	}
	if stays = whyStays(record, resource, l.Group); stays != "" {
		return d, stays, nil
	}
	d.spec = resource.Spec.ForProvider
	users, err := volumes.Overlays(ctx, d.Volume, fresh.Routine)
	if err != nil {
		return d, "", err
	}
	attached, err := volumes.Attachments(ctx, d.Volume, fresh.Routine)
	if err != nil {
		return d, "", err
	}
	users.Found = append(users.Found, attached...)
	if others := users.Named(func(u storage.User) bool { return u.Domain != l.Handle.Name() }); others != "" {
		return d, "it is also used by " + others + " (give the machine a volume of its own, or a replicated one)", nil
	}
	d.bases, err = volumes.Bases(ctx, "volume "+id.String(), *d.Facts)
	return d, "", err
}

// whyStays takes a resource without a name for a kept volume, which has none.
func whyStays(record *storage.Record, resource *v1alpha1.Volume, group string) string {
	policies := resource.GetManagementPolicies()
	switch {
	case record.State.ContentID != "" || resource.IsReplicated():
		return "it is replicated"
	case record.State.Passage != storage.Passage{}:
		return "it is moving with another machine (wait for that)"
	case resource.Name == "":
		return ""
	case hosts.GroupOf(resource) != group:
		return fmt.Sprintf("Volume %q names its host (change its providerConfigRef to the group)", resource.Name)
	case meta.IsPaused(resource) || !slices.Contains(policies, xpv2.ManagementActionAll) && !slices.Contains(policies, xpv2.ManagementActionUpdate):
		return fmt.Sprintf("Volume %q is paused or may not be updated (allow that)", resource.Name)
	default:
		return ""
	}
}
