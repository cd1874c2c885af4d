package config

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts/ledger"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// draining is announced when a Domain on a config's host says something new that a drain's status shows.
func draining(config string) wake.Topic { return wake.Resource("config/draining", "", config) }

// updateDrain fills in status.drain and the condition Drained. The Domains move themselves, and say why they cannot.
func (r *reconciler) updateDrain(ctx context.Context, config *v1alpha1.ClusterProviderConfig, waiter *wake.Waiter) error {
	status := &config.Status
	if config.Spec.Maintenance == "" {
		status.Drain, status.Conditions = nil, slices.DeleteFunc(status.Conditions, func(c xpv2.Condition) bool { return c.Type == v1alpha1.TypeDrained })
		return nil
	}
	for _, topic := range []wake.Topic{taken(config.Name), released(config.Name), draining(config.Name)} {
		waiter.On(topic)
	}
	var domains v1alpha1.DomainList
	if err := r.kube.List(ctx, &domains, client.UnsafeDisableDeepCopy); err != nil && !apimeta.IsNoMatchError(err) {
		return fmt.Errorf("list Domains: %w", err)
	}
	status.Drain = drainOf(config, domains.Items)
	var others []string
	if status.Drain.Remaining == 0 && config.Spec.Maintenance == v1alpha1.MaintenanceDrain {
		others = r.runningOn(ctx, config, waiter)
	}
	condition := drainedCondition(config.Spec.Maintenance, status.Drain, others)
	condition.Type, condition.LastTransitionTime, condition.ObservedGeneration = v1alpha1.TypeDrained, metav1.Now(), config.Generation
	status.SetConditions(condition)
	return nil
}

// runningOn names the domains that run on a host. It names none if the host does not answer soon, as during the reboot that the drain is for.
func (r *reconciler) runningOn(ctx context.Context, config *v1alpha1.ClusterProviderConfig, waiter *wake.Waiter) (names []string) {
	if config.GetCondition(xpv2.TypeReady).Status != corev1.ConditionTrue {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, ledger.Patience)
	defer cancel()
	host, err := r.runtime.Hosts.ConnectMember(ctx, hosts.Member{Name: config.Name, Config: config})
	if err != nil {
		return nil
	}
	waiter.On(wake.AnyObject(host.Conn.Key(), hypervisor.KindDomain))
	domains, _ := host.Inventory.Domains(ctx, fresh.Routine, time.Now())
	for _, domain := range domains {
		if domain.Active {
			names = append(names, domain.Name)
		}
	}
	slices.Sort(names)
	return names
}

// drainOf counts the Domains that are on a host, through whichever config, or are moving to or from it.
func drainOf(config *v1alpha1.ClusterProviderConfig, domains []v1alpha1.Domain) *v1alpha1.DrainStatus {
	drain := &v1alpha1.DrainStatus{}
	for i := range domains {
		d := &domains[i]
		move := d.Status.AtProvider.Move
		if !hosts.Uses(d, config.Name) && !isBoundTo(d, config) && (move == nil || move.From != config.Name && move.To != config.Name) {
			continue
		}
		drain.Remaining++
		if why := whyBlocked(d); why != "" {
			drain.Blocked = append(drain.Blocked, v1alpha1.BlockedMachine{Namespace: d.Namespace, Name: d.Name, Message: fmt.Sprintf("%.2048s", why)})
		}
	}
	slices.SortFunc(drain.Blocked, func(a, b v1alpha1.BlockedMachine) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	drain.Blocked = drain.Blocked[:min(len(drain.Blocked), v1alpha1.MaxBlocked)]
	return drain
}

func isBoundTo(d *v1alpha1.Domain, config *v1alpha1.ClusterProviderConfig) bool {
	identity, host := d.Status.Identity, config.Status.Host
	return identity != nil && host != nil && identity.HostUUID == host.UUID && identity.Hostname == host.Name
}

// whyBlocked is empty for a Domain that moves, or will.
func whyBlocked(d *v1alpha1.Domain) string {
	moving, ready, policies := d.GetCondition(v1alpha1.TypeMoving), d.GetCondition(xpv2.TypeReady), d.GetManagementPolicies()
	switch {
	case meta.IsPaused(d):
		return "the Domain is paused (remove the annotation " + meta.AnnotationKeyReconciliationPaused + ")"
	case moving.Reason == v1alpha1.ReasonMoveInterrupted:
		return moving.Message
	case meta.WasDeleted(d) || moving.Reason == v1alpha1.ReasonMoveUnderWay:
		return ""
	case hosts.GroupOf(d) == "":
		return "the Domain names its host, and only one on a HostGroup moves (change its providerConfigRef to a group)"
	case !slices.Contains(policies, xpv2.ManagementActionAll) && !slices.Contains(policies, xpv2.ManagementActionUpdate):
		return "the Domain's managementPolicies do not allow Update (add it)"
	case slices.Contains([]xpv2.ConditionReason{v1alpha1.ReasonMoveBlocked, v1alpha1.ReasonMoveFailed, v1alpha1.ReasonMoveGivenUp}, moving.Reason):
		return moving.Message
	case ready.Status == corev1.ConditionFalse && (d.Status.Identity == nil || d.GetCondition(xpv2.TypeSynced).Status == corev1.ConditionFalse):
		return fmt.Sprintf("the Domain is not Ready (%s: %s)", ready.Reason, ready.Message)
	default:
		return ""
	}
}

// drainedCondition takes the domains that run on a host that has no Domain left.
func drainedCondition(maintenance v1alpha1.Maintenance, drain *v1alpha1.DrainStatus, others []string) xpv2.Condition {
	const see = "status.drain lists the machines that cannot move"
	switch {
	case maintenance == v1alpha1.MaintenanceCordon:
		return xpv2.Condition{Status: corev1.ConditionFalse, Reason: v1alpha1.ReasonCordoned, Message: "no machine moves before maintenance is Drain; " + see}
	case len(drain.Blocked) > 0:
		return xpv2.Condition{Status: corev1.ConditionFalse, Reason: v1alpha1.ReasonDrainBlocked, Message: see}
	case drain.Remaining > 0:
		return xpv2.Condition{Status: corev1.ConditionFalse, Reason: v1alpha1.ReasonDraining}
	case len(others) > 0:
		return xpv2.Condition{Status: corev1.ConditionTrue, Reason: v1alpha1.ReasonDrained, Message: "these domains have no Domain in this cluster, and still run: " + notready.List(others)}
	default:
		return xpv2.Condition{Status: corev1.ConditionTrue, Reason: v1alpha1.ReasonDrained}
	}
}

// announceDrain tells the hosts of a Domain when its part in their drains changes.
func (f follower) announceDrain(was, now *v1alpha1.Domain) {
	ends := func(d *v1alpha1.Domain) (from, to string) {
		if move := d.Status.AtProvider.Move; move != nil {
			return move.From, move.To
		}
		return "", ""
	}
	wasFrom, wasTo := ends(was)
	from, to := ends(now)
	if wasFrom == from && wasTo == to && whyBlocked(was) == whyBlocked(now) {
		return
	}
	for _, config := range []string{now.GetHost(), wasFrom, wasTo, from, to} {
		if config != "" {
			f.hub.Announce(draining(config))
		}
	}
}
