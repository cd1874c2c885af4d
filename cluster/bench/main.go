// Command bench measures the provider beside bare libvirt doing the same work. It runs in the lab: see make bench.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/controlplane"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/product"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

type settings struct {
	Rows []string `default:"create,scale,seeded,claims,instances,distant,stalled,decision,group,lease,agent,claim,guests,reaction,import,convert,move,snapshot,fleet" enum:"create,scale,seeded,claims,instances,distant,stalled,decision,group,lease,agent,claim,guests,reaction,import,convert,move,snapshot,fleet" help:"What to measure. create, seeded, claims and instances include deleting, and scale includes idling. fleet is a restart, idling and an outage."`

	Count      int           `default:"100"        help:"Machines in one apply, and on each host of the fleet."`
	Scale      int           `default:"1000"       help:"Machines in the large apply of scale and seeded."`
	Hosts      int           `default:"100"        help:"Hosts of the fleet."`
	RoundTrip  time.Duration `default:"40ms"       help:"Round trip to the distant host."`
	Idle       time.Duration `default:"2m"         help:"How long the idle provider is watched, and how long an outage lasts."`
	Samples    int           `default:"7"          help:"Samples for the median of a reaction time."`
	Runs       int           `default:"5"          help:"Runs for the medians of create, claims, stalled, group, import, convert and move."`
	ImportMiB  []int64       `default:"1024,10240" help:"Sizes of the imported images." name:"import-mib"`
	ConvertMiB int64         `default:"1024" help:"Size of the disk in the vmdk and the OVA." name:"convert-mib"`
	ZeroKiB    int64         `default:"1024"       help:"Length of the runs of data and of zeros that alternate in an image." name:"zero-kib"`

	ProviderFlags []string `help:"A further flag for the provider, such as --pprof-bind-address=127.0.0.1:6060." name:"provider-flag" sep:"none"`
	Verbose       bool     `help:"Count libvirt calls by name, and API writes by kind."`
}

// bench is one run.
type bench struct {
	settings
	*table

	cluster controlplane.Cluster
	kube    client.WithWatch
	// distance is the round trip to the hosts of new sites.
	distance time.Duration
	// baseline is how long Count pairs took to become Ready, once that has been measured.
	baseline time.Duration
}

func main() {
	b := bench{table: &table{}, cluster: controlplane.Main()}
	kong.Parse(&b.settings)
	if err := b.run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// Validate is called by the command-line parser.
func (s *settings) Validate() error {
	for _, size := range append([]int64{int64(s.Count), int64(s.Scale), int64(s.Hosts), int64(s.RoundTrip), int64(s.Idle), int64(s.Samples), int64(s.Runs), s.ZeroKiB, s.ConvertMiB}, s.ImportMiB...) {
		if size <= 0 {
			return errors.New("counts, sizes and times must be above zero")
		}
	}
	return nil
}

func (b *bench) run() (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if b.kube, err = harness.Connect(b.cluster); err != nil {
		return err
	}
	defer func() {
		b.print(os.Stdout)
		lab, ctx := product.Provider(), context.WithoutCancel(ctx)
		err = errors.Join(err, lab.Stop(ctx), lab.Start(ctx))
	}()
	rows := map[string]func(context.Context) error{
		"create": b.create, "scale": b.scale, "stalled": b.stalled, "decision": b.decision, "group": b.group,
		"lease": b.lease, "agent": b.agent, "claim": b.claim, "reaction": b.reaction, "import": b.imports, "convert": b.conversions, "move": b.move,
		"snapshot": b.snapshots, "seeded": b.seeded, "claims": b.claims, "instances": b.instances, "distant": b.distant, "guests": b.guests, "fleet": b.fleet,
	}
	for _, name := range b.Rows {
		fmt.Fprintln(os.Stderr, "Measuring", name)
		if err := b.restartProvider(ctx); err != nil {
			return err
		}
		if err := rows[name](ctx); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// restartProvider gives each measurement a fresh heap, and the poll interval that users have by default.
func (b *bench) restartProvider(ctx context.Context, flags ...string) error {
	provider := product.Provider()
	provider.Argv = slices.Concat(provider.Argv, []string{"--poll=1m"}, b.ProviderFlags, flags)
	if err := provider.Stop(ctx); err != nil {
		return err
	}
	return provider.Start(ctx)
}
