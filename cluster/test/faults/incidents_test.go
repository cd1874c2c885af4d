//go:build e2e

package faults

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// An incident is something that an administrator, another host or the storage does to a settled member.
type incident struct {
	name string
	fits func(*world, *member) bool
	// cause returns what ends the incident, or nil if its effect stays. The user may have deleted the member by then.
	cause func(*world, *member) (end func())
}

var incidents = []incident{
	{"snapshot", isMachine, (*world).snapshot},
	{"blockcopy", isRunning, (*world).blockCopy},
	{"blockpull", runsOnOverlay, (*world).blockPull},
	{"rename", isStopped, (*world).rename},
	{"undefine", isMachine, (*world).undefine},
	{"re-create", hasMovedDisk, (*world).recreate},
	{"migrate", canMigrate, (*world).migrate},
	{"overlay", isBase, (*world).overlayByHand},
	{"copy", isBase, (*world).copyByHand},
	{"remote overlay", isSharedBase, (*world).overlayOnOtherHost},
	{"remove", isAtRest, (*world).takeFile},
	{"fill", isMachine, (*world).fill},
	{"unmount", holdsVolumes, (*world).unmount},
}

func isMachine(_ *world, m *member) bool { return m.role == roleDomain }

func isRunning(w *world, m *member) bool { return isMachine(w, m) && m.running() }

func isStopped(w *world, m *member) bool { return isMachine(w, m) && !m.running() }

func isBase(_ *world, m *member) bool { return m.role == roleBase }

func isSharedBase(w *world, m *member) bool { return isBase(w, m) && m.pool().twin != nil }

func holdsVolumes(w *world, m *member) bool { return m.role == rolePool && len(w.users(m)) > 0 }

func runsOnOverlay(w *world, m *member) bool { return isRunning(w, m) && m.disks()[0].top.base != nil }

func hasMovedDisk(w *world, m *member) bool {
	return isMachine(w, m) && slices.ContainsFunc(m.disks(), (*member).moved)
}

// canMigrate holds if the provider has been told that the other host sees all of a machine's files.
func canMigrate(w *world, m *member) bool {
	needs := closure([]*member{m}, func(m *member) []*member { return m.needs })
	return isRunning(w, m) && !slices.ContainsFunc(needs, func(n *member) bool { return n.role == rolePool && n.twin == nil })
}

// isAtRest holds for a volume that no QEMU has open, and that no file of the administrator's depends on.
func isAtRest(w *world, m *member) bool {
	depends := func(f *diskFile) bool { return slices.Contains(f.chain(), m.file) }
	open := func(user *member) bool { return isRunning(w, user) }
	return m.file != nil && !slices.ContainsFunc(w.foreign, depends) && !slices.ContainsFunc(closure([]*member{m}, w.users), open)
}

// perhapsUnseen keeps the provider from seeing what comes next until after the next crash, every other time.
func (w *world) perhapsUnseen() {
	if w.random.IntN(2) == 0 {
		w.t.Log("the provider is cut off")
		w.proxy.stall()
	}
}

// fileByHand describes a file that the administrator is about to make beside a volume, with its present content.
func (w *world) fileByHand(volume *member, base *diskFile) *diskFile {
	w.made++
	f := volume.top.derive(fmt.Sprintf("%s/by-hand%d.qcow2", filepath.Dir(volume.file.path), w.made), base)
	volume.byHand, w.foreign = append(volume.byHand, f), append(w.foreign, f)
	return f
}

func (w *world) target(m *member, disk int) string {
	view := viewHost(w.t, w.home)
	defer view.close()
	return diskWith(view.find(m.serial(0)).stored, m.serial(disk)).Target.Dev
}

func (w *world) snapshot(m *member) func() {
	args := []string{"snapshot-create-as", m.resource.GetName(), "--disk-only", "--no-metadata", "--atomic"}
	for i, disk := range m.disks() {
		disk.top, disk.machine = w.fileByHand(disk, disk.top), m
		args = append(args, "--diskspec", w.target(m, i)+",file="+disk.top.path)
	}
	w.perhapsUnseen()
	w.home.Virsh(args...)
	w.markMachine(m, w.home)
	return nil
}

func (w *world) blockCopy(m *member) func() {
	root := m.disks()[0]
	root.top, root.machine = w.fileByHand(root, nil), m
	w.perhapsUnseen()
	w.home.Virsh("blockcopy", m.resource.GetName(), w.target(m, 0), root.top.path, "--format", "qcow2", "--transient-job", "--wait", "--pivot")
	w.markMachine(m, w.home)
	return nil
}

func (w *world) blockPull(m *member) func() {
	w.perhapsUnseen()
	w.home.Virsh("blockpull", m.resource.GetName(), w.target(m, 0), "--wait")
	m.disks()[0].top.base = nil
	w.markMachine(m, w.home)
	return nil
}

func (w *world) rename(m *member) func() {
	name := m.resource.GetName()
	w.perhapsUnseen()
	w.home.Virsh("domrename", name, name+"-renamed")
	return nil
}

func (w *world) undefine(m *member) func() {
	w.perhapsUnseen()
	w.home.Virsh("undefine", m.resource.GetName())
	return nil
}

func (w *world) recreate(m *member) func() {
	old := m.resource.(*v1alpha1.Domain)
	w.home.Remove(old.DeepCopy())
	m.resource = &v1alpha1.Domain{ObjectMeta: metav1.ObjectMeta{Namespace: old.Namespace, Name: old.Name}, Spec: old.Spec}
	w.home.Create(m.resource)
	return nil
}

