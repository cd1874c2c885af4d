package main

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
)

// distant has the provider and virsh do the same work over a slow link.
func (b *bench) distant(ctx context.Context) error {
	far := *b
	far.distance = b.RoundTrip
	creating, deleting, err := far.createAndDelete(ctx)
	if err != nil {
		return err
	}
	b.add(timed(fmt.Sprintf("%s, at %s a round trip", pairs(b.Count), b.RoundTrip), creating.took, creating.bare, "bare", creating.bare))
	b.perResource(creating.usage, 2*b.Count)
	b.add(row{work: "Deleting them", provider: seconds(deleting.took), bare: seconds(deleting.bare), ratio: ratio(deleting.took, deleting.bare)})
	return nil
}

// listenFarFrom serves a socket that leads to the host's daemon, and adds a round trip's delay on the way.
func listenFarFrom(ctx context.Context, h *host.Host, roundTrip time.Duration) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", h.Socket()+"-far")
	if err != nil {
		return nil, err
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			daemon, err := new(net.Dialer).DialContext(ctx, "unix", h.Socket())
			if err != nil {
				_ = client.Close()
				continue
			}
			go relay(daemon, client, roundTrip/2)
			go relay(client, daemon, roundTrip/2)
		}
	}()
	return listener, nil
}

// relay delivers each piece some time after it was sent. Many can be on their way at once, as on a long cable.
func relay(to, from net.Conn, delay time.Duration) {
	type piece struct {
		data []byte
		due  time.Time
	}
	onTheWay := make(chan piece, 1024)
	go func() {
		defer close(onTheWay)
		buffer := make([]byte, 64<<10)
		for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
			onTheWay <- piece{data: append([]byte(nil), buffer[:n]...), due: time.Now().Add(delay)}
		}
	}()
	defer to.Close()
	for p := range onTheWay {
		time.Sleep(time.Until(p.due))
		// If this end is closed, the other direction's relay ends the connection.
		_, _ = to.Write(p.data)
	}
}
