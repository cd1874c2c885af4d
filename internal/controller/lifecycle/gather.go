package lifecycle

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// maxReplicaMessage is the most characters in the message of one replica.
const maxReplicaMessage = 1000

// gather is the Observe of a replicated resource on a group. It asks no host: it sums up what its replicas have reported.
func (p *pass) gather(ctx context.Context) (Observation, error) {
	if err := p.readGroup(ctx); err != nil {
		return Observation{}, err
	}
	p.WakeOn(wake.Group(p.Group.Name))
	group, err := p.runtime.Hosts.Group(ctx, p.Group)
	if err != nil {
		return Observation{}, err
	}
	if err := p.chooseName(); err != nil && !p.Deleting() {
		return Observation{}, err
	}
	p.members = group.Members

	whole, reports := p.resource, map[string]*report{}
	var replicas []v1alpha1.Replica
	for _, member := range group.Members {
		replica := storedReplica(whole, member.Name)
		if t := p.tracked.replicas[member.Name]; t != nil {
			if last := t.replica.reportOf(whole); last != nil {
				reports[member.Name], replica = last, replicaOf(member.Name, last.copy)
			}
		}
		replicas = append(replicas, replica)
	}
	whole.GetBinding().Hosts = replicas
	if p.Deleting() {
		return deletionOf(replicas, reports)
	}

	seen, lead := Observation{Exists: true, UpToDate: true}, leadOf(replicas, whole.GetHost())
	if last := reports[lead.Name]; last != nil {
		from := clone(last.copy)
		keepContentID(whole, from)
		statusOf(whole).FieldByName("AtProvider").Set(statusOf(from).FieldByName("AtProvider"))
		binding := whole.GetBinding()
		binding.Identity, binding.Selections = cmp.Or(from.GetBinding().Identity, binding.Identity), from.GetBinding().Selections
		seen.Details = last.details
	}
	if len(reports) == len(replicas) {
		p.gatherConditions(replicas, reports)
	}
	if !lead.Ready {
		return seen, notready.Because(lead.Reason, "%s", describe(replicas))
	}
	p.outcome.note = describe(replicas)
	p.outcome.pending = !slices.ContainsFunc(replicas, func(r v1alpha1.Replica) bool { return r.Ready && r.ObservedGeneration == whole.GetGeneration() })
	return seen, nil
}

// keepContentID gives a replica's copy the content ID of the whole. The first one holds for good, and a replica may never have seen it.
func keepContentID(whole, copied Resource) {
	volume, isVolume := whole.(*v1alpha1.Volume)
	if replica, _ := copied.(*v1alpha1.Volume); isVolume && volume.Status.AtProvider.ContentID != "" {
		replica.Status.AtProvider.ContentID = volume.Status.AtProvider.ContentID
	}
}

// storedReplica is what status says of a host. A resource that has just joined a group has it in its own conditions.
func storedReplica(whole Resource, host string) v1alpha1.Replica {
	if replica := whole.GetBinding().Replica(host); replica != nil {
		return *replica
	}
	if soleHost(whole) == host {
		return replicaOf(host, whole)
	}
	return v1alpha1.Replica{Name: host, Reason: xpv2.ReasonCreating}
}

func replicaOf(host string, r Resource) v1alpha1.Replica {
	ready, synced := r.GetCondition(xpv2.TypeReady), r.GetCondition(xpv2.TypeSynced)
	message := ready.Message
	if message == "" && synced.Status == corev1.ConditionFalse {
		message = synced.Message
	}
	return v1alpha1.Replica{
		Name: host, Ready: ready.Status == corev1.ConditionTrue, Reason: cmp.Or(ready.Reason, xpv2.ReasonCreating),
		Message: fmt.Sprintf("%.*s", maxReplicaMessage, message), ObservedGeneration: ready.ObservedGeneration,
		Identity: r.GetBinding().Identity.DeepCopy(), AdoptUsed: r.GetBinding().AdoptUsed,
	}
}

