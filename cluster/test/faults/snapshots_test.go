//go:build e2e

package faults

import (
	"fmt"
	"os"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// A shot is a Snapshot in the soak. It is asked for amid one crash, and deleted amid the next.
type shot struct {
	*v1alpha1.Snapshot
	machine *member
	// root is what the machine's first disk held when the Snapshot was asked for. Nothing writes to it until that is Ready.
	root *diskFile
}

// shoot asks for a snapshot of a settled machine.
func (w *world) shoot(m *member) {
	w.made++
	w.taking = &shot{Snapshot: w.home.Snapshot(fmt.Sprint("shot", w.made), m.resource.(*v1alpha1.Domain)), machine: m, root: m.disks()[0].top.derive("", nil)}
	w.t.Logf("create %s of %s", w.taking.Name, m.resource.GetName())
	w.home.Create(w.taking.Snapshot)
}

// discardShot deletes the last step's snapshot.
func (w *world) discardShot() {
	if w.taken != nil {
		w.t.Logf("delete %s", w.taken.Name)
		w.home.Delete(w.taken.Snapshot)
	}
}

// settleShots waits until the deleted snapshot has left nothing, and the new one is Ready and true. One whose machine was deleted first is never taken.
func (w *world) settleShots() (ready bool) {
	if old := w.taken; old != nil {
		w.await(func(census) error { return allGone(w.home, old.Snapshot)() })
		for _, disk := range old.Status.AtProvider.Disks {
			_, err := os.Stat(w.pathOfCopy(disk))
			w.require(leftBehind, unless(os.IsNotExist(err), disk.Volume))
		}
	}
	s := w.taking
	if w.taken, w.taking = s, nil; s == nil {
		return false
	}
	w.await(func(census) error {
		w.home.Get(s.Snapshot)
		condition := s.GetCondition(xpv2.TypeReady)
		ready = condition.Status == corev1.ConditionTrue
		return unless(ready || !w.has(s.machine), s.Name+" is not taken: "+condition.Message)
	})
	if ready {
		w.require(readyFalse, w.holds(w.pathOfCopy(s.Status.AtProvider.Disks[0]), s.root, 0))
	}
	return ready
}

func (w *world) pathOfCopy(disk v1alpha1.SnapshotDisk) string {
	return fmt.Sprintf("%s/%s/pool/%s", w.store, disk.Pool[len(w.home.Name("")):], disk.Volume)
}
