package placement

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts/ledger"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/inventory"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/schedule"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// Domain is the Placer of a Domain: it is where its record is, else where its volumes are, and else on the host that fits best.
//
// A new host is written to status before anything is made there. So a provider that is killed at any moment
// knows afterwards where the machine may be, even if that host is down by then.
func Domain(ctx context.Context, session *lifecycle.Session, d *v1alpha1.Domain) (string, error) {
	if d.Status.Identity != nil && wasCutOff(d) {
		if err := followDomain(ctx, session, d); err != nil {
			return "", err
		}
	}
	host := d.GetHost()
	if host == "" || d.Status.Identity == nil && !session.Deleting() && !session.Ledger().Promised(d) {
		s, err := newSearch(ctx, session)
		if err != nil {
			return "", err
		}
		found, err := s.findDomain(ctx, d)
		if found != "" && found != host || err != nil || s.Deleting() {
			return found, err
		}
		if found == "" {
			if err := s.schedule(ctx, d); err != nil {
				return "", err
			}
		}
	}
	ready := d.GetCondition(xpv2.TypeReady)
	if move := d.Status.AtProvider.Move; move != nil && move.Phase != v1alpha1.MoveReturning && (move.Phase != v1alpha1.MoveCleaning || move.To != host) {
		// A disk that is added now would be made on the host that the machine is leaving.
		return host, nil
	}
	if session.Deleting() || ready.Status == corev1.ConditionTrue && ready.ObservedGeneration == d.Generation {
		return host, nil
	}

	unmade := unmadeVolumes(ctx, session, d)
	if d.GetHost() != host {
		// The next reconcile reads the host from stored status.
		session.WakeAfter(0)
		return "", placed(d, unmade)
	}
	if err := session.Ledger().Offer(ctx, d, unmade); err != nil {
		return "", err
	}
	if d.Status.Identity == nil && slices.ContainsFunc(unmade, func(v *v1alpha1.Volume) bool { return v.GetHost() == "" }) {
		// Nothing can be done on the host yet, and the same state costs no write.
		return "", placed(d, unmade)
	}
	return host, nil
}

// placed is the state of a machine that has a host and nothing on it.
func placed(d *v1alpha1.Domain, unmade []*v1alpha1.Volume) error {
	if len(unmade) == 0 {
		return notready.Because(xpv2.ReasonCreating, "placed on %s", d.GetHost())
	}
	var names []string
	for _, v := range unmade {
		names = append(names, v.Name)
	}
	return notready.Because(xpv2.ReasonCreating, "placed on %s, and waiting for these Volumes to be made there: %s", d.GetHost(), notready.List(names))
}

// findDomain names the host that has a Domain's record, or the domain that it is to take over. It gives "" only if there is certain to be none.
func (s *search) findDomain(ctx context.Context, d *v1alpha1.Domain) (string, error) {
	if d.Status.Identity != nil {
		return s.hostOfIdentity(d.Status.Identity)
	}
	found, running := s.hostsWithDomain(func(r *ledger.Reading, domain *inventory.Domain) bool {
		o := ownerOn(r, hypervisor.KindDomain, d)
		// A domain that has never been read may be ours.
		return domain.Owner != nil && *domain.Owner == o || !domain.Known && (domain.Name == s.Name || domain.UUID == o.UUID())
	})
	if pin := placementOf(d).Host; len(found) == 0 && takesExisting(d) && !s.Deleting() {
		found, running = s.hostsWithDomain(func(r *ledger.Reading, domain *inventory.Domain) bool {
			return domain.Name == s.Name && r.Allows(d.Namespace) && (pin == "" || string(pin) == r.Name)
		})
	}
	if host, err := s.hostDuringMove(ctx, d, found); host != "" || err != nil {
		return host, err
	}
	switch {
	case len(running) == 1:
		// A migration by hand can leave a definition behind.
		return running[0], nil
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		s.wakeOnDomains()
		return "", notready.Conflict("domain %q is on several hosts: %s; run virsh undefine on those where it is not wanted", s.Name, notready.List(found))
	case s.isDown(d.GetHost()):
		// It may have been defined there just before.
		return d.GetHost(), nil
	}
	if r := s.survey.Host(d.GetHost()); r != nil {
		// Generated disks are written before the definition, and only a Domain that stays can remove them.
		generated, err := r.Host.Storage.View(ownerOn(r, hypervisor.KindDomain, d), time.Now(), s.WakeOn).Ledger(ctx, s.Name)
		if err != nil || len(generated.Volumes) > 0 && !generated.Inherited {
			return r.Name, err
		}
	}
	if err := s.checkNowhere(hypervisor.KindDomain, d); err != nil || mayCreate(d) || s.Deleting() {
		return "", err
	}
	s.wakeOnDomains()
	return "", notready.Waiting("no host of HostGroup %q has a domain %q, and managementPolicies do not allow Create; create it on a host, or correct the annotation %s",
		s.Group.Name, s.Name, meta.AnnotationKeyExternalName)
}

