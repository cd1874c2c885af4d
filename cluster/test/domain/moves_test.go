//go:build e2e

package domain_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// movable is a machine on a volume, which any change would restart at once.
type movable struct {
	*harness.Env
	t    *testing.T
	root *v1alpha1.Volume
	vm   *v1alpha1.Domain
	// old is the volume's path, and moved is free for its successor.
	old, moved string
}

func newMovable(t *testing.T) *movable {
	t.Helper()
	e := harness.New(t)
	pool := e.Pool("pool")
	m := &movable{Env: e, t: t, moved: filepath.Join(harness.Dir(t), "moved.qcow2")}
	m.root = e.Volume("root", v1alpha1.VolumeParameters{PoolRef: harness.Ref(pool), Capacity: harness.Quantity("1Mi"), Format: "qcow2"})
	e.Create(pool, m.root)
	m.old = filepath.Join(pool.Spec.ForProvider.Path, m.root.Name)
	// An overlay that is left would keep the volume from being deleted.
	t.Cleanup(func() { e.Run("rm", "--force", m.moved) })
	m.create("vm")
	return m
}

func (m *movable) create(short string) {
	m.vm = m.Guest(short, m.root)
	m.vm.Spec.ForProvider.RestartPolicy = v1alpha1.RestartAutomatic
	m.Create(m.vm)
	m.WaitReady(m.vm)
}

func (m *movable) power(state v1alpha1.PowerState) {
	change(m.Env, m.vm, func(p *spec) { p.PowerState = state })
}

func (m *movable) snapshot() {
	m.Virsh("snapshot-create-as", m.vm.Name, "--disk-only", "--no-metadata", "--diskspec", "vda,file="+m.moved)
}

func (m *movable) copyTo(path string, flags ...string) {
	m.Virsh(append([]string{"blockcopy", m.vm.Name, "vda", path, "--wait", "--pivot", "--transient-job"}, flags...)...)
}

func (m *movable) edit(from, to string) {
	m.VirshXML(strings.Replace(m.Virsh("dumpxml", "--inactive", m.vm.Name), "file='"+from+"'/>\n", "file='"+to+"'/>\n", 1), "define")
}

// runsOn requires that the machine is Ready, and has this one disk now and at its next start.
func (m *movable) runsOn(path string) {
	m.t.Helper()
	m.Reconcile(1, m.vm)
	m.WaitReady(m.vm)
	waitSettled(m.Env, m.vm)
	for _, flags := range [][]string{nil, {"--inactive"}} {
		var sources []string
		for _, disk := range m.DomainXML(m.vm.Name, flags...).Devices.Disks {
			sources = append(sources, disk.Source.File.File)
		}
		same(m.t, fmt.Sprint("disks", flags), sources, []string{path})
	}
}

// remembered says whether a record on the host names the move.
func (m *movable) remembered() bool {
	return m.Run("sh", "-c", `grep -rls "$0" /etc/libvirt/secrets; true`, m.moved) != ""
}

func TestADiskStaysWhereItWasMovedOnTheHost(t *testing.T) {
	t.Parallel()
	for name, move := range map[string]func(*movable){
		"a snapshot while it is off": func(m *movable) {
			m.power(v1alpha1.PowerStopped)
			m.snapshot()
			m.power(v1alpha1.PowerRunning)
		},
		"a copy": func(m *movable) { m.copyTo(m.moved) },
		"a copy to another format, and the old file removed": func(m *movable) {
			m.copyTo(m.moved, "--format", "raw")
			m.WaitCondition(m.vm, v1alpha1.TypeDiskMoved, corev1.ConditionTrue)
			m.Virsh("vol-delete", m.old)
		},
		"a copy, and then the old definition": func(m *movable) {
			before := m.Virsh("dumpxml", "--inactive", m.vm.Name)
			m.copyTo(m.moved)
			m.VirshXML(before, "define")
		},
		"a copy during which the spec changes": func(m *movable) {
			m.Virsh("blockcopy", m.vm.Name, "vda", m.moved, "--wait", "--transient-job")
			m.Update(m.vm, func() { m.vm.Spec.ForProvider.Clock = &v1alpha1.Clock{Offset: "localtime"} })
			m.WaitReason(m.vm, v1alpha1.ReasonWaitingForDependency, "virsh blockjob")
			id := runID(m.Env, m.vm)
			m.Virsh("blockjob", m.vm.Name, "vda", "--pivot")
			waitRestarted(m.Env, m.vm, id)
		},
		"a snapshot that is pulled": func(m *movable) {
			m.snapshot()
			m.Virsh("blockpull", m.vm.Name, "vda", "--wait")
		},
		"an edit": func(m *movable) {
			m.power(v1alpha1.PowerStopped)
			m.Run("cp", m.old, m.moved)
			m.edit(m.old, m.moved)
			m.power(v1alpha1.PowerRunning)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMovable(t)
			move(m)
			id := runID(m.Env, m.vm)
			m.runsOn(m.moved)
			m.WaitCondition(m.vm, v1alpha1.TypeDiskMoved, corev1.ConditionTrue, "disks[root]", m.old, m.moved)
			same(t, "the domain's ID", runID(m.Env, m.vm), id)
			// A volume that is lost is looked for again and again.
			if _, err := os.Stat(m.old); err == nil {
				staysSettled(t, m.Env, m.vm)
			}

			change(m.Env, m.vm, func(p *spec) { p.RestartToken = "1" })
			waitRestarted(m.Env, m.vm, id)
			m.runsOn(m.moved)
		})
	}
}

