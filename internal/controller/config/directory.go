package config

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
)

// peerPatience is how long a question to all hosts waits for those that are still connecting.
const peerPatience = 5 * time.Second

// pools gives every Pool. The result is shared; do not change it.
func (h *Hosts) pools(ctx context.Context) ([]v1alpha1.Pool, error) {
	var list v1alpha1.PoolList
	if err := h.kube.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil && !apimeta.IsNoMatchError(err) {
		return nil, fmt.Errorf("list Pools: %w", err)
	}
	return list.Items, nil
}

// Declared implements hosts.Directory. Of several resources for one pool, one that says shared counts.
func (h *Hosts) Declared(ctx context.Context, host hosts.Host, name string) (declared, shared bool, err error) {
	pools, err := h.pools(ctx)
	facts := host.Conn.Facts()
	for i := range pools {
		id := pools[i].Status.Identity
		if id != nil && id.Name == name && id.Daemon == facts.Daemon && (id.HostUUID == facts.UUID || id.Address == host.Conn.Address()) {
			declared, shared = true, shared || pools[i].IsShared()
		}
	}
	return declared, shared, err
}

// Peers implements hosts.Directory.
func (h *Hosts) Peers(ctx context.Context, host hosts.Host, namespace string) ([]hosts.Peer, error) {
	configs, err := h.configsFor(ctx, namespace, !host.Namespaced)
	if err != nil {
		return nil, err
	}
	pools, err := h.pools(ctx)
	if err != nil {
		return nil, err
	}
	shared := map[string][]storagexml.PoolInfo{}
	for i := range pools {
		if pool := &pools[i]; pool.IsShared() {
			name := lifecycle.ConfigName(pool.Namespace, *cmp.Or(pool.GetProviderConfigReference(), &xpv2.ProviderConfigReference{}))
			shared[name] = append(shared[name], declaredFacts(pool))
		}
	}

	connecting, cancel := context.WithTimeout(ctx, peerPatience)
	defer cancel()
	// Several configs can lead to one host, which is asked once.
	peers := map[string]hosts.Peer{}
	for _, c := range configs {
		peer := hosts.Peer{Config: nameOf(c.key())}
		key := "config " + peer.Config
		if peer.Host, peer.Err = h.connect(connecting, c); peer.Err == nil {
			key = peer.Host.Conn.Key()
		}
		if earlier, found := peers[key]; found {
			peer = earlier
		}
		peer.SharedPools = append(peer.SharedPools, shared[nameOf(c.key())]...)
		peers[key] = peer
	}
	delete(peers, host.Conn.Key())
	return slices.SortedFunc(maps.Values(peers), func(a, b hosts.Peer) int { return cmp.Compare(a.Config, b.Config) }), nil
}

// configsFor gives a namespace's own configs, and the ClusterProviderConfigs that are open to it or else all of them.
func (h *Hosts) configsFor(ctx context.Context, namespace string, allClusterConfigs bool) ([]config, error) {
	all, err := listConfigs(ctx, h.kube, namespace, client.UnsafeDisableDeepCopy)
	all = slices.DeleteFunc(all, func(c config) bool { return !allClusterConfigs && !c.allows(namespace) })
	slices.SortFunc(all, func(a, b config) int { return cmp.Compare(nameOf(a.key()), nameOf(b.key())) })
	return all, err
}

// declaredFacts describes a pool from its resource alone, for a host that may be down.
func declaredFacts(pool *v1alpha1.Pool) storagexml.PoolInfo {
	spec, seen := pool.Spec.ForProvider, pool.Status.AtProvider
	facts := storagexml.PoolInfo{Name: pool.Name, Type: cmp.Or(string(spec.Type), seen.Type, string(v1alpha1.PoolDir))}
	if id := pool.Status.Identity; id != nil {
		facts.Name = id.Name
	}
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
