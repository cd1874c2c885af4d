package placement

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts/ledger"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// replicaPatience is how long after a replicated resource became Ready a machine waits for it to reach the best host.
// Without it, machines that are applied together with their image would all go to the first host that has it.
const replicaPatience = time.Minute

// need is a pool, network or volume that a machine's host must have.
type need struct {
	// what names it in messages.
	what string
	// kind, name and a volume's pool are libvirt's.
	kind, name, pool string
	// resource is nil for an object that has only a name.
	resource lifecycle.Resource
	// bytes is a volume's capacity, once that is known.
	bytes int64
}

// disk is a Volume that goes where the machine goes.
type disk struct {
	volume *v1alpha1.Volume
	pool   string
	// A disk without a capacity is as large as its origin, which is one of these.
	base   *need
	parent *disk
}

// needs is all that ties a machine to some hosts.
type needs struct {
	objects []*need
	unmade  []*disk
	// hosts are those that have one of its disks already.
	hosts []string
	// found names the Volumes among those disks.
	found []string
}

func (d *disk) bytes() int64 {
	switch capacity := storagexml.Capacity(d.volume.Spec.ForProvider); {
	case capacity > 0:
		return int64(capacity)
	case d.base != nil:
		return max(d.base.bytes, 1)
	case d.parent != nil:
		return d.parent.bytes()
	default:
		// An image's size is not known beforehand.
		return 1
	}
}

func (n *needs) disks() (disks []ledger.Disk) {
	for _, d := range n.unmade {
		disks = append(disks, ledger.Disk{Volume: d.volume, Pool: d.pool, Bytes: d.bytes()})
	}
	return disks
}

// promised is what status is to say of the disks. One that has been made keeps its entry, since its own status may be behind.
func (n *needs) promised(before []v1alpha1.PromisedVolume) []v1alpha1.PromisedVolume {
	promised := slices.DeleteFunc(slices.Clone(before), func(v v1alpha1.PromisedVolume) bool { return !slices.Contains(n.found, v.Name) })
	for _, d := range n.unmade {
		promised = append(promised, v1alpha1.PromisedVolume{Name: d.volume.Name, Pool: d.pool, Bytes: d.bytes()})
	}
	return promised
}

// needsOf follows a Domain's references. It waits for a resource that is missing, or that no host has yet.
func (s *search) needsOf(ctx context.Context, d *v1alpha1.Domain) (*needs, error) {
	spec, n := &d.Spec.ForProvider, &needs{}
	for _, disk := range spec.Disks {
		if origin := originOf(disk); origin != (v1alpha1.VolumeOrigin{}) {
			if _, _, err := s.addVolume(ctx, s.Session, n, volumeField(disk), origin); err != nil {
				return nil, err
			}
		}
	}
	for _, nic := range spec.Interfaces {
		field := fmt.Sprintf("interfaces[%s].network", nic.Name)
		switch {
		case nic.Network != "":
			n.objects = append(n.objects, named(hypervisor.KindNetwork, nic.Network))
		case nic.NetworkRef != nil || nic.NetworkSelector != nil:
			network, err := lifecycle.Follow[*v1alpha1.Network](ctx, s.Session, field, nic.NetworkRef, nic.NetworkSelector)
			if err != nil {
				return nil, err
			}
			object, err := referenced(field, hypervisor.KindNetwork, network)
			if err != nil {
				return nil, err
			}
			n.objects = append(n.objects, object)
		}
	}
	for _, pool := range seedPools(spec.FirstBoot) {
		n.objects = append(n.objects, named(hypervisor.KindPool, pool))
	}
	return n, nil
}

