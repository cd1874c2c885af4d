package domain

import (
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
)

// QEMU pauses a guest whose storage is full. Only a write shows whether there is room again, on every kind of storage.
// So such a guest is resumed again and again: QEMU repeats the write, and pauses the guest once more if it fails.
const (
	resumeAgainAfter = 10 * time.Second
	// resumeProvenAfter is how long a resumed guest must run before it is Ready.
	resumeProvenAfter = 2 * time.Second
)

// planIOError says why QEMU has paused a guest, and decides whether to let it try again.
func (e *external) planIOError() step {
	paused, since := e.machine.activity == hypervisor.PausedByIOError, time.Since(e.memo.resumedAt)
	if !paused && (since >= resumeProvenAfter || e.machine.activity != hypervisor.Running) {
		return none
	}
	next, remedy := none, "and it resumes by itself"
	switch {
	case e.power() != v1alpha1.PowerRunning || !e.Allows(xpv2.ManagementActionUpdate):
		remedy = "then run virsh resume"
	case !paused:
		e.WakeAfter(resumeProvenAfter - since)
	case since < resumeAgainAfter:
		e.WakeAfter(resumeAgainAfter - since)
	default:
		next = resume
	}
	e.cr.Status.AtProvider.State = v1alpha1.DomainPaused
	e.SetReady(notready.Because(xpv2.ReasonUnavailable, "domain %q is paused by an I/O error, as when a pool is full; free space on the storage of its disks or repair it, %s", e.Name, remedy))
	return next
}
