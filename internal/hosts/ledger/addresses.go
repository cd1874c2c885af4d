package ledger

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/address"
	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/inventory"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
)

// addressPromiseAge is how long a chosen address is remembered. By then the cache has it in its Domain's status.
const addressPromiseAge = time.Minute

type addressPromise struct {
	uid types.UID
	// host is the key of its connection, which all configs of one host share.
	host string
	ip   netip.Addr
}

// Addresses are those that other machines have been assigned, on a host and on all hosts that share a group with it.
type Addresses struct {
	// Holders name each one's Domain, which need not exist.
	Holders map[netip.Addr]client.ObjectKey
	// Declared are in the spec of some Domain, which may not have been reconciled yet.
	Declared map[netip.Addr]bool
	// Shared is true if there is more than one host.
	Shared bool
	// Unknown is the state to wait in if a host may have more.
	Unknown error

	hosts map[string]bool
	own   client.ObjectKey
}

// Assign lets choose pick addresses for a Domain while nobody else can, and keeps them from others until status has them.
// The hosts' records tell which are taken. For a host that is down, the status of its Domains and of its config do.
func (l *Ledger) Assign(ctx context.Context, d *v1alpha1.Domain, host hosts.Host, choose func(*Addresses) (netip.Addr, error)) (netip.Addr, error) {
	a := &Addresses{Holders: map[netip.Addr]client.ObjectKey{}, Declared: map[netip.Addr]bool{}, hosts: map[string]bool{host.Config: true}, own: client.ObjectKeyFromObject(d)}
	if err := l.readAddresses(ctx, host, a); err != nil {
		return netip.Addr{}, err
	}
	l.assigning.Lock()
	defer l.assigning.Unlock()
	var domains v1alpha1.DomainList
	if err := l.cache.List(ctx, &domains, client.UnsafeDisableDeepCopy); err != nil {
		return netip.Addr{}, fmt.Errorf("list Domains: %w", err)
	}
	maps.DeleteFunc(l.addresses, func(_ addressPromise, at time.Time) bool { return time.Since(at) > addressPromiseAge })
	promised := map[types.UID][]addressPromise{}
	for promise := range l.addresses {
		promised[promise.uid] = append(promised[promise.uid], promise)
	}
	for i := range domains.Items {
		a.addResource(&domains.Items[i], promised[domains.Items[i].UID], host.Conn.Key())
	}
	ip, err := choose(a)
	if ip.IsValid() {
		l.addresses[addressPromise{d.UID, host.Conn.Key(), ip}] = time.Now()
	}
	return ip, err
}

func (l *Ledger) readAddresses(ctx context.Context, host hosts.Host, a *Addresses) error {
	domains, err := host.Inventory.Domains(ctx, fresh.Routine, time.Now())
	if err != nil {
		return err
	}
	a.addRecords(domains, host.OwnerID)
	var groups v1alpha1.HostGroupList
	if err := l.cache.List(ctx, &groups, client.UnsafeDisableDeepCopy); err != nil && !apimeta.IsNoMatchError(err) {
		return fmt.Errorf("list HostGroups: %w", err)
	}
	for i := range groups.Items {
		if !hosts.Includes(&groups.Items[i], host.Config) {
			continue
		}
		group, err := l.fleet.Group(ctx, &groups.Items[i])
		if err != nil {
			return err
		}
		survey, err := l.Survey(ctx, group)
		if err != nil {
			return err
		}
		for _, r := range survey.Hosts {
			a.addHost(r)
		}
	}
	a.Shared = len(a.hosts) > 1
	return nil
}

func (a *Addresses) addHost(r *Reading) {
	switch a.hosts[r.Name] = true; {
	case r.Err == nil:
		a.addRecords(r.Domains, r.Host.OwnerID)
	case r.Config == nil && r.Leaving:
	case r.Config == nil || r.Config.Status.SurveyedFor != r.Config.UID || r.Config.Status.UnclaimedCount > v1alpha1.MaxUnclaimed:
		a.Unknown = notready.Waiting("no address is given out while it is unknown which ones the machines on %s have; see the status of its ClusterProviderConfig", r.Name)
	default:
		for _, o := range r.Config.Status.Unclaimed {
			if holder := (client.ObjectKey{Namespace: o.Namespace, Name: o.Name}); holder != a.own {
				a.hold(holder, address.Parse(strings.Fields(o.Addresses)...))
			}
		}
	}
}

func (a *Addresses) addRecords(domains []*inventory.Domain, ownerID string) {
	for _, domain := range domains {
		if domain.Owner == nil {
			continue
		}
		if holder := (client.ObjectKey{Namespace: domain.Owner.Namespace, Name: domain.Owner.Name}); holder != a.own || domain.Owner.ID != ownerID {
			a.hold(holder, domain.Assigned)
		}
	}
}

func (a *Addresses) addResource(d *v1alpha1.Domain, promised []addressPromise, hostKey string) {
	holder := client.ObjectKeyFromObject(d)
	near := a.hosts[d.GetHost()] || slices.ContainsFunc(promised, func(p addressPromise) bool { return p.host == hostKey })
	if ref := d.GetProviderConfigReference(); ref != nil && hosts.GroupOf(d) == "" {
		near = near || a.hosts[hosts.ConfigName(d.Namespace, *ref)]
	}
	if holder == a.own || !near {
		return
	}
	a.hold(holder, address.Parse(d.Status.AtProvider.AssignedAddresses...))
	for _, promise := range promised {
		a.Holders[promise.ip] = holder
	}
	for _, nic := range d.Spec.ForProvider.Interfaces {
		for _, ip := range address.Parse(nic.Addresses...) {
			a.Declared[ip] = true
		}
	}
}

func (a *Addresses) hold(holder client.ObjectKey, ips []netip.Addr) {
	for _, ip := range ips {
		a.Holders[ip] = holder
	}
}
