package nic

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts/ledger"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/render/networkxml"
)

// refusal says that an address or a name is another machine's.
type refusal struct {
	cause string
	// final is true if that machine is another tenant's. A Domain that waited for it would get it whenever
	// the other tenant deletes its machine and makes it again.
	final bool
}

// finalError is the Conflict of a final refusal.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// refuse takes the holder's Domain. With the zero value the refusal is not final.
func (p *Plan) refuse(ctx context.Context, holder client.ObjectKey, format string, args ...any) refusal {
	r, other := refusal{cause: fmt.Sprintf(format, args...)}, &v1alpha1.Domain{}
	if tenant := p.discovery.cr.Labels[v1alpha1.LabelTenant]; tenant != "" && holder.Name != "" {
		r.final = p.s.Kube.Get(ctx, holder, other, client.UnsafeDisableDeepCopy) == nil && ledger.TenantOf(other) != tenant
	}
	return r
}

// or gives the Conflict. The remedy is for a refusal that is not final.
func (r refusal) or(remedy string) error {
	if !r.final {
		return notready.Conflict("%s; %s", r.cause, remedy)
	}
	return finalError{notready.Conflict("%s; choose another, since what another tenant has is not asked for again until the spec changes", r.cause)}
}

// rival gives the holder of an entry or lease if the spec newly asks for its address or name, and else the zero value.
// What the provider has picked, or the machine has had all along, is never refused for good.
func (p *Plan) rival(a attachment, holder client.ObjectKey, ip netip.Addr, names string) client.ObjectKey {
	had := networkxml.Reservation{}
	for _, r := range on(a.network, p.machine.State.Reservations) {
		if r.MAC == a.id.MAC {
			had = r
		}
	}
	named := slices.Contains(strings.Fields(strings.ToLower(names)), strings.ToLower(string(a.Hostname)))
	if slices.Contains(a.asked(), ip) && !slices.Contains(had.Addresses, ip) || named && had.Hostname != string(a.Hostname) {
		return holder
	}
	return client.ObjectKey{}
}

// noteRefused puts a final refusal in status.
func noteRefused(s *lifecycle.Session, err error) {
	if _, final := errors.AsType[finalError](err); final {
		s.SetCondition(xpv2.Condition{Type: v1alpha1.TypeAddressRefused, Status: corev1.ConditionTrue, Reason: v1alpha1.ReasonOtherTenant, Message: err.Error()})
	}
}

// checkRefused repeats a final refusal for as long as the spec stays the same.
func checkRefused(s *lifecycle.Session, cr *v1alpha1.Domain) error {
	switch was := cr.GetCondition(v1alpha1.TypeAddressRefused); {
	case was.Status != corev1.ConditionTrue:
	case was.ObservedGeneration == cr.Generation:
		return notready.Conflict("%s", was.Message)
	default:
		s.SetCondition(xpv2.Condition{Type: v1alpha1.TypeAddressRefused, Status: corev1.ConditionFalse, Reason: v1alpha1.ReasonSpecChanged})
	}
	return nil
}
