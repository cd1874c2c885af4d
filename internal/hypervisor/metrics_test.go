package hypervisor

import (
	"context"
	"io"
	"net"
	"testing"
	"time"

	"github.com/digitalocean/go-libvirt"
	"github.com/prometheus/client_golang/prometheus"
)

func TestACallAfterItsConfigIsGoneLeavesNoSeries(t *testing.T) {
	m := NewManager(time.Second, func(Event) {})
	target := Target{Config: "gone", Dial: func(context.Context) (net.Conn, error) { return nil, io.EOF }}
	late := &Conn{target: m.keeperOf(t.Context(), target).target, reader: &link{}, life: t.Context()}
	seriesAfterACall := func() int {
		_, _ = read(t.Context(), late, "Late", func(*libvirt.Libvirt) (int, error) { return 0, nil })
		labels := prometheus.Labels{labelConfig: target.Config, labelCall: "Late"}
		return calls.DeletePartialMatch(labels) + callDuration.DeletePartialMatch(labels)
	}
	before := seriesAfterACall()
	m.Release(target.Config)
	if after := seriesAfterACall(); before != 2 || after != 0 {
		t.Errorf("a call makes %d series, and %d once its config is gone", before, after)
	}
}
