package guests

import (
	"context"

	"github.com/providerlibvirt/provider-libvirt/internal/address"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
)

// askAgent asks for the guest's addresses once its lane has room. The query has a connection to itself, so one that hangs blocks nothing else.
func (g *Guest) askAgent(life context.Context, lane chan struct{}, routine bool) (sightings []address.Sighting, err error) {
	select {
	case lane <- struct{}{}:
		defer func() { <-lane }()
	case <-life.Done():
		return nil, life.Err()
	}
	err = g.host.conns.lend(routine, func(conn *hypervisor.Conn) (err error) {
		ctx, cancel := context.WithTimeout(life, 3*hypervisor.AgentTimeout)
		defer cancel()
		if !g.agentSilent.Load() {
			err = conn.PingAgent(ctx, g.name, g.uuid)
		}
		if err == nil {
			sightings, err = conn.AgentAddresses(ctx, g.name, g.uuid)
		}
		g.agentSilent.Store(hypervisor.IsAgentSilent(err))
		if err != nil && !hypervisor.IsRefused(err) {
			conn.Close()
		}
		return err
	})
	return sightings, err
}