// addVolume adds what a reference to a volume asks of a host. The result is either an object that must be there, or a disk that is to be made.
func (s *search) addVolume(ctx context.Context, from *lifecycle.Session, n *needs, field string, origin v1alpha1.VolumeOrigin) (*need, *disk, error) {
	v, err := s.volumeOf(ctx, from, field, origin)
	if err != nil {
		return nil, nil, err
	}
	if v == nil || !s.goesWithMachine(v) {
		object := &need{kind: hypervisor.KindVolume}
		if v == nil {
			object.name, object.pool = origin.Volume.Name, origin.Volume.Pool
		} else if object, err = referenced(field, hypervisor.KindVolume, v); err != nil {
			return nil, nil, err
		} else {
			object.pool, object.bytes = v.Status.AtProvider.Pool, ledger.CapacityOf(v)
		}
		object.what = "volume " + object.pool + "/" + object.name
		n.objects = append(n.objects, object)
		return object, nil, nil
	}

	host, err := s.findVolume(ctx, v)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", field, err)
	}
	if host != "" {
		s.Ledger().Found(v, host)
		n.hosts, n.found = append(n.hosts, host), append(n.found, v.Name)
		return &need{bytes: ledger.CapacityOf(v)}, nil, nil
	}
	// A Volume that is met again is shared by two disks, or is its own base, which it reports itself.
	if slices.ContainsFunc(n.unmade, func(d *disk) bool { return d.volume.Name == v.Name }) {
		return nil, nil, nil
	}
	pool, err := s.poolOf(ctx, v)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: Volume %q: %w", field, v.Name, err)
	}
	d := &disk{volume: v, pool: pool.name}
	n.objects, n.unmade = append(n.objects, pool), append(n.unmade, d)
	if baseField, base := baseOf(v); base != nil {
		if d.base, d.parent, err = s.addVolume(ctx, s.For(v), n, baseField, *base); err != nil {
			return nil, nil, fmt.Errorf("%s: Volume %q: %w", field, v.Name, err)
		}
	}
	return nil, d, nil
}

// volumeOf gives the Volume that a reference means. For a plain name that is the group's replicated Volume of that name, or nil.
func (s *search) volumeOf(ctx context.Context, from *lifecycle.Session, field string, origin v1alpha1.VolumeOrigin) (*v1alpha1.Volume, error) {
	if origin.Volume == nil {
		return lifecycle.Follow[*v1alpha1.Volume](ctx, from, field, origin.VolumeRef, origin.VolumeSelector)
	}
	image, err := s.Ledger().Image(ctx, s.Group.Name, *origin.Volume)
	if image == nil || err != nil {
		return nil, err
	}
	s.WakeOn(wake.Resource(hypervisor.KindVolume, image.Namespace, image.Name))
	if image.GetCondition(xpv2.TypeReady).Status != corev1.ConditionTrue {
		// Its message is not shown, since it may be another namespace's.
		return nil, notready.Waiting("%s: volume %s/%s is on no host yet; see the status of Volume %s/%s", field, origin.Volume.Pool, origin.Volume.Name, image.Namespace, image.Name)
	}
	return image, nil
}

func (s *search) goesWithMachine(v *v1alpha1.Volume) bool {
	return hosts.GroupOf(v) == s.Group.Name && !v.IsReplicated()
}

func (s *search) poolOf(ctx context.Context, v *v1alpha1.Volume) (*need, error) {
	spec := v.Spec.ForProvider
	if spec.Pool != "" {
		return named(hypervisor.KindPool, spec.Pool), nil
	}
	pool, err := lifecycle.Follow[*v1alpha1.Pool](ctx, s.For(v), "pool", spec.PoolRef, spec.PoolSelector)
	if err != nil {
		return nil, err
	}
	return referenced("pool", hypervisor.KindPool, pool)
}

func named(kind, name string) *need {
	return &need{what: fmt.Sprintf("%s %q", strings.ToLower(kind), name), kind: kind, name: name}
}

func referenced(field, kind string, r lifecycle.Resource) (*need, error) {
	identity, ready := r.GetBinding().Identity, r.GetCondition(xpv2.TypeReady)
	if identity == nil || ready.Status != corev1.ConditionTrue {
		return nil, notready.Waiting("%s: %s %q is not Ready%s", field, kind, r.GetName(), lifecycle.Explain(ready))
	}
	object := named(kind, identity.Name)
	object.resource = r
	return object, nil
}

// examine gives the first need that a host does not meet, or nil. A host that cannot tell does not meet it.
func (s *search) examine(ctx context.Context, r *ledger.Reading, n *needs) *need {
	ctx, cancel := context.WithTimeout(ctx, ledger.Patience)
	defer cancel()
	for _, object := range n.objects {
		if !s.has(ctx, r, object) {
			s.WakeOn(wake.Object(r.Host.Conn.Key(), object.kind, object.name))
			return object
		}
	}
	return nil
}

func (s *search) has(ctx context.Context, r *ledger.Reading, object *need) bool {
	if object.resource != nil {
		identity, ready := lifecycle.StateOn(object.resource, r.Host)
		if identity == nil || ready.Status != corev1.ConditionTrue || !hosts.SameHost(*identity, r.Host.Identity("")) {
			return false
		}
	}
	switch {
	case object.kind == hypervisor.KindPool:
		return s.survey.ReadPool(ctx, r, object.name) == nil
	case object.resource != nil:
		return true
	case object.kind == hypervisor.KindNetwork:
		view, err := r.Host.Networks.Read(ctx, object.name, fresh.Routine)
		return err == nil && view.Live != nil
	default:
		vol, err := r.Host.Storage.View(s.Owner, time.Now(), s.WakeOn).Usable(ctx, "", hypervisor.VolumeID{Pool: object.pool, Name: object.name}, "")
		if err == nil {
			object.bytes = int64(vol.Facts.Capacity)
		}
		return err == nil
	}
}

