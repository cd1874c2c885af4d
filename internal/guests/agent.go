package guests

import (
	"context"

	"github.com/providerlibvirt/provider-libvirt/internal/address"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
)

// askAgent asks for the guest's addresses once its lane has room. The query has a connection to itself, so one that hangs blocks nothing else.
func (g *Guest) askAgent(life context.Context, lane chan struct{}) (sightings []address.Sighting, err error) {
	select {
	case lane <- struct{}{}:
		defer func() { <-lane }()
	case <-life.Done():
		return nil, life.Err()
	}
	conn, err := g.host.borrowConn()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(life, 3*hypervisor.AgentTimeout)
	defer cancel()
	if !g.agentSilent.Load() {
		err = conn.PingAgent(ctx, g.name, g.uuid)
	}
	if err == nil {
		sightings, err = conn.AgentAddresses(ctx, g.name, g.uuid)
	}
	g.agentSilent.Store(hypervisor.IsAgentSilent(err))
	if err == nil || hypervisor.IsRefused(err) {
		g.host.idle <- conn
	} else {
		conn.Close()
	}
	return sightings, err
}

// borrowConn gives a connection with no call in flight. They are kept, since each new one costs the host a login.
func (h *Host) borrowConn() (*hypervisor.Conn, error) {
	for {
		select {
		case conn := <-h.idle:
			if conn.Context().Err() == nil {
				return conn, nil
			}
		default:
			return h.conn.Dedicated(h.conn.Context())
		}
	}
}