func conditionOfReplica(r v1alpha1.Replica) xpv2.Condition {
	ready := xpv2.Condition{Type: xpv2.TypeReady, Status: corev1.ConditionFalse, Reason: r.Reason, Message: r.Message, ObservedGeneration: r.ObservedGeneration}
	if r.Ready {
		ready.Status, ready.Message = corev1.ConditionTrue, ""
	}
	return ready
}

// leadOf picks the replica that stands for the resource: the one that has come furthest, and among equals the last one to do so.
func leadOf(replicas []v1alpha1.Replica, last string) v1alpha1.Replica {
	rank := func(r v1alpha1.Replica) int {
		rank := 0
		switch {
		case r.Ready:
		case r.Reason == v1alpha1.ReasonImporting:
			rank = 2
		case r.Reason == xpv2.ReasonCreating:
			rank = 4
		case r.Reason == v1alpha1.ReasonHostUnreachable:
			rank = 10
		case needsPerson(conditionOfReplica(r)):
			rank = 6
		default:
			rank = 8
		}
		if r.Name != last {
			rank++
		}
		return rank
	}
	return slices.MinFunc(replicas, func(a, b v1alpha1.Replica) int { return cmp.Compare(rank(a), rank(b)) })
}

// describe lists the hosts that are not in order, with their causes. Those with one cause are named together.
func describe(replicas []v1alpha1.Replica) string {
	var causes []string
	hostsBy := map[string][]string{}
	for _, r := range replicas {
		if r.Ready && r.Message == "" {
			continue
		}
		cause := cmp.Or(r.Message, string(r.Reason))
		if hostsBy[cause] == nil {
			causes = append(causes, cause)
		}
		hostsBy[cause] = append(hostsBy[cause], r.Name)
	}
	for i, cause := range causes {
		causes[i] = "on " + notready.List(hostsBy[cause]) + ": " + cause
	}
	return strings.Join(causes, "; ")
}

// deletionOf waits until every replica has reported that its object is gone.
func deletionOf(replicas []v1alpha1.Replica, reports map[string]*report) (Observation, error) {
	reason := xpv2.ReasonDeleting
	var left []v1alpha1.Replica
	for _, r := range replicas {
		switch last := reports[r.Name]; {
		case last == nil || !meta.WasDeleted(last.copy):
			left = append(left, v1alpha1.Replica{Name: r.Name, Reason: xpv2.ReasonDeleting})
		case !last.gone:
			left = append(left, r)
			// These two reasons would let the resource go.
			if reason == xpv2.ReasonDeleting && r.Reason != v1alpha1.ReasonConflict && r.Reason != v1alpha1.ReasonLost {
				reason = r.Reason
			}
		}
	}
	if len(left) == 0 {
		return Observation{}, nil
	}
	return Observation{Exists: true}, notready.Because(reason, "%s", describe(left))
}

// gatherConditions sets each condition beside Ready and Synced. It is true if it is true on any host.
func (p *pass) gatherConditions(replicas []v1alpha1.Replica, reports map[string]*report) {
	isTrue := map[xpv2.ConditionType]bool{}
	for _, r := range replicas {
		for _, condition := range reports[r.Name].copy.GetManagedStatus().Conditions {
			if condition.Type == xpv2.TypeReady || condition.Type == xpv2.TypeSynced || isTrue[condition.Type] {
				continue
			}
			if isTrue[condition.Type] = condition.Status == corev1.ConditionTrue; isTrue[condition.Type] {
				condition.Message = "on " + r.Name + ": " + condition.Message
			}
			p.SetCondition(condition)
		}
	}
	for _, old := range p.resource.GetManagedStatus().Conditions {
		if _, reported := isTrue[old.Type]; !reported && old.Type == v1alpha1.TypeRestartRequired {
			p.SetCondition(RestartRequired(nil, ""))
		}
	}
}
