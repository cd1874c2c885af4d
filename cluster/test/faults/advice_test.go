//go:build e2e

package faults

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// await waits until a check passes. Meanwhile the administrator does what the resources ask for.
func (w *world) await(check func(census) error) {
	w.t.Helper()
	w.home.Eventually(func() error {
		c := w.census()
		err := check(c)
		if err != nil {
			w.followAdvice(c)
		}
		return err
	})
}

// settle waits until members are Ready, with all that they need.
func (w *world) settle(members ...*member) {
	w.t.Helper()
	members = closure(members, func(m *member) []*member { return m.needs })
	w.await(func(c census) error {
		i := slices.IndexFunc(members, func(m *member) bool { return !c.ready(m) })
		if i < 0 {
			return nil
		}
		return unless(false, members[i].resource.GetName()+" does not become Ready")
	})
	for _, m := range members {
		if m.twin != nil {
			w.other.WaitReady(m.twin)
		}
	}
}

// advisedCommand matches the virsh commands that a message may ask for.
var advisedCommand = regexp.MustCompile(`virsh (pool-refresh [a-z0-9]+-pool[0-9]+|domrename \S+ [a-z0-9-]+)`)

func (w *world) followAdvice(c census) {
	w.leftovers = slices.DeleteFunc(w.leftovers, func(m *member) bool { return w.removeByHand(c, m) })
	for _, resource := range c {
		message := resource.GetCondition(xpv2.TypeReady).Message
		if advice := advisedCommand.FindStringSubmatch(message); advice != nil {
			// libvirt refuses a refresh while a volume is being made. The advice then stands, and is followed again.
			_, err := w.home.TryVirsh(advice[1])
			w.t.Logf("as %s advises, %s: %v", resource.GetName(), advice[0], err)
			lookAgain(w.home, resource)
		}
		if volume, isVolume := resource.(*v1alpha1.Volume); isVolume && strings.Contains(message, v1alpha1.AnnotationStorageReplaced) {
			if pool, found := c[volume.Spec.ForProvider.PoolRef.Name].(*v1alpha1.Pool); found {
				w.acceptEmpty(pool)
			}
		}
	}
}

// acceptEmpty tells the provider that a pool whose last file was removed by hand has not lost its mount.
func (w *world) acceptEmpty(pool *v1alpha1.Pool) {
	if len(filesUnder(w.t, pool.Spec.ForProvider.Path)) == 0 {
		w.t.Logf("as its volume advises, the storage of %s is declared replaced", pool.Name)
		harness.Must(w.t, client.IgnoreNotFound(w.home.TryUpdate(pool, func() {
			meta.AddAnnotations(pool, map[string]string{v1alpha1.AnnotationStorageReplaced: pool.ResourceVersion})
		})))
		lookAgain(w.home, pool)
	}
}

// removeByHand removes the files that the administrator made from a deleted volume, once it is gone or names one as its user.
func (w *world) removeByHand(c census, m *member) (removed bool) {
	resource := c[m.resource.GetName()]
	if resource != nil {
		ready := resource.GetCondition(xpv2.TypeReady)
		named := func(f *diskFile) bool { return strings.Contains(ready.Message, filepath.Base(f.path)) }
		if ready.Reason != v1alpha1.ReasonInUse || !slices.ContainsFunc(m.byHand, named) {
			return false
		}
	}
	if m.machine != nil && c[m.machine.resource.GetName()] != nil {
		return false
	}
	for _, f := range m.byHand {
		w.require(markLost, w.holds(f.path, f, 0))
	}
	for _, f := range m.byHand {
		w.t.Logf("the administrator removes %s", filepath.Base(f.path))
		harness.Must(w.t, os.Remove(f.path))
	}
	w.foreign = slices.DeleteFunc(w.foreign, func(f *diskFile) bool { return slices.Contains(m.byHand, f) })
	if resource != nil {
		// libvirt has no event for a file.
		lookAgain(w.home, resource)
	}
	return true
}
