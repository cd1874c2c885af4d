//go:build e2e

package storage_test

import (
	"fmt"
	"html"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
)

func TestPoolWaitsForAHalfMadeVolumeWhoseResourceIsGone(t *testing.T) {
	t.Parallel()
	s := newSiteAlone(t)
	// This is what a provider leaves that is killed in an import, if the Volume's finalizer is then removed by hand.
	v := s.volume("half", blank("1Mi", "raw"))
	text, err := owner.NewRecord(owner.Owner{ID: "default", Kind: "Volume", Namespace: v.Namespace, Name: v.Name},
		map[string]string{"pool": s.pool.Name, "name": v.Name, "via": "name", "phase": "Importing", "format": "raw"}).Encode()
	harness.Must(t, err)
	id := owner.VolumeRecordUUID(s.pool.Name, v.Name)
	s.VirshXML(fmt.Sprintf("<secret><uuid>%s</uuid><description>%s</description></secret>", id, html.EscapeString(text)), "secret-define")
	s.Virsh("vol-create-as", s.pool.Name, v.Name, "1M")

	s.Delete(s.pool)
	s.WaitReason(s.pool, v1alpha1.ReasonInUse, v.Name, "virsh vol-delete", "virsh secret-undefine "+id)
	s.Virsh("vol-delete", "--pool", s.pool.Name, v.Name)
	s.Virsh("secret-undefine", id)
	s.WaitGone(s.pool)
	s.wantEmptyHost()
}

func TestPoolWaitsForTheGeneratedVolumeOfAnUndefinedDomain(t *testing.T) {
	t.Parallel()
	s := newSiteAlone(t)
	domain := s.Domain("seeded")
	domain.Spec.ForProvider.PowerState = v1alpha1.PowerStopped
	domain.Spec.ForProvider.CloudInit = &v1alpha1.CloudInit{GeneratedVolume: v1alpha1.GeneratedVolume{Pool: s.pool.Name}}
	s.Create(domain)
	s.WaitReady(domain)

	// This holds the Domain where each deletion passes: its domain is undefined, and its generated volume is still there.
	s.pause(domain, true)
	t.Cleanup(func() { _ = s.TryUpdate(domain, func() { domain.Annotations = nil }) })
	s.Virsh("undefine", domain.Name)
	s.Delete(domain, s.pool)
	s.WaitReason(s.pool, v1alpha1.ReasonInUse, domain.Name)
	s.pause(domain, false)
	s.WaitGone(domain, s.pool)
	s.wantEmptyHost()
}