func (s *search) hostsWithDomain(matches func(*ledger.Reading, *inventory.Domain) bool) (found, running []string) {
	for _, r := range s.up() {
		if i := slices.IndexFunc(r.Domains, func(domain *inventory.Domain) bool { return matches(r, domain) }); i >= 0 {
			if found = append(found, r.Name); r.Domains[i].Active {
				running = append(running, r.Name)
			}
		}
	}
	return found, running
}

func (s *search) wakeOnDomains() {
	for _, r := range s.up() {
		s.WakeOn(wake.AnyObject(r.Host.Conn.Key(), hypervisor.KindDomain))
	}
}

// schedule sets the Domain's host, or clears it and says why there is none. Only the hosts that would be chosen are asked for what the machine needs.
func (s *search) schedule(ctx context.Context, d *v1alpha1.Domain) error {
	needs, err := s.needsOf(ctx, d)
	if err != nil {
		return err
	}
	demand := demandOf(d)
	for _, r := range s.survey.Hosts {
		demand.Closed[r.Name] = s.closedTo(d, r, needs)
	}
	for {
		demand.Disks = needs.disks()
		host, refusal, err := s.survey.Place(ctx, demand)
		switch {
		case err != nil:
			return err
		case refusal != nil:
			d.SetHost("")
			d.Status.AtProvider.PromisedVolumes = nil
			s.WakeOn(ledger.Freed(s.Group.Name))
			s.wakeOnRoom(refusal)
			return refused(s.Session, d, refusal, "no host of HostGroup \""+s.Group.Name+"\" can take the machine", "It is placed as soon as one can")
		case demand.Checked[host]:
			d.SetHost(host)
			d.Status.AtProvider.PromisedVolumes = needs.promised(d.Status.AtProvider.PromisedVolumes)
			return nil
		}
		lacking := s.examine(ctx, s.survey.Host(host), needs)
		if lacking == nil {
			demand.Checked[host] = true
			continue
		}
		if wait := time.Until(lacking.expectedUntil(host)); wait > 0 {
			s.WakeAfter(wait)
			return notready.Waiting("%s is on its way to %s, which has the most room; the machine waits a moment for it", lacking.what, host)
		}
		demand.Closed[host] = schedule.CauseLacks + " " + lacking.what
	}
}

func demandOf(d *v1alpha1.Domain) ledger.Demand {
	demand := ledger.Demand{Domain: d, Closed: map[string]string{}, Checked: map[string]bool{}, Selector: map[string]string{}}
	for key, value := range ptr.Deref(placementOf(d).HostSelector, v1alpha1.HostSelector{}).MatchLabels {
		demand.Selector[key] = string(value)
	}
	return demand
}

// closedTo says why a host is out of the question, as far as that is known without asking it.
func (s *search) closedTo(d *v1alpha1.Domain, r *ledger.Reading, needs *needs) string {
	switch pin := placementOf(d).Host; {
	case pin != "" && string(pin) != r.Name:
		return schedule.CausePin
	case slices.ContainsFunc(needs.hosts, func(host string) bool { return host != r.Name }):
		return schedule.CauseDisks
	case r.Leaving || r.Config != nil && meta.WasDeleted(r.Config):
		return schedule.CauseLeaving
	case !r.Allows(d.Namespace):
		return schedule.CauseNamespace
	case r.Config.Spec.Maintenance != "":
		return schedule.CauseCordoned
	case r.Err != nil:
		return schedule.CauseDown
	case slices.ContainsFunc(r.Domains, func(domain *inventory.Domain) bool { return domain.Name == s.Name }):
		return schedule.CauseName
	case !s.canRun(r, &d.Spec.ForProvider):
		return schedule.CauseLacks + " the machine's arch, machine type or virtType"
	default:
		return ""
	}
}

// wakeOnRoom wakes a refused resource when something leaves a host that was too full.
func (s *search) wakeOnRoom(refusal *schedule.Refusal) {
	if len(refusal.Quota) > 0 {
		s.wakeOnDomains()
	}
	for _, cause := range refusal.Hosts {
		r := s.survey.Host(cause.Host)
		switch {
		case r == nil || r.Err != nil:
		case strings.HasPrefix(cause.Why, schedule.CauseStorage):
			s.WakeOn(wake.AnyObject(r.Host.Conn.Key(), hypervisor.KindVolume))
		case slices.Contains([]string{schedule.CauseMemory, schedule.CauseVCPUs, schedule.CauseSpreadGroup, schedule.CauseName}, cause.Why):
			s.WakeOn(wake.AnyObject(r.Host.Conn.Key(), hypervisor.KindDomain))
		}
	}
}

func placementOf(d *v1alpha1.Domain) v1alpha1.Placement {
	return ptr.Deref(d.Spec.ForProvider.Placement, v1alpha1.Placement{})
}

// RecordOf is what the record of a Domain on a group says of its placement.
func RecordOf(d *v1alpha1.Domain) owner.Placement {
	return owner.Placement{Group: d.Spec.ProviderConfigReference.Name, Tenant: ledger.TenantOf(d), SpreadGroup: placementOf(d).SpreadGroup}
}
