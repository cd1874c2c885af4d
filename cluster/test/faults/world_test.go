//go:build e2e

package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

var population = map[role]int{rolePool: 2, roleNetwork: 2, roleBase: 2, roleDisk: 6, roleDomain: 3}

// A world makes random changes that a user could make, without waiting for any. Its choices depend on the seed alone.
type world struct {
	site

	t      *testing.T
	random *rand.Rand
	image  func(name string) v1alpha1.VolumeParameters
	made   int

	// members have been created and not deleted.
	members []*member
	// foreign are the files that no member stands for, and leftovers the deleted volumes that some of them were made from.
	foreign   []*diskFile
	leftovers []*member
	// disturbed is set during an incident, and migrated is the machine that is on the other host.
	disturbed bool
	migrated  *member
	// taking is this step's snapshot, and taken the last one's.
	taking, taken *shot

	readings map[string]reading
	scratch  string
}

func newWorld(t *testing.T, random *rand.Rand) *world {
	w := &world{site: newSite(t), t: t, random: random, image: serveImages(t), readings: map[string]reading{}, scratch: harness.Dir(t) + "/flat"}
	t.Cleanup(w.abandon)
	return w
}

// abandon lets the resources of a failed run go at once, whatever holds their objects. Those go with the hosts.
func (w *world) abandon() {
	for _, e := range []*harness.Env{w.home, w.other} {
		objects := e.Resources()
		for _, snapshot := range e.Snapshots() {
			objects = append(objects, snapshot)
		}
		for _, object := range objects {
			giveUp := client.RawPatch(types.MergePatchType, []byte(`{"spec": {"managementPolicies": ["Observe"]}}`))
			harness.Must(w.t, client.IgnoreNotFound(e.Client.Patch(context.Background(), object, giveUp)))
		}
	}
}

func pick[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }

func (w *world) playing(wanted role) []*member { return withRole(w.members, wanted) }

func (w *world) has(m *member) bool { return slices.Contains(w.members, m) }

func (w *world) users(m *member) []*member {
	return slices.DeleteFunc(slices.Clone(w.members), func(user *member) bool { return !slices.Contains(user.needs, m) })
}

func (w *world) change() {
	wanted := pick(w.random, []role{rolePool, roleNetwork, roleBase, roleDisk, roleDisk, roleDomain, roleDomain, roleDomain})
	if existing := w.playing(wanted); len(existing) == 0 || w.random.IntN(10) < 4 && len(existing) < population[wanted] {
		w.create(wanted)
	} else {
		w.changeMember(pick(w.random, existing))
	}
}

func (w *world) changeMember(m *member) {
	if w.random.IntN(4) == 0 {
		w.remove(m)
	} else {
		w.edit(m)
	}
}

// need picks or creates something for m to use. A disk serves one domain.
func (w *world) need(m *member, wanted role) *member {
	free := slices.DeleteFunc(w.playing(wanted), func(candidate *member) bool { return wanted == roleDisk && len(w.users(candidate)) > 0 })
	if len(free) == 0 {
		free = append(free, w.create(wanted))
	}
	chosen := pick(w.random, free)
	m.needs = append(m.needs, chosen)
	return chosen
}

func (w *world) create(wanted role) *member { return w.createIn(nil, wanted) }

// createIn puts a new volume in a given pool.
func (w *world) createIn(pool *member, wanted role) *member {
	w.made++
	m, short := &member{role: wanted}, fmt.Sprint(wanted, w.made)
	switch wanted {
	case rolePool:
		w.describePool(m, short)
	case roleNetwork:
		m.resource = w.home.Network(short)
	case roleBase, roleDisk:
		if pool != nil {
			m.needs = append(m.needs, pool)
		} else {
			w.need(m, rolePool)
		}
		w.describeVolume(m, short)
	case roleDomain:
		w.describeDomain(m, short)
	}
	w.t.Logf("create %s, which needs %q", short, names(m.needs))
	w.home.Create(m.resource)
	w.members = append(w.members, m)
	return m
}

func names(members []*member) (all []string) {
	for _, m := range members {
		all = append(all, m.resource.GetName())
	}
	return all
}

// describePool shares two pools of three with the other host.
func (w *world) describePool(m *member, short string) {
	pool := w.home.Pool(short)
	m.resource, pool.Spec.ForProvider.Path = pool, filepath.Join(w.store, short, "pool")
	harness.Must(w.t, os.Mkdir(filepath.Dir(pool.Spec.ForProvider.Path), 0o755))
	if w.random.IntN(3) > 0 {
		w.t.Logf("share %s", short)
		pool.Spec.ForProvider.Shared = new(true)
		m.twin = w.other.Pool(short)
		m.twin.Spec.ForProvider = pool.Spec.ForProvider
		meta.SetExternalName(m.twin, pool.Name)
		w.other.Create(m.twin)
	}
}