// expectedUntil is the time up to which a host that lacks the object is worth waiting for.
func (n *need) expectedUntil(host string) time.Time {
	if n.resource == nil {
		return time.Time{}
	}
	replica := n.resource.GetBinding().Replica(host)
	if replica == nil || !slices.Contains([]xpv2.ConditionReason{xpv2.ReasonCreating, v1alpha1.ReasonImporting, v1alpha1.ReasonWaitingForDependency}, replica.Reason) {
		return time.Time{}
	}
	return n.resource.GetCondition(xpv2.TypeReady).LastTransitionTime.Add(replicaPatience)
}

// canRun says whether a host offers the machine's hardware. Another architecture is emulated only if the group has no host of its own for it.
func (s *search) canRun(r *ledger.Reading, spec *v1alpha1.DomainParameters) bool {
	facts := r.Host.Conn.Facts()
	native := func(other *ledger.Reading) bool {
		return other.Config != nil && other.Config.Status.Host != nil && other.Config.Status.Host.Arch == spec.Arch
	}
	if spec.Arch != "" && spec.Arch != facts.Arch && spec.VirtType != "qemu" && slices.ContainsFunc(s.survey.Hosts, native) {
		return false
	}
	_, err := domainxml.Choose(domainxml.Host{Arch: facts.Arch, Capabilities: facts.Capabilities, VirtType: r.Host.VirtType}, spec)
	return err == nil
}

func (s *search) volumesOn(r *ledger.Reading, v *v1alpha1.Volume) storage.View {
	return r.Host.Storage.View(ownerOn(r, hypervisor.KindVolume, v), time.Now(), s.WakeOn)
}

// unmadeVolumes gives the Volumes that go where the Domain goes, and have not been made. A reference that fails is left for Observe to report.
func unmadeVolumes(ctx context.Context, s *lifecycle.Session, d *v1alpha1.Domain) (unmade []*v1alpha1.Volume) {
	for _, disk := range d.Spec.ForProvider.Disks {
		from, field, origin := s, volumeField(disk), new(originOf(disk))
		for origin != nil && (origin.VolumeRef != nil || origin.VolumeSelector != nil) {
			v, err := lifecycle.Follow[*v1alpha1.Volume](ctx, from, field, origin.VolumeRef, origin.VolumeSelector)
			if err != nil || v.Status.Identity != nil || v.IsReplicated() || hosts.GroupOf(v) != s.Group.Name ||
				slices.ContainsFunc(unmade, func(other *v1alpha1.Volume) bool { return other.Name == v.Name }) {
				break
			}
			unmade, from = append(unmade, v), s.For(v)
			field, origin = baseOf(v)
		}
	}
	return unmade
}

func volumeField(disk v1alpha1.Disk) string {
	return fmt.Sprintf("disks[%s].volume", disk.Name)
}

func originOf(disk v1alpha1.Disk) v1alpha1.VolumeOrigin {
	return v1alpha1.VolumeOrigin{VolumeRef: disk.VolumeRef, VolumeSelector: disk.VolumeSelector, Volume: disk.Volume}
}

// baseOf gives the volume that a Volume is made from, or nil, and the field that names it.
func baseOf(v *v1alpha1.Volume) (field string, base *v1alpha1.VolumeOrigin) {
	if spec := v.Spec.ForProvider; spec.BackingStore != nil {
		return "backingStore", spec.BackingStore
	}
	if origin := v.Spec.ForProvider.CloneFrom; origin != nil && origin.SnapshotRef != nil {
		// A snapshot is read from any host, and so asks nothing of this one.
		return "", nil
	}
	return "cloneFrom", v.Spec.ForProvider.CloneFrom
}

// seedPools gives the pools that a spec names for generated volumes.
func seedPools(spec v1alpha1.FirstBoot) []string {
	return slices.DeleteFunc([]string{
		ptr.Deref(spec.CloudInit, v1alpha1.CloudInit{}).Pool, ptr.Deref(spec.Ignition, v1alpha1.Ignition{}).Pool, ptr.Deref(spec.Combustion, v1alpha1.Combustion{}).Pool,
	}, func(pool string) bool { return pool == "" })
}
