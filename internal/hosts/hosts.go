// Package hosts has the handle by which the provider works on a host, and what its hosts have in common: locks, and shared storage.
package hosts

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
)

// Host is a config's connection and settings. Background work may keep it after the reconcile that got it has ended.
type Host struct {
	Conn     *hypervisor.Conn
	OwnerID  string
	VirtType string
	// Namespaced is true for a ProviderConfig, which gives no access to the provider's own files.
	Namespaced bool
	Fleet      *Fleet
}

// Fleet is all the hosts of one provider.
type Fleet struct {
	Directory
	// Kube reads this provider's kinds from the cache.
	Kube  client.Reader
	locks locks
}

// Directory tells what the cluster's resources say about hosts and their pools.
type Directory interface {
	// Declared says whether a Pool resource stands for a host's pool, and whether it is shared.
	Declared(ctx context.Context, host Host, pool string) (declared, shared bool, err error)
	// Peers gives the other hosts that may share storage with a resource of the namespace.
	// The ProviderConfigs of other namespaces are left out, so that one tenant cannot hold up another.
	Peers(ctx context.Context, host Host, namespace string) ([]Peer, error)
}

// Peer is another host.
type Peer struct {
	// Config is its config, as "name" or "namespace/name".
	Config string
	// Host is usable only if Err is nil.
	Host Host
	Err  error
	// SharedPools are those of its Pool resources that are shared.
	SharedPools []storagexml.PoolInfo
}

// Lock holds a key on this host against everyone else, whichever config they came by.
func (h Host) Lock(ctx context.Context, key string) (unlock func(), err error) {
	return h.Fleet.locks.acquire(ctx, lockKey{host: h.Conn.Key(), name: key}, exclusive)
}

// LockShared holds a key on this host against Lock, but not against other LockShared.
// Do not take one key twice: a Lock that queued in between would block the second.
func (h Host) LockShared(ctx context.Context, key string) (unlock func(), err error) {
	return h.Fleet.locks.acquire(ctx, lockKey{host: h.Conn.Key(), name: key}, shared)
}

// Lock is Host.Lock for a key that all hosts share.
func (f *Fleet) Lock(ctx context.Context, key string) (unlock func(), err error) {
	return f.locks.acquire(ctx, lockKey{name: key}, exclusive)
}

// LockShared is Host.LockShared for a key that all hosts share.
func (f *Fleet) LockShared(ctx context.Context, key string) (unlock func(), err error) {
	return f.locks.acquire(ctx, lockKey{name: key}, shared)
}
