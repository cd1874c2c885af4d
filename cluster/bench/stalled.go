package main

import (
	"context"
	"errors"
	"time"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
)

// stalled takes turns with and without the stall, because runs minutes apart can differ by more than the target allows.
func (b *bench) stalled(ctx context.Context) error {
	return b.onSite(ctx, host.Options{}, func(sick *site) (err error) {
		if _, _, err := sick.createPairs(ctx, max(1, b.Count/5)); err != nil {
			return err
		}
		with, without := make([]measured, b.Runs), make([]measured, b.Runs)
		for i := range b.Runs {
			if without[i].took, err = b.timePairs(ctx); err != nil {
				return err
			}
			if with[i].took, err = b.timePairsBeside(ctx, sick); err != nil {
				return err
			}
		}
		took, baseline := middle(with, measured.duration).took, middle(without, measured.duration).took
		b.add(timed(pairs(b.Count)+", while another host is stalled", took, 0, "within 10% of the time without", baseline*11/10))
		b.addRange(with)
		b.add(row{work: "  without the stall", provider: seconds(baseline), ratio: ratio(took, baseline)})
		b.addRange(without)
		return nil
	})
}

// timePairsBeside is timePairs while the sick site's libvirtd is frozen.
func (b *bench) timePairsBeside(ctx context.Context, sick *site) (took time.Duration, err error) {
	err = b.onSite(ctx, host.Options{}, func(healthy *site) (err error) {
		if err := sick.host.Run(ctx, "lab", "pause", host.DaemonService); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, sick.host.Run(ctx, "lab", "resume", host.DaemonService)) }()
		// Every resource of the stalled host now has a reconcile that hangs, or waits for its turn.
		request := "crossplane.io/reconcile-requested-at=" + healthy.host.Name
		if err := sick.kubectl(ctx, "", "annotate", "domains,volumes", "--all", "--overwrite", request); err != nil {
			return err
		}
		took, _, err = healthy.createPairs(ctx, b.Count)
		return err
	})
	return took, err
}
