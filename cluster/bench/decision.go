package main

import (
	"context"
	"fmt"
	"time"

	"github.com/providerlibvirt/provider-libvirt/internal/schedule"
)

// decision times the scheduler alone. Nearly every host passes every check, since a host that fails one is spared the rest.
func (b *bench) decision(context.Context) error {
	const hostCount, machinesEach, tenants, decisions, gib = 1000, 100, 50, 101, 1 << 30
	tenant := func(i int) string { return fmt.Sprintf("team-%02d", i%tenants) }
	hosts := make([]schedule.Host, hostCount)
	for i := range hosts {
		h := schedule.Host{
			Name: fmt.Sprintf("kvm%04d", i), Labels: map[string]string{"disk": "ssd"}, Room: schedule.Size{VCPUs: 512, Memory: 1024 * gib},
			Pools:   map[string]schedule.Pool{"vms": {Room: 8192 * gib, Committed: 2000 * gib}, "data": {Room: 8192 * gib}},
			Storage: map[string]int64{},
		}
		for j := range machinesEach {
			m := schedule.Machine{
				Tenant: tenant(j), SpreadGroup: fmt.Sprintf("set-%03d-%03d", i/3, j), Size: schedule.Size{VCPUs: 2, Memory: int64(1+(i*j)%8) * gib},
			}
			h.Machines, h.Storage[m.Tenant] = append(h.Machines, m), h.Storage[m.Tenant]+20*gib
		}
		hosts[i] = h
	}
	took, err := median(decisions, func(i int) (time.Duration, error) {
		request := schedule.Request{
			Tenant: tenant(i), Machines: 1, Size: schedule.Size{VCPUs: 4, Memory: 8 * gib},
			Quota: schedule.Usage{Machines: 5000, Size: schedule.Size{VCPUs: 10000, Memory: 1 << 45}, Storage: 1 << 47},
			Disks: map[string]int64{"vms": 20 * gib, "data": 100 * gib}, SpreadGroup: fmt.Sprintf("set-%03d-%03[1]d", i), Selector: map[string]string{"disk": "ssd"},
		}
		return stopwatch(func() error {
			if _, refusal := schedule.Place(hosts, request); refusal != nil {
				return fmt.Errorf("refused: %s", refusal)
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	b.add(row{
		work:     fmt.Sprintf("One decision among %d hosts and %d machines, median", hostCount, hostCount*machinesEach),
		provider: fmt.Sprintf("%.2f ms", 1000*took.Seconds()), target: "10 ms", verdict: met(took < 10*time.Millisecond),
	})
	return nil
}