func (w *world) describeVolume(m *member, short string) {
	pool := m.pool().resource.(*v1alpha1.Pool)
	m.file = &diskFile{path: filepath.Join(pool.Spec.ForProvider.Path, w.home.Name(short))}
	m.top = m.file
	var parameters v1alpha1.VolumeParameters
	switch kind := w.random.IntN(3); {
	case m.role == roleBase:
		m.file.content, parameters = imageOf(short), w.image(short)
	case kind == 0:
		m.file.content = make([]byte, imageSize)
		parameters.Format, parameters.Capacity = "raw", resource.NewQuantity(imageSize, resource.BinarySI)
	default:
		base := w.need(m, roleBase)
		m.file.content = slices.Clone(base.file.content)
		if origin := (&v1alpha1.VolumeOrigin{VolumeRef: harness.Ref(base.resource)}); kind == 1 {
			parameters.CloneFrom = origin
		} else {
			parameters.BackingStore, m.file.base = origin, base.file
		}
	}
	parameters.PoolRef = harness.Ref(pool)
	m.resource = w.home.Volume(short, parameters)
}

func (w *world) describeDomain(m *member, short string) {
	disk, network := w.need(m, roleDisk).resource.(*v1alpha1.Volume), w.need(m, roleNetwork).resource.(*v1alpha1.Network)
	m.resource = idleDomain(w.home, short, disk, network, w.freeAddress(network))
	spec := m.spec()
	spec.MaxVCPUs, spec.Disks[0].Serial = new(int32(3)), m.serial(0)
	switch w.random.IntN(4) {
	case 0:
		spec.PowerState = v1alpha1.PowerStopped
	case 1:
		spec.RestartPolicy = v1alpha1.RestartAutomatic
	}
}

// freeAddress may give one that a deleted domain still holds, for which the new one then has to wait.
func (w *world) freeAddress(network *v1alpha1.Network) int {
	for lastByte := 10; ; lastByte++ {
		if !slices.ContainsFunc(w.playing(roleDomain), func(m *member) bool { return m.spec().Interfaces[0].Addresses[0] == addressIn(network, lastByte) }) {
			return lastByte
		}
	}
}

func (w *world) edit(m *member) {
	var what string
	var change func()
	switch r := m.resource.(type) {
	case *v1alpha1.Pool:
		what, change = "autostart", func() { r.Spec.ForProvider.Autostart = new(!ptr.Deref(r.Spec.ForProvider.Autostart, true)) }
	case *v1alpha1.Network:
		what, change = "DNS hosts", func() { addDNSHost(r) }
	case *v1alpha1.Volume:
		if m.role == roleBase {
			// A base may not grow under its overlays, so this one is replaced.
			w.remove(m)
			w.create(roleBase)
			return
		}
		if m.moved() {
			w.edit(m.machine)
			return
		}
		what, change = "capacity", func() { r.Spec.ForProvider.Capacity = resource.NewQuantity(sizeOf(r)+imageSize, resource.BinarySI) }
	case *v1alpha1.Domain:
		what, change = w.domainChange(m)
	}
	w.t.Logf("edit %s: %s", m.resource.GetName(), what)
	w.home.Update(m.resource, change)
}

func (w *world) domainChange(m *member) (what string, change func()) {
	spec, token := m.spec(), fmt.Sprint(w.random.Uint32())
	switch dice := w.random.IntN(6); {
	case dice == 0 && m.running():
		return "stop", func() { spec.PowerState = v1alpha1.PowerStopped }
	case dice == 0, dice == 5 && !m.running():
		return "start", func() { spec.PowerState = v1alpha1.PowerRunning }
	case dice == 1:
		return "vCPUs", func() { spec.VCPUs = new(min(ptr.Deref(spec.VCPUs, 1)+1, *spec.MaxVCPUs)) }
	case dice == 2 && len(spec.Disks) < 3:
		disk := v1alpha1.Disk{Name: "disk" + token, Serial: m.serial(len(spec.Disks)), VolumeRef: harness.Ref(w.need(m, roleDisk).resource)}
		return "add " + disk.VolumeRef.Name, func() { spec.Disks = append(spec.Disks, disk) }
	case dice == 3:
		return "user data", w.newUserData(m)
	case dice == 4:
		return "the root disk's name", func() { spec.Disks[0].Name = "root" + token }
	default:
		return "restart", func() { spec.RestartToken = token }
	}
}

func (w *world) newUserData(m *member) func() {
	script := harness.Script(fmt.Sprint("echo ", w.random.Uint32()))
	return func() { m.spec().CloudInit = script }
}

// remove deletes a member with all that need it, in any order. A disk that was moved goes with its machine.
func (w *world) remove(m *member) {
	doomed := closure([]*member{m}, func(m *member) []*member {
		return append(w.users(m), slices.DeleteFunc(m.disks(), func(disk *member) bool { return !disk.moved() })...)
	})
	w.members = slices.DeleteFunc(w.members, func(m *member) bool { return slices.Contains(doomed, m) })
	for _, i := range w.random.Perm(len(doomed)) {
		m := doomed[i]
		w.t.Logf("delete %s", m.resource.GetName())
		w.home.Delete(m.resource)
		if m.twin != nil {
			w.other.Delete(m.twin)
		}
		if len(m.byHand) > 0 {
			w.leftovers = append(w.leftovers, m)
		}
	}
}

// lookAtDeleted has the provider try once more to delete each resource that is waiting to go.
func (w *world) lookAtDeleted() {
	var deleted []harness.Managed
	for _, resource := range w.census() {
		if meta.WasDeleted(resource) {
			deleted = append(deleted, resource)
		}
	}
	lookAgain(w.home, deleted...)
}
