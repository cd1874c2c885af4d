package hosts

import (
	"cmp"
	"context"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/internal/storage"
)

// peerPatience is how long a question to all hosts waits for those that are still connecting.
const peerPatience = 5 * time.Second

// Peer is another host.
type Peer struct {
	// Configs are the configs that lead to it, each as "name" or "namespace/name".
	Configs []string
	// Host is usable only if Err is nil.
	Host Host
	Err  error
}

// Peers gives the other hosts that a resource of the namespace may share storage or a machine with.
// The ProviderConfigs of other namespaces are left out, so that one tenant cannot hold up another.
func (h Host) Peers(ctx context.Context, namespace string) ([]Peer, error) {
	configs, err := listConfigs(ctx, h.fleet.Kube, namespace, client.UnsafeDisableDeepCopy)
	if err != nil {
		return nil, err
	}
	configs = slices.DeleteFunc(configs, func(c Config) bool { return h.Namespaced && !c.allows(namespace) })
	slices.SortFunc(configs, func(a, b Config) int { return cmp.Compare(a.Name(), b.Name()) })

	connecting, cancel := context.WithTimeout(ctx, peerPatience)
	defer cancel()
	var peers []Peer
	for _, c := range configs {
		host, err := h.fleet.connect(connecting, c)
		// Several configs can lead to one host, which is asked once.
		same := slices.IndexFunc(peers, func(p Peer) bool { return err == nil && p.Err == nil && p.Host.Conn.Key() == host.Conn.Key() })
		switch {
		case err == nil && host.Conn.Key() == h.Conn.Key():
		case same >= 0:
			peers[same].Configs = append(peers[same].Configs, c.Name())
		default:
			peers = append(peers, Peer{Configs: []string{c.Name()}, Host: host, Err: err})
		}
	}
	return peers, nil
}

// storagePeers is Peers with each one's shared Pools.
func (h Host) storagePeers(ctx context.Context, namespace string) ([]storage.Peer, error) {
	peers, err := h.Peers(ctx, namespace)
	if err != nil {
		return nil, err
	}
	pools, err := storage.Pools(ctx, h.fleet.Kube)
	found := make([]storage.Peer, len(peers))
	for i, peer := range peers {
		found[i] = storage.Peer{Config: peer.Configs[0], Host: peer.Host.Storage, Err: peer.Err}
		for j := range pools {
			if pool := &pools[j]; pool.IsShared() && slices.ContainsFunc(peer.Configs, func(config string) bool { return Uses(pool, config) }) {
				found[i].Pools = append(found[i].Pools, pool)
			}
		}
	}
	return found, err
}
