package storage

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// Peer is another host, which may share storage with this one.
type Peer struct {
	// Config is its config, as "name" or "namespace/name".
	Config string
	// Host is nil if Err is set.
	Host *Host
	Err  error
	// Pools are its Pool resources that are shared. Do not change them.
	Pools []*v1alpha1.Pool
}

// Pools gives every Pool resource. The result is shared; do not change it.
func Pools(ctx context.Context, kube client.Reader) ([]v1alpha1.Pool, error) {
	var list v1alpha1.PoolList
	if err := kube.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil && !apimeta.IsNoMatchError(err) {
		return nil, fmt.Errorf("list Pools: %w", err)
	}
	return list.Items, nil
}

// isBound says whether a resource has found an object of that name on this host.
func (v View) isBound(binding *v1alpha1.Binding, name string) bool {
	facts := v.Conn.Facts()
	for id := range binding.Identities() {
		if id.Name != name {
			// It has one name on all hosts.
			return false
		}
		if id.Daemon == facts.Daemon && (id.HostUUID == facts.UUID || id.Address == v.Conn.Address()) {
			return true
		}
	}
	return false
}

// boundName is the libvirt name of a resource's object. It is empty until the resource has found that on some host.
func boundName(binding *v1alpha1.Binding) string {
	for id := range binding.Identities() {
		return id.Name
	}
	return ""
}

// IsShared says whether other hosts see the same volumes in a pool.
// It goes by the pool's resources, of which one that says shared counts, and by its type if it has none.
func (v View) IsShared(ctx context.Context, name string) (bool, error) {
	resources, err := Pools(ctx, v.Kube)
	declared, shared := false, false
	for i := range resources {
		if v.isBound(&resources[i].Status.Binding, name) {
			declared, shared = true, shared || resources[i].IsShared()
		}
	}
	if declared || err != nil {
		return shared, err
	}
	p, err := v.pool(ctx, name)
	if err != nil {
		return false, hypervisor.IgnoreNotFound(err)
	}
	return v1alpha1.PoolParameters{Type: v1alpha1.PoolType(p.Type)}.IsShared(), nil
}

// overlap says how likely another host's pool is to be the same storage as a shared one.
type overlap int

const (
	separate overlap = iota
	// possible leaves it to each file's times.
	possible
	// certain makes a name in one pool that name in the other.
	certain
)

// overlapOf takes whether a Pool resource says that the other pool is shared.
func overlapOf(own, other storagexml.PoolInfo, declaredShared bool) overlap {
	switch {
	case own.Source != "" && other.Source != "" && own.Type == other.Type:
		if own.Source == other.Source {
			return certain
		}
		return separate
	case own.Kind() != other.Kind():
		return separate
	case declaredShared && (own.Name == other.Name || own.Folder == other.Folder):
		return certain
	case own.HoldsFiles() && (declaredShared || own.Folder == other.Folder || other.Source != ""):
		return possible
	default:
		return separate
	}
}

// usersOnPeers asks the other hosts that have the pool's storage. One that does not answer is unknown if a Pool resource says that it may have it.
func (v View) usersOnPeers(ctx context.Context, s subject, counts func(User) bool) (users Users, err error) {
	own, err := v.pool(ctx, s.ID.Pool)
	if err != nil {
		return users, err
	}
	peers, err := v.Peers(ctx, v.Owner.Namespace)
	if err != nil {
		return users, err
	}
	for _, peer := range peers {
		declared := slices.ContainsFunc(peer.sharedPools(), func(p storagexml.PoolInfo) bool { return overlapOf(own.PoolInfo, p, true) != separate })
		there, err := Users{}, peer.Err
		if err == nil {
			there, err = v.usersOnPeer(ctx, s, own.PoolInfo, peer, counts)
		}
		if err != nil && declared {
			v.wakeOn(wake.Config(peer.Config))
			there.Unknown = []string{fmt.Sprintf("it shares the pool and cannot be asked (%v)", err)}
		}
		for _, user := range there.Found {
			user.Host = peer.Host.Conn.Facts().Hostname
			users.Found = append(users.Found, user)
		}
		for _, unknown := range there.Unknown {
			users.Unknown = append(users.Unknown, fmt.Sprintf("host %s: %s", peer.Config, unknown))
		}
		if slices.ContainsFunc(users.Found, counts) {
			break
		}
	}
	return users, nil
}

func (v View) usersOnPeer(ctx context.Context, s subject, own storagexml.PoolInfo, peer Peer, counts func(User) bool) (Users, error) {
	v.Host = peer.Host
	pools, _, err := v.pools(ctx)
	if err != nil {
		return Users{}, err
	}
	// A Pool resource counts even while the host lacks its pool, since domains name files and not pools.
	others := peer.sharedPools()
	for _, p := range pools {
		others = append(others, p.PoolInfo)
	}

	ownPaths, shares := s.paths, false
	s.ids, s.paths = nil, nil
	for _, other := range others {
		declared := slices.ContainsFunc(peer.sharedPools(), func(p storagexml.PoolInfo) bool { return p.Name == other.Name })
		how := overlapOf(own, other, declared)
		if shares = shares || how != separate; how != certain {
			continue
		}
		s.ids, s.paths = append(s.ids, hypervisor.VolumeID{Pool: other.Name, Name: s.ID.Name}), append(s.paths, other.PathsOf(s.ID.Name)...)
		if !own.HoldsFiles() {
			s.paths = append(s.paths, ownPaths...)
		}
	}
	if !shares {
		return Users{}, nil
	}
	slices.Sort(s.paths)
	s.paths = slices.Compact(s.paths)
	return v.usersHere(ctx, s, counts)
}

func (p Peer) sharedPools() []storagexml.PoolInfo {
	var pools []storagexml.PoolInfo
	for _, pool := range p.Pools {
		pools = append(pools, declaredFacts(pool))
	}
	return pools
}

// declaredFacts describes a pool from its resource alone, for a host that may be down.
func declaredFacts(pool *v1alpha1.Pool) storagexml.PoolInfo {
	spec, seen := pool.Spec.ForProvider, pool.Status.AtProvider
	facts := storagexml.PoolInfo{Name: cmp.Or(boundName(&pool.Status.Binding), pool.Name), Type: cmp.Or(string(spec.Type), seen.Type, string(v1alpha1.PoolDir))}
	if folder := cmp.Or(seen.Path, spec.Path); folder != "" {
		facts.Folder = path.Clean(folder)
	}
	switch source := spec.Source; {
	case source == nil:
	case spec.Type == v1alpha1.PoolNetFS:
		facts.Source = path.Clean(source.Dir)
	case spec.Type == v1alpha1.PoolRBD:
		facts.Source = source.Name
	case spec.Type == v1alpha1.PoolISCSI && len(source.Devices) > 0:
		facts.Source = source.Devices[0]
	}
	return facts
}

// usersElsewhere gives a volume's users on the other hosts of a shared pool. A volume that cannot be read here has none.
func (v View) usersElsewhere(ctx context.Context, id hypervisor.VolumeID, counts func(User) bool) (Users, error) {
	if shared, err := v.IsShared(ctx, id.Pool); !shared || err != nil {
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
	return v.usersOnPeers(ctx, s, counts)
}
