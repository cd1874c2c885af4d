package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// soleHost names the host on which a resource has found its one object, or gives "".
func soleHost(r Resource) string {
	if binding := r.GetBinding(); binding.Identity == nil || len(binding.Hosts) > 0 {
		return ""
	}
	return r.GetHost()
}

// errRebound has the pass observe again, on the resource's new host.
var errRebound = errors.New("the object has moved to another host")

// Rebind makes another host that of the resource, whose object has moved there.
func (s *Session) Rebind(host hosts.Host) {
	s.resource.SetHost(host.Config)
	s.resource.GetBinding().Identity = new(host.Identity(s.Name))
}

// ObserveOn is Rebind for an Observe, which must return the result. It is then called again for that host.
func (s *Session) ObserveOn(host hosts.Host) error {
	s.Rebind(host)
	return errRebound
}

// gathers says whether the pass works on no host, and sums up the resource's replicas.
// One that is deleted before it has got any is deleted from the host that it came from.
func (p *pass) gathers() bool {
	return p.Whole == nil && p.resource.IsReplicated() && (!p.Deleting() || soleHost(p.resource) == "")
}

// readGroup sets Group. It fails if the resource is on a host that the group does not have.
func (p *pass) readGroup(ctx context.Context) (err error) {
	name := hosts.GroupOf(p.resource)
	p.Group, err = p.runtime.Hosts.HostGroup(ctx, name)
	if host := soleHost(p.resource); err == nil && host != "" && p.Whole == nil && !hosts.Includes(p.Group, host) {
		err = notready.Invalid("the %s is on %s, which HostGroup %q does not list; add it to the group's hosts, or set managementPolicies: [Observe], delete this resource and create it again with the right config",
			p.noun(), host, name)
	}
	if err != nil {
		p.WakeOn(wake.Group(name))
	}
	return err
}

// hostInGroup names the host that the pass works on. It gives "" for a deleting resource that is on none.
func (p *pass) hostInGroup(ctx context.Context) (string, error) {
	if host := soleHost(p.resource); host != "" && p.Deleting() {
		return host, nil
	}
	if err := p.readGroup(ctx); err != nil {
		return "", err
	}
	if replica := p.tracked.replica; replica != nil {
		return replica.host, *replica.problem.Load()
	}
	if err := p.chooseName(); err != nil && !p.Deleting() {
		return "", err
	}
	return p.reconciler.place(ctx, p.Session)
}

// noteKept adds a machine or disk that stays behind to its host's unclaimed objects, before its resource goes.
// If the host is down, nothing else would keep a new resource of that name from starting afresh on another host.
func (p *pass) noteKept(ctx context.Context) error {
	host := soleHost(p.resource)
	if host == "" || hosts.GroupOf(p.resource) == "" || p.Allows(xpv2.ManagementActionDelete) {
		return nil
	}
	kept := v1alpha1.UnclaimedObject{Kind: p.Owner.Kind, Namespace: p.Owner.Namespace, Name: p.Owner.Name, ExternalName: p.resource.GetBinding().Identity.Name}
	if volume, ok := p.resource.(*v1alpha1.Volume); ok {
		kept.Pool = volume.Status.AtProvider.Pool
	}
	r := p.reconciler
	r.keeping.Lock()
	defer r.keeping.Unlock()
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		config := &v1alpha1.ClusterProviderConfig{}
		if err := r.live.Get(ctx, client.ObjectKey{Name: host}, config); err != nil || slices.Contains(config.Status.Unclaimed, kept) {
			return err
		}
		if config.Status.UnclaimedCount++; len(config.Status.Unclaimed) < v1alpha1.MaxUnclaimed {
			config.Status.Unclaimed = append(config.Status.Unclaimed, kept)
		}
		return r.kube.Status().Update(ctx, config)
	})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("list the %s as unclaimed on %s: %w", p.noun(), host, err)
	}
	return nil
}