// migrate ends with the machine back home or, if its resource was deleted, destroyed where it is.
func (w *world) migrate(m *member) func() {
	name, network := m.resource.GetName(), m.spec().Interfaces[0].NetworkRef.Name
	// libvirt cannot tell that the store is shared.
	flags := []string{"--unsafe", "--persistent", "--undefinesource"}
	w.other.VirshXML(fmt.Sprintf("<network><name>%s</name><forward mode='bridge'/><bridge name='%s'/></network>", network, host.LANBridge), "net-create")
	w.perhapsUnseen()
	w.home.Migrate(name, w.other.Host, flags[:2+w.random.IntN(2)]...)
	w.migrated = m
	w.markMachine(m, w.other)
	generated := slices.Compact([]string{generatedDisk(w.other.DomainXML(name)), generatedDisk(w.other.DomainXML(name, "--inactive"))})
	return func() {
		if w.has(m) {
			w.other.Migrate(name, w.home.Host, flags...)
		} else {
			w.home.WaitGone(m.resource)
			w.lookAtDeleted()
			w.check()
			w.other.Virsh("destroy " + name + "; undefine " + name)
			// The provider has to leave these to the machine, and says so in an event.
			for _, path := range generated {
				w.require(markLost, os.Remove(path))
			}
		}
		w.other.Virsh("net-destroy", network)
		w.migrated = nil
	}
}

func (w *world) overlayByHand(m *member) func() {
	f := w.fileByHand(m, m.file)
	w.home.Run("qemu-img", "create", "-f", "qcow2", "-F", "raw", "-b", m.file.path, f.path)
	harness.Must(w.t, w.markAtRest(f))
	return nil
}

func (w *world) copyByHand(m *member) func() {
	f := w.fileByHand(m, nil)
	w.home.Run("qemu-img", "convert", "-O", "qcow2", m.file.path, f.path)
	harness.Must(w.t, w.markAtRest(f))
	return nil
}

// overlayOnOtherHost has the provider make an overlay through the other host.
func (w *world) overlayOnOtherHost(m *member) func() {
	pool := m.pool()
	w.other.Virsh("pool-refresh", pool.resource.GetName())
	overlay := w.other.Volume("overlay", v1alpha1.VolumeParameters{
		PoolRef:      harness.Ref(pool.twin),
		BackingStore: &v1alpha1.VolumeOrigin{Volume: &v1alpha1.VolumeName{Pool: pool.resource.GetName(), Name: m.resource.GetName()}},
	})
	w.other.Create(overlay)
	w.other.WaitReady(overlay)
	f := m.file.derive(overlay.Status.AtProvider.Path, m.file)
	harness.Must(w.t, w.markAtRest(f))
	w.foreign = append(w.foreign, f)
	return func() {
		w.foreign = slices.DeleteFunc(w.foreign, func(other *diskFile) bool { return other == f })
		w.other.Remove(overlay)
	}
}

// takeFile removes a volume's file, and in the end copies it back. Every other time, a quarter is back early.
func (w *world) takeFile(m *member) func() {
	whole, err := os.ReadFile(m.file.path)
	harness.Must(w.t, errors.Join(err, os.Remove(m.file.path)))
	m.file.taken = true
	lookAgain(w.home, m.resource)
	if w.random.IntN(2) == 0 {
		w.t.Log("a quarter is back")
		harness.Must(w.t, os.WriteFile(m.file.path, whole[:len(whole)/4], 0o600))
		// libvirt refuses while a volume is being made, and then finds the file later.
		_, _ = w.home.TryVirsh("pool-refresh", m.pool().resource.GetName())
	}
	return func() {
		m.file.taken = false
		if w.has(m) {
			harness.Must(w.t, os.WriteFile(m.file.path, whole, 0o600))
		} else if err := os.Remove(m.file.path); !errors.Is(err, fs.ErrNotExist) {
			harness.Must(w.t, err)
		}
	}
}

// fill leaves no room in any pool, and then asks for a new cloud-init disk and an import.
func (w *world) fill(m *member) func() {
	ballast, err := os.Create(filepath.Join(w.store, "ballast"))
	harness.Must(w.t, err)
	w.home.Eventually(func() error {
		var store unix.Statfs_t
		info, err := ballast.Stat()
		if err = errors.Join(err, unix.Statfs(w.store, &store)); err != nil || store.Bfree == 0 {
			return err
		}
		return unix.Fallocate(int(ballast.Fd()), 0, info.Size(), int64(store.Bfree)*store.Bsize)
	})
	w.home.Update(m.resource, w.newUserData(m))
	w.create(roleBase)
	return func() { harness.Must(w.t, errors.Join(ballast.Close(), os.Remove(ballast.Name()))) }
}

// unmount shows the home host an empty mount point in the place of a pool's folder or its parent. Every other time
// the pool is stopped too, as after a reboot. Then the user asks for a new volume there.
func (w *world) unmount(m *member) func() {
	point, empty := m.resource.(*v1alpha1.Pool).Spec.ForProvider.Path, harness.Dir(w.t)
	if w.random.IntN(2) == 0 {
		point = filepath.Dir(point)
	}
	w.home.Run("mount", "--bind", empty, point)
	if w.random.IntN(2) == 0 {
		w.t.Log("the pool is stopped")
		w.home.Eventually(func() error {
			_, err := w.home.TryVirsh("pool-destroy", m.resource.GetName())
			return err
		})
	}
	affected := append(w.users(m), m)
	for _, a := range affected {
		a.unmounted = true
	}
	w.createIn(m, roleDisk)
	return func() {
		w.home.Run("umount", "--lazy", point)
		files := filesUnder(w.t, empty)
		w.require(leftBehind, unless(len(files) == 0, fmt.Sprint("under the mount point: ", files)))
		for _, a := range affected {
			a.unmounted = false
		}
	}
}
