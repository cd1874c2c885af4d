//go:build e2e

package faults

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// The ways in which the soak fails.
const (
	markLost   = "a mark is lost"
	runsTwice  = "a machine runs twice"
	readyFalse = "Ready is not true"
	leftBehind = "something is left behind"
)

func (w *world) require(failure string, err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatalf("%s: %v\n%s", failure, err, w.home.Kubectl("get", "pools,volumes,networks,domains", "--no-headers", "--output",
			`custom-columns=:.metadata.name,:.metadata.deletionTimestamp,:.status.conditions[?(@.type=="Ready")].reason,:.status.conditions[?(@.type=="Ready")].message`))
	}
}

// A census has the resources of the home host by name.
type census map[string]harness.Managed

func (w *world) census() census {
	c := census{}
	for _, object := range w.home.Resources() {
		c[object.GetName()] = object.(harness.Managed)
	}
	return c
}

// ready says whether each member is Ready for its current generation.
func (c census) ready(members ...*member) bool {
	return !slices.ContainsFunc(members, func(m *member) bool {
		resource := c[m.resource.GetName()]
		ready := resource.GetCondition(xpv2.TypeReady)
		return ready.Status != corev1.ConditionTrue || ready.ObservedGeneration != resource.GetGeneration()
	})
}

// check looks at both hosts while the provider works, and then writes new marks. It waits for nothing.
// Status is read first, since what is Ready stays true until the world's next change.
func (w *world) check() {
	w.t.Helper()
	c := w.census()
	home, other := viewHost(w.t, w.home), viewHost(w.t, w.other)
	defer home.close()
	defer other.close()

	w.require(runsTwice, runOnce(home, other))
	w.require(markLost, w.marksKept(home, other))
	for _, m := range w.members {
		if !c.ready(m) {
			continue
		}
		if err := w.isTrue(m, home); err != nil {
			w.require(readyFalse, fmt.Errorf("%s is Ready, but %w", m.resource.GetName(), err))
		}
		if m.file != nil {
			m.file.finished = true
		}
	}
	if !w.disturbed {
		w.writeMarks(c, home)
	}
}

func runOnce(home, other *hostView) error {
	for _, away := range other.domains {
		for _, d := range home.domains {
			if away.live != nil && d.live != nil && d.live.UUID == away.live.UUID {
				return fmt.Errorf("%s runs on both hosts", d.live.Name)
			}
		}
	}
	return nil
}

// marksKept reads every file that nobody asked to delete, and every disk of a machine where its definitions have it.
func (w *world) marksKept(hosts ...*hostView) error {
	var failures []error
	files := slices.Clone(w.foreign)
	for _, m := range w.members {
		if m.file != nil {
			files = append(files, m.file)
		}
	}
	for _, f := range files {
		if f.due() {
			failures = append(failures, w.holds(f.path, f, 0))
		}
	}
	machines := w.playing(roleDomain)
	if w.migrated != nil {
		machines = append(machines, w.migrated)
	}
	for _, m := range machines {
		for _, host := range hosts {
			d := host.find(m.serial(0))
			failures = append(failures, w.disksHold(m, d.live), w.disksHold(m, d.stored))
		}
	}
	return errors.Join(failures...)
}

func (w *world) disksHold(m *member, definition *libvirtxml.Domain) error {
	for i, disk := range m.disks() {
		if attached := diskWith(definition, m.serial(i)); attached != nil && disk.top.due() {
			if err := w.holds(attached.Source.File.File, disk.top, 0); err != nil {
				return fmt.Errorf("disk %s of %s: %w", attached.Target.Dev, definition.Name, err)
			}
		}
	}
	return nil
}

// isTrue checks what a Ready member claims.
func (w *world) isTrue(m *member, home *hostView) error {
	if m.unmounted {
		return errors.New("its storage is not mounted")
	}
	switch r := m.resource.(type) {
	case *v1alpha1.Volume:
		return w.holds(m.file.path, m.file, sizeOf(r))
	case *v1alpha1.Domain:
		return w.machineIsTrue(m, home.find(m.serial(0)))
	default:
		return unless(home.active[r.GetName()], "it is not active")
	}
}

func (w *world) machineIsTrue(m *member, d domainView) error {
	if d.stored == nil {
		return errors.New("it is not defined")
	}
	if running := d.live != nil; running != m.running() {
		return fmt.Errorf("whether it runs is %t", running)
	}
	for i, disk := range m.disks() {
		attached := diskWith(d.stored, m.serial(i))
		if attached == nil {
			return fmt.Errorf("it lacks %s", disk.resource.GetName())
		}
		if err := w.holds(attached.Source.File.File, disk.top, 0); err != nil {
			return err
		}
	}
	generated, err := os.ReadFile(generatedDisk(d.stored))
	return errors.Join(err, unless(bytes.Contains(generated, []byte(*m.spec().CloudInit.UserData.Value)), "its cloud-init disk lacks the user data"))
}

// writeMarks writes through each settled machine that runs, and once to every disk that no machine has.
func (w *world) writeMarks(c census, home *hostView) {
	for _, m := range w.playing(roleDomain) {
		if m.running() && c.ready(m) && c.ready(m.disks()...) {
			w.markThrough(m, home.find(m.serial(0)))
		}
	}
	for _, m := range w.playing(roleDisk) {
		if m.top.marks == 0 && c.ready(m) && len(w.users(m)) == 0 {
			// A machine that is being deleted may still have it locked. Then the next check tries again.
			_ = w.markAtRest(m.top)
		}
	}
}

// verify waits until the provider has caught up, and compares the home host with the cluster.
func (w *world) verify() {
	w.t.Helper()
	w.discardShot()
	w.settleShots()
	w.await(func(c census) error {
		return unless(len(c) == len(w.members) && len(w.leftovers) == 0, "deletions do not finish")
	})
	resources := resourcesOf(w.members)
	// Status can be from before the last fault, so have each one looked at anew.
	lookAgain(w.home, resources...)
	w.settle(w.members...)
	clear(w.readings)
	w.check()
	var foreign []string
	for _, f := range w.foreign {
		foreign = append(foreign, f.path)
	}
	w.home.Eventually(allReady(w.home, resources...))
	wantAgreement(w.t, w.home, resources, foreign...)
}

// end deletes everything, and requires both hosts and the store to be empty.
func (w *world) end() {
	w.t.Helper()
	for len(w.members) > 0 {
		w.remove(w.members[0])
	}
	w.await(func(c census) error { return unless(len(c)+len(w.leftovers) == 0, "deletions do not finish") })
	w.other.WaitGone(w.other.Resources()...)
	files := filesUnder(w.t, w.store)
	w.require(leftBehind, unless(len(files) == 0, fmt.Sprint(files)))
	waitEmpty(w.t, w.home)
	waitEmpty(w.t, w.other)
}
