package storage

import (
	"context"
	"time"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
)

// A measurement that takes longer than slowMeasurement is followed by a pause of measurementPause times as long, since it holds the pool's lock.
const (
	slowMeasurement  = time.Second
	measurementPause = 100
)

// Measure refreshes an active pool whose use changes as guests write, which libvirt does not notice by itself. It says whether it did.
// It leaves out the other pools also because a refresh that fails stops the pool, and so deactivates their devices.
func (h *Host) Measure(ctx context.Context, pool *hypervisor.Pool) (done bool, err error) {
	state, started := h.catalog.pools.stateOf(pool.Name), time.Now()
	if next := state.nextMeasurement.Load(); !pool.Active || !isThin(pool.Definition.Type) || (next != nil && started.Before(*next)) {
		return false, nil
	}
	if _, err := h.Conn.MeasurePool(ctx, pool); err != nil {
		return false, err
	}
	if took := time.Since(started); took > slowMeasurement {
		state.nextMeasurement.Store(new(time.Now().Add(measurementPause * took)))
	}
	return true, nil
}

func isThin(poolType string) bool {
	kind := storagexml.BackendOf(poolType).Kind
	return kind == storagexml.File || kind == storagexml.Network || poolType == string(v1alpha1.PoolZFS)
}