func TestAMoveOutlivesEditsAndTheDomain(t *testing.T) {
	t.Parallel()
	m := newMovable(t)
	m.snapshot()

	t.Log("the entry is renamed")
	change(m.Env, m.vm, func(p *spec) { p.Disks[0].Name = "system" })
	m.runsOn(m.moved)

	t.Log("its bus changes")
	change(m.Env, m.vm, func(p *spec) { p.Disks[0].Bus = "scsi" })
	m.runsOn(m.moved)

	t.Log("the domain is undefined")
	m.power(v1alpha1.PowerStopped)
	m.Virsh("undefine", m.vm.Name)
	m.power(v1alpha1.PowerRunning)
	m.runsOn(m.moved)

	t.Log("another Domain gets the volume")
	m.Remove(m.vm)
	m.create("next")
	m.runsOn(m.moved)

	t.Log("the new file is removed")
	m.Remove(m.vm)
	m.Run("rm", m.moved)
	m.vm = m.Guest("last", m.root)
	m.Create(m.vm)
	m.WaitReason(m.vm, v1alpha1.ReasonStartFailed, m.moved)
	m.WaitCondition(m.vm, v1alpha1.TypeDiskMoved, corev1.ConditionTrue, "virsh edit")

	t.Log("the old source is put back")
	m.edit(m.moved, m.old)
	m.runsOn(m.old)
	m.WaitCondition(m.vm, v1alpha1.TypeDiskMoved, corev1.ConditionFalse)
	same(t, "remembered", m.remembered(), false)
}

func TestAMoveEnds(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*movable){
		"when the new file is declared": func(m *movable) {
			change(m.Env, m.vm, func(p *spec) {
				p.Disks[0] = v1alpha1.Disk{Name: "root", File: v1alpha1.HostPath(m.moved), Format: "qcow2"}
			})
			m.runsOn(m.moved)
		},
		"when the data is brought back": func(m *movable) {
			m.Virsh("blockcommit", m.vm.Name, "vda", "--active", "--wait", "--pivot")
			m.runsOn(m.old)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMovable(t)
			id := runID(m.Env, m.vm)
			m.snapshot()
			m.runsOn(m.moved)
			same(t, "remembered at first", m.remembered(), true)
			end(m)
			m.WaitCondition(m.vm, v1alpha1.TypeDiskMoved, corev1.ConditionFalse)
			same(t, "remembered", m.remembered(), false)
			same(t, "the domain's ID", runID(m.Env, m.vm), id)
			staysSettled(t, m.Env, m.vm)
		})
	}
}

func TestASnapshotJustBeforeTheDomainIsDeletedIsKept(t *testing.T) {
	t.Parallel()
	m := newMovable(t)
	m.power(v1alpha1.PowerStopped)
	m.snapshot()
	m.Remove(m.vm)
	m.create("vm")
	m.runsOn(m.moved)

	m.Remove(m.vm)
	m.Run("rm", m.moved)
	m.Remove(m.root)
	same(t, "remembered once the volume is deleted", m.remembered(), false)
}
