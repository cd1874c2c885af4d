package volume

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
)

// A replicated volume goes through two stages. Until status has a content ID, one host fetches the source and the others wait.
// From then on no host fetches: each copies from one that is Ready, or in a shared pool only looks at the file.

// retryGrace is how long past its time a failed fetch stays with its host, which keeps its backoff.
const retryGrace = 30 * time.Second

// copies says that the volume's content is settled, so that this host can only get it from another.
// A resource that was Ready before it joined its group has content too, even if its host has not told the ID yet.
func (e *external) copies() bool {
	return e.whole != nil && (e.pinned != "" || e.whole.Status.ObservedGeneration > 0)
}

// checkReplica refuses a volume that differs from the pinned content, or that the spec would have differ.
func checkReplica(vol storage.Volume, spec v1alpha1.VolumeParameters, pinned string, shared bool) error {
	switch id := vol.ID; {
	case pinned != "" && vol.ContentID() != pinned && shared:
		return notready.Conflict("this host has the record of an earlier volume %s, and the one in the shared pool now is another host's; run %s here", id, storage.ForgetCommand(id))
	case pinned != "" && vol.ContentID() != pinned:
		remedy := fmt.Sprintf("virsh vol-delete --pool %s %s", id.Pool, id.Name)
		if vol.Record != nil && vol.Facts.Kind != storagexml.File {
			remedy += " and " + storage.ForgetCommand(id)
		}
		return notready.Conflict("volume %s is no copy of the one on the other hosts, and may have other bytes; to have it copied, remove its overlays and other users here, and run %s", id, remedy)
	case vol.Facts.Capacity < storagexml.Capacity(spec):
		return notready.Invalid("volume %s holds %s, and a replicated volume cannot grow, as its copies must stay alike; drop capacity", id, storagexml.Size(vol.Facts.Capacity))
	}
	return nil
}

// observeReplica checks a replicated volume that is there, and offers its content ID to be pinned.
func (e *external) observeReplica(ctx context.Context, standing lifecycle.Standing) error {
	if err := checkReplica(e.volume, e.spec, e.pinned, e.shared); err != nil {
		return err
	}
	status := &e.resource.Status.AtProvider
	if err := e.storage.CheckReplicable(ctx, e.volume, status.ContentID == ""); err != nil {
		return err
	}
	if standing != lifecycle.Adopting {
		status.ContentID = e.volume.ContentID()
	}
	return nil
}

// observeShared observes a volume in a shared pool that has no record on this host, since another host may have that.
// It says false if no host has, so that the volume is to be made or judged like any other.
func (e *external) observeShared(ctx context.Context) (seen lifecycle.Observation, done bool, err error) {
	id := e.volume.ID
	if !e.copies() {
		if e.volume.Facts != nil && e.Allows(xpv2.ManagementActionUpdate) {
			err = e.asFirst(ctx, func() error { return nil })
		}
		return absent, err != nil, err
	}
	if e.volume.Facts == nil {
		if found, err := e.storage.Appeared(ctx, id); err != nil {
			return absent, true, err
		} else if found {
			if e.volume, err = e.storage.InspectWith(ctx, id, nil, e.spec.Format); err != nil {
				return absent, true, err
			}
		}
	}
	e.report()
	switch {
	case e.volume.Facts == nil:
		return absent, true, notready.Waiting("pool %q is shared, so it gets no copy, but this host does not see volume %s in it; give every host the same storage, or set shared: false on the Pool", id.Pool, id.Name)
	case e.volume.State != storage.Foreign:
		return absent, true, notready.Waiting("volume %s is not all there: %v", id, e.volume.Cause)
	case e.pinned == "":
		return absent, true, notready.Waiting("this host waits until volume %s is Ready on the host that has its record", id)
	}
	return lifecycle.Observation{Exists: true, UpToDate: true, Details: e.details()}, true, nil
}

// awaitFetch waits while another host fetches the source, or waits to try it again. A failure that is that host's own holds up nobody.
func (e *external) awaitFetch(others []hosts.Member) error {
	jobs := e.jobs.Of(e.Owner)
	for _, m := range others {
		j := jobs[m.Name]
		if j.Running() {
			return notready.Waiting("%s is filling volume %s from %s, and this host gets it from there", m.Name, j.ID, j.From)
		}
		if !j.FailedWith(e.inputs()) || time.Since(j.RetryAt) > retryGrace {
			continue
		}
		if _, everywhere := errors.AsType[*storage.SourceError](j.Err); everywhere {
			return failure(j)
		}
	}
	return nil
}

// senders gives the hosts that the volume can be copied from.
func senders(whole *v1alpha1.Volume, others []hosts.Member) []hosts.Member {
	ready := map[string]bool{}
	for _, replica := range whole.Status.Hosts {
		ready[replica.Name] = replica.Ready
	}
	return slices.DeleteFunc(slices.Clone(others), func(m hosts.Member) bool { return !ready[m.Name] || m.Problem != nil || !m.Allows(whole.Namespace) })
}

// noSender is the state of a host that has nobody to copy from.
func noSender(whole *v1alpha1.Volume, self string) error {
	const rule = "no host has the volume Ready, and it is not filled anew, since that could give other bytes"
	var holders []string
	for _, replica := range whole.Status.Hosts {
		if replica.Name != self && replica.Identity != nil {
			holders = append(holders, replica.Name)
		}
	}
	if len(holders) == 0 {
		return notready.Waiting("%s; put a host that has it back in the group, or create a new Volume", rule)
	}
	return notready.Waiting("%s; see its state on %s, or create a new Volume", rule, notready.List(holders))
}

// mayCopyAgain says whether a Lost replica is to be copied from another host.
func (e *external) mayCopyAgain(ctx context.Context) (bool, error) {
	if !e.copies() || e.shared || !e.Allows(xpv2.ManagementActionCreate) {
		return false, nil
	}
	others, err := e.others(ctx)
	if len(senders(e.whole, others)) == 0 {
		return false, err
	}
	return e.storage.MayCopyAgain(ctx, e.volume)
}

// startCopy asks no other host, so one that is slow holds up only the job.
func (e *external) startCopy(ctx context.Context, m *storage.Maker) error {
	others, err := e.others(ctx)
	if err != nil {
		return err
	}
	candidates := senders(e.whole, others)
	if len(candidates) == 0 || e.pinned == "" {
		return noSender(e.whole, e.Config)
	}
	if last := e.jobs.Get(e.Owner, e.Config); last != nil && len(candidates) > 1 {
		candidates = slices.DeleteFunc(candidates, func(m hosts.Member) bool { return m.Name == last.Sender })
	}
	sender, fleet, contentID := candidates[rand.IntN(len(candidates))], e.Fleet(), e.pinned
	j := &storage.Job{Kind: storage.CopyJob, Sender: sender.Name, From: "host " + sender.Name}
	e.start(j, func(ctx context.Context) error {
		host, err := fleet.ConnectMember(ctx, sender)
		if err != nil {
			return storage.OfSender(err)
		}
		return j.Copy(ctx, m, host.Storage, contentID)
	})
	return nil
}

// checkNotSending keeps the volume while another host copies it. That copy is being stopped too.
func (e *external) checkNotSending() error {
	e.WakeOn(e.replicasTopic())
	for host, j := range e.jobs.Of(e.Owner) {
		if j.Running() && j.Sender == e.Config {
			j.Stop()
			return notready.InUse("volume %s is removed once its copy to %s has stopped", j.ID, host)
		}
	}
	return nil
}
