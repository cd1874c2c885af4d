package pool

import (
	"context"
	"slices"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// placed is where the record of a volume, or of a domain's generated volumes, puts them.
type placed struct {
	Pool, Name, Phase string
	Generated         []generated
}

type generated struct{ Pool string }

// checkNoLeftovers waits for the files that nothing could remove once the pool is undefined: half-made volumes, and the
// generated volumes of a Domain. It reads every record afresh, so it comes after all other checks.
func (e *external) checkNoLeftovers(ctx context.Context) error {
	ids, err := e.Conn.ListRecords(ctx)
	if err != nil {
		return err
	}
	for _, id := range ids {
		text, err := e.Conn.ReadRecord(ctx, id)
		if err != nil {
			return err
		}
		// A record that cannot be read names no pool.
		record, _ := owner.Decode[placed](text)
		switch {
		case record == nil:
		case record.State.Pool == e.Name && record.State.Phase == "Importing":
			e.WakeOnObject(hypervisor.KindVolume, record.State.Name)
			return lifecycle.InUse("pool %q holds the half-made volume %s of %s; if that resource is gone, create and delete it again, or run virsh vol-delete --pool %s %s and virsh secret-undefine %s",
				e.Name, record.State.Name, record.Owner, e.Name, record.State.Name, id)
		case slices.Contains(record.State.Generated, generated{e.Name}):
			if err := e.checkDomainGone(ctx, record.Owner); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *external) checkDomainGone(ctx context.Context, domain owner.Owner) error {
	if domain.ID != e.OwnerID {
		return nil
	}
	e.WakeOn(wake.Resource(domain.Kind, domain.Namespace, domain.Name))
	err := e.Kube.Get(ctx, client.ObjectKey{Namespace: domain.Namespace, Name: domain.Name}, &v1alpha1.Domain{})
	switch {
	case kerrors.IsNotFound(err) || apimeta.IsNoMatchError(err):
		return nil
	case err != nil:
		return err
	default:
		return lifecycle.InUse("pool %q holds a generated volume of Domain %s/%s; delete that Domain, or give it another pool", e.Name, domain.Namespace, domain.Name)
	}
}
