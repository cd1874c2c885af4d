package volume

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// siblingPatience bounds what a reconcile spends on the other hosts of its group.
const siblingPatience = 3 * time.Second

// sibling is what is known of the volume on another host of the group.
type sibling struct {
	name string
	// unread is set for a host that this cluster has never read. unasked is why any other gave no answer.
	unread, unasked error
	// mayHave says that the cluster knows of the volume there.
	mayHave bool
	// has says that the host has the volume with its record, or a file that it is going to adopt.
	has bool
}

// checkFirst waits unless no other host has the volume, or may have it.
func checkFirst(siblings []sibling) error {
	if i := slices.IndexFunc(siblings, func(s sibling) bool { return s.has }); i >= 0 {
		return notready.Waiting("%s has the volume, and this host waits until it is Ready there", siblings[i].name)
	}
	for _, s := range siblings {
		switch {
		case s.unread != nil:
			return notready.Waiting("the volume is made once it is known that no host has it: %v", s.unread)
		case s.unasked != nil && s.mayHave:
			return notready.Waiting("%s may have the volume, and cannot be asked (%v); bring it back, or take it out of the group's hosts", s.name, s.unasked)
		}
	}
	return nil
}

// mayHave goes by the cluster alone: by the resource's status, and by what was on the host when it was last read.
func mayHave(whole *v1alpha1.Volume, m hosts.Member, o owner.Owner) bool {
	if replica := whole.Status.Replica(m.Name); replica != nil && replica.Identity != nil {
		return true
	}
	if m.Config == nil {
		return false
	}
	survey := m.Config.Status.HostSurvey
	return survey.UnclaimedCount > int64(len(survey.Unclaimed)) || slices.ContainsFunc(survey.Unclaimed, func(u v1alpha1.UnclaimedObject) bool {
		return u.Kind == o.Kind && u.Namespace == o.Namespace && u.Name == o.Name
	})
}

// others gives the other members of the group.
func (e *external) others(ctx context.Context) ([]hosts.Member, error) {
	e.wakeOnSiblings()
	group, err := e.Fleet().Group(ctx, e.Group)
	return slices.DeleteFunc(group.Members, func(m hosts.Member) bool { return m.Name == e.Config }), err
}

// wakeOnSiblings follows the group, the jobs on its other hosts, and what status says of those.
func (e *external) wakeOnSiblings() {
	e.WakeOn(wake.Group(e.Group.Name))
	e.WakeOn(e.replicasTopic())
	e.WakeOn(wake.Resource(e.Owner.Kind, e.Owner.Namespace, e.Owner.Name))
}

// replicasTopic is announced when a job of the resource ends on any host.
func (e *external) replicasTopic() wake.Topic {
	return wake.Resource("replicas of "+e.Owner.Kind, e.Owner.Namespace, e.Owner.Name)
}

// asFirst runs the step that gives the volume its content, unless another host has done so or is at it. One host decides at a time.
func (e *external) asFirst(ctx context.Context, step func() error) error {
	if e.whole == nil {
		return step()
	}
	asking, cancel := context.WithTimeout(ctx, siblingPatience)
	defer cancel()
	unlock, err := e.Locks.Everywhere().Lock(asking, "replicas/"+e.Owner.String())
	if err != nil {
		return notready.Waiting("the other hosts of the group are being asked whether they have the volume")
	}
	defer unlock()
	others, err := e.others(ctx)
	if err != nil {
		return err
	}
	if err := e.awaitFetch(others); err != nil {
		return err
	}
	// The time in the queue does not count, or a host that is well would seem silent.
	asking, cancel = context.WithTimeout(ctx, siblingPatience)
	defer cancel()
	if err := checkFirst(e.ask(asking, others)); err != nil {
		return err
	}
	return step()
}

// ask asks all the hosts at once.
func (e *external) ask(ctx context.Context, members []hosts.Member) []sibling {
	siblings, jobs := make([]sibling, len(members)), e.jobs.Of(e.Owner)
	var asking sync.WaitGroup
	for i, m := range members {
		s := &siblings[i]
		s.name, s.mayHave = m.Name, mayHave(e.whole, m, e.Owner) || jobs[m.Name] != nil
		switch {
		case m.Config != nil && !m.Allows(e.Owner.Namespace):
			s.unasked = errClosed
		case notready.Is(m.Problem, v1alpha1.ReasonWaitingForDependency):
			s.unread = m.Problem
		default:
			asking.Go(func() { s.has, s.unasked = e.isOn(ctx, m) })
		}
	}
	asking.Wait()
	return siblings
}

var errClosed = notready.Invalid("its allowedNamespaces leave this namespace out")

func (e *external) isOn(ctx context.Context, m hosts.Member) (bool, error) {
	host, err := e.Fleet().ConnectMember(ctx, m)
	if err != nil {
		return false, err
	}
	there, id := host.Storage.View(e.Owner, time.Now(), func(wake.Topic) {}), e.volume.ID
	record, err := there.Record(ctx, id)
	switch {
	case err != nil:
		return false, err
	case record != nil && record.Owner == e.Owner:
		// What a cut import left holds up only those who share its pool, and have no such record to clear it away with.
		return storage.WasCompleted(record) || (e.shared && e.volume.Record == nil), nil
	case e.adopts() && !e.shared:
		return there.Appeared(ctx, id)
	}
	return false, nil
}
