//go:build e2e

package faults

import (
	"slices"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// among picks frames by their procedures, which are given as pairs of the first and the last of a run.
func among(runs ...uint32) func(frame) bool {
	return func(f frame) bool {
		for run := range slices.Chunk(runs, 2) {
			if run[0] <= f.Procedure && f.Procedure <= run[1] {
				return true
			}
		}
		return false
	}
}

// The calls and events of libvirt's drivers, from remote_protocol.x.
var (
	ofNetworkDriver = among(36, 50, 152, 153, 283, 283, 291, 291, 313, 315, 341, 341)
	ofStorageDriver = among(71, 100, 125, 125, 154, 155, 208, 209, 260, 260, 281, 282, 368, 370)
	ofSecretDriver  = among(139, 147, 287, 287)
	ofQEMUDriver    = func(f frame) bool { return !ofNetworkDriver(f) && !ofStorageDriver(f) && !ofSecretDriver(f) }
)

func TestTheProviderCarriesOnAfterOneOfLibvirtsDaemonsRestarts(t *testing.T) {
	t.Parallel()
	e, p := behindProxy(t, harness.HostOptions{})
	s := newStack(e)
	e.Create(objects(s.all())...)
	idle := e.Network("idle")
	e.Create(idle)
	e.Eventually(allReady(e, append(s.all(), idle)...))

	// Polls are an hour apart and the event is lost, so only a new connection shows what was stopped.
	for _, c := range []struct {
		driver     func(frame) bool
		stop, list []string
	}{
		{ofNetworkDriver, []string{"net-destroy", idle.Name}, []string{"net-list"}},
		{ofStorageDriver, []string{"pool-destroy", s.pool.Name}, []string{"pool-list"}},
		{ofQEMUDriver, []string{"destroy", s.domain.Name}, []string{"list"}},
	} {
		p.restartDriver(c.driver)
		// The second time shows that the new connection gets events.
		for range 2 {
			e.Virsh(c.stop...)
			e.Eventually(func() error { return harness.Contains(e.Virsh(c.list...), c.stop[1]) })
			e.Eventually(allReady(e, append(s.all(), idle)...))
		}
	}

	p.restartDriver(ofSecretDriver)
	recorded := blankVolumes(e, "recorded", 1)
	e.Create(objects(recorded)...)
	e.Eventually(allReady(e, recorded...))
}
