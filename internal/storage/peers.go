package storage

import (
	"context"
	"fmt"
	"slices"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// isShared goes by the pool's resource, and by its type if it has none.
func (v View) isShared(ctx context.Context, name string) (bool, error) {
	if declared, shared, err := v.Fleet.Declared(ctx, v.Host, name); declared || err != nil {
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
	peers, err := v.Fleet.Peers(ctx, v.Host, v.Owner.Namespace)
	if err != nil {
		return users, err
	}
	for _, peer := range peers {
		declared := slices.ContainsFunc(peer.SharedPools, func(p storagexml.PoolInfo) bool { return overlapOf(own.PoolInfo, p, true) != separate })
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

func (v View) usersOnPeer(ctx context.Context, s subject, own storagexml.PoolInfo, peer hosts.Peer, counts func(User) bool) (Users, error) {
	v.Host = peer.Host
	pools, _, err := v.pools(ctx)
	if err != nil {
		return Users{}, err
	}
	// A Pool resource counts even while the host lacks its pool, since domains name files and not pools.
	others := slices.Clone(peer.SharedPools)
	for _, p := range pools {
		others = append(others, p.PoolInfo)
	}

	ownPaths, shares := s.paths, false
	s.ids, s.paths = nil, nil
	for _, other := range others {
		declared := slices.ContainsFunc(peer.SharedPools, func(p storagexml.PoolInfo) bool { return p.Name == other.Name })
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
