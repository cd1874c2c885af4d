package placement

import (
	"cmp"
	"context"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts/ledger"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
	"github.com/providerlibvirt/provider-libvirt/internal/schedule"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// AdmitDomain fails with a state to wait in unless the machine may have what its spec asks for, on the host where it is.
func AdmitDomain(ctx context.Context, s *lifecycle.Session, d *v1alpha1.Domain) error {
	if s.Group == nil || !s.Allows(xpv2.ManagementActionUpdate) {
		return nil
	}
	want, outcome := ledger.MachineShare(d, s.Config), "the machine cannot grow, and stays as it is"
	refusal, err := admit(ctx, s, d, want, hypervisor.KindDomain)
	if refusal == nil {
		return err
	}
	if len(refusal.Hosts) > 0 && refusal.Hosts[0].Why == schedule.CauseSpreadGroup {
		return refused(s, d, refusal, "the machine cannot join the spread group, and stays as it is", "Drop placement.spreadGroup, or delete one of the two")
	}
	return refused(s, d, refusal, outcome, "Ask for less, or make room there")
}

// AdmitVolume fails with a state to wait in unless the volume may be made, or grown to its declared capacity.
func AdmitVolume(ctx context.Context, s *lifecycle.Session, v *v1alpha1.Volume, vol storage.Volume) error {
	spec := v.Spec.ForProvider
	bytes, outcome := storagexml.Capacity(spec), "the volume cannot grow, and stays as it is"
	switch origin := cmp.Or(spec.BackingStore, spec.CloneFrom); {
	case s.Group == nil || v.IsReplicated() || !s.Allows(xpv2.ManagementActionUpdate):
		return nil
	case vol.State == storage.Complete || vol.State == storage.Foreign:
		if bytes <= vol.Facts.Capacity {
			return nil
		}
	case bytes == 0 && origin != nil:
		field := "cloneFrom"
		if spec.BackingStore != nil {
			field = "backingStore"
		}
		original, _, err := s.ResolveVolume(ctx, field, *origin)
		if err != nil {
			return err
		}
		bytes = original.Facts.Capacity
		fallthrough
	default:
		// An image's size is not known beforehand, but a full quota or pool takes none.
		bytes, outcome = max(bytes, 1), "the volume cannot be made"
	}
	refusal, err := admit(ctx, s, v, ledger.Share{Host: s.Config, Pool: vol.ID.Pool, Bytes: int64(bytes)}, hypervisor.KindVolume)
	if refusal == nil {
		return err
	}
	return refused(s, v, refusal, outcome, "Make room in the pool")
}

func admit(ctx context.Context, s *lifecycle.Session, r ledger.Resource, want ledger.Share, kind string) (*schedule.Refusal, error) {
	refusal, err := s.Ledger().Admit(ctx, s.Group, r, want)
	if refusal != nil || err != nil {
		s.WakeOn(wake.Group(s.Group.Name))
		s.WakeOn(ledger.Freed(s.Group.Name))
		s.WakeOn(wake.AnyObject(s.Conn.Key(), kind))
	}
	return refusal, err
}

// refused is the state of a resource that waits for room. The outcome and the remedy are for one that its quota would allow.
func refused(s *lifecycle.Session, r ledger.Resource, refusal *schedule.Refusal, outcome, remedy string) error {
	if len(refusal.Quota) > 0 {
		return notready.Because(v1alpha1.ReasonQuotaExceeded, "the quota of tenant %q on HostGroup %q is too small (%s); ask for less, delete something, or have the quota raised",
			ledger.TenantOf(r), s.Group.Name, refusal)
	}
	return notready.Because(v1alpha1.ReasonUnschedulable, "%s: %s. %s", outcome, refusal, remedy)
}
