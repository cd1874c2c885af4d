package storage

import (
	"context"

	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
)

// UsersElsewhere gives a volume's users on the other hosts of a shared pool. A volume that cannot be read here has none.
func (v View) UsersElsewhere(ctx context.Context, id hypervisor.VolumeID) (Users, error) {
	if shared, err := v.isShared(ctx, id.Pool); !shared || err != nil {
		return Users{}, err
	}
	v = v.now()
	vol, err := v.Inspect(ctx, id, "")
	if err != nil || vol.Facts == nil {
		return Users{}, err
	}
	s, err := v.subjectOf(ctx, vol)
	if err != nil {
		return Users{}, err
	}
	return v.usersOnPeers(ctx, s, User.Any)
}
