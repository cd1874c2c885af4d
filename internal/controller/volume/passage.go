package volume

import (
	"context"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/placement"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts/ledger"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
)

// observePassage follows a volume that has gone to another host with its machine, and leaves one alone that is on its way.
// It says false if the volume is this host's to work on.
func (e *external) observePassage(ctx context.Context, id hypervisor.VolumeID, record *storage.Record) (seen lifecycle.Observation, held bool, err error) {
	switch {
	case e.whole != nil || hosts.GroupOf(e.resource) == "":
		return seen, false, nil
	case record == nil && e.resource.Status.Identity != nil && !e.Deleting() && e.Allows(xpv2.ManagementActionCreate):
		// Status may be from a backup that is older than a move, and a new volume would then hide the one that has the data.
		host, err := placement.MovedVolume(ctx, e.Session, e.resource)
		if host != nil {
			err = e.ObserveOn(*host)
		}
		return seen, err != nil, err
	case record == nil || record.Owner != e.Owner || !record.State.Passage.UnderWay():
		return seen, false, nil
	}
	if _, err := e.Judge(ctx, &record.Owner); err != nil {
		return seen, true, err
	}
	passage := record.State.Passage
	e.WakeOn(ledger.Offered(e.Owner.Namespace, e.Owner.Name))
	if peer, arrived := e.hasArrived(ctx, id, passage); arrived {
		return seen, true, e.ObserveOn(peer)
	}
	waiting := "volume " + id.String() + " is moving between " + e.Config + " and " + passage.Peer + " with its machine, and stays as it is until that is over"
	if e.Deleting() {
		return settled, true, notready.InUse("%s", waiting)
	}
	e.KeepReady(0, waiting)
	return settled, true, nil
}

// hasArrived says false while the other host cannot be asked.
func (e *external) hasArrived(ctx context.Context, id hypervisor.VolumeID, passage storage.Passage) (peer hosts.Host, arrived bool) {
	ctx, cancel := context.WithTimeout(ctx, ledger.Patience)
	defer cancel()
	peer, err := e.Fleet().Connect(ctx, e.Owner.Namespace, hosts.Ref(passage.Peer))
	if err != nil {
		return peer, false
	}
	record, _ := peer.Volumes(e.Owner).Record(ctx, id)
	return peer, record != nil && record.Owner == e.Owner && record.State.Passage == storage.Passage{Move: passage.Move, Stage: storage.Arrived, Peer: e.Config}
}
