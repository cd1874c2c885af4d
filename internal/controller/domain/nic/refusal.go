package nic

import (
	"context"
	"fmt"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts/ledger"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
)

// refusal says that an address or a name is another machine's.
type refusal struct {
	s     *lifecycle.Session
	cause string
	// final is true if that machine is another tenant's. A Domain that waited for it would get it whenever
	// the other tenant deletes its machine and makes it again.
	final bool
}

// refuse takes the holder's Domain, or the zero value if that is not known.
func (p *Plan) refuse(ctx context.Context, holder client.ObjectKey, format string, args ...any) refusal {
	r, other := refusal{s: p.s, cause: fmt.Sprintf(format, args...)}, &v1alpha1.Domain{}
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
	message := r.cause + "; choose another, since what another tenant has is not asked for again until the spec changes"
	r.s.SetCondition(xpv2.Condition{Type: v1alpha1.TypeAddressRefused, Status: corev1.ConditionTrue, Reason: v1alpha1.ReasonOtherTenant, Message: message})
	return notready.Conflict("%s", message)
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
