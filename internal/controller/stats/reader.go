package stats

import (
	"context"
	"errors"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/locks"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
)

// maxFrozen is how many frozen machines a host may have before no QEMU there is asked any more.
// A question to one holds one of libvirt's 20 workers until it thaws, and dead storage freezes many at once.
const maxFrozen = 4

// round is the machines to read through one config.
type round struct {
	ref xpv2.ProviderConfigReference
	// namespaces are those of their Domains, by UUID.
	namespaces map[string]string
}

// reader reads the machines of one config. It asks for one at a time, since one frozen QEMU would hang a call for all.
type reader struct {
	*collector
	config string
	rounds chan round
	// conn is its own connection, which it makes from shared.
	conn, shared *hypervisor.Conn
}

func (r *reader) run(ctx context.Context) {
	defer r.hangUp()
	for next := range r.rounds {
		began := time.Now()
		if err := r.readAll(ctx, next); err != nil {
			log.FromContext(ctx).V(1).Info("The statistics of a host's machines cannot be read", "config", r.config, "error", err.Error())
		}
		r.drop(func(m machine, s sample) bool { return m.config == r.config && s.at.Before(began) })
	}
}

func (r *reader) readAll(ctx context.Context, next round) error {
	host, err := r.connect(ctx, next)
	if err != nil {
		return err
	}
	// Configs that lead to one host take turns, so that each knows what the others found frozen.
	unlock, err := host.Locks.Lock(ctx, locks.Object("Statistics", ""))
	if err != nil {
		return err
	}
	defer unlock()
	if r.shared != host.Conn {
		r.hangUp()
		r.shared = host.Conn
	}
	domains, err := ask(ctx, r, func(ctx context.Context) ([]hypervisor.ListedDomain, error) { return r.conn.SurveyDomains(ctx) })
	if err != nil {
		return err
	}
	frozen := r.frozenOn(host.Conn.Key())
	for _, d := range domains {
		if !d.Active || next.namespaces[d.UUID] == "" {
			continue
		}
		delete(frozen, d.UUID)
		s, err := r.read(ctx, d, len(frozen) < maxFrozen)
		if hypervisor.IsRefused(err) {
			// It has just stopped or moved.
			continue
		}
		if err != nil {
			return err
		}
		if r.keep(machine{r.config, d.UUID}, s); s.frozen {
			frozen[d.UUID] = true
		}
	}
	return nil
}

// connect tries each namespace, since the config may have been closed to some of them.
func (r *reader) connect(ctx context.Context, next round) (host hosts.Host, err error) {
	for _, namespace := range next.namespaces {
		if host, err = r.fleet.Connect(ctx, namespace, next.ref); !notready.Is(err, v1alpha1.ReasonInvalid) {
			break
		}
	}
	return host, err
}

// read samples one machine. Of a frozen one it gets what the host knows without QEMU.
func (r *reader) read(ctx context.Context, d hypervisor.ListedDomain, mayAskQEMU bool) (s sample, err error) {
	open, err := ask(ctx, r, func(ctx context.Context) (time.Duration, error) { return r.conn.Unanswered(ctx, d) })
	if err != nil {
		return s, err
	}
	last := r.sampleOf(machine{r.config, d.UUID})
	// libvirt's count begins later than the reader's, so a question that has just been given up may look younger than FrozenAfter.
	s = sample{at: time.Now(), host: r.shared.Key(), macs: last.macs, frozen: open >= hypervisor.FrozenAfter || last.frozen && open > 0}
	stats := func(ctx context.Context) (hypervisor.Stats, error) { return r.conn.DomainStats(ctx, d, mayAskQEMU) }
	s.answered = mayAskQEMU && !s.frozen
	if s.Stats, err = ask(ctx, r, stats); s.answered && errors.Is(err, context.DeadlineExceeded) {
		s.at, s.answered, s.frozen = time.Now(), false, true
		s.Stats, err = ask(ctx, r, stats)
	}
	for device := range s.Interfaces {
		if s.macs[device] == "" && s.answered {
			s.macs = r.readMACs(ctx, d)
			break
		}
	}
	return s, err
}

// readMACs gives the MACs of a machine's interfaces, by their devices on the host. After a failure the next round tries again.
func (r *reader) readMACs(ctx context.Context, d hypervisor.ListedDomain) map[string]string {
	xml, _ := ask(ctx, r, func(ctx context.Context) (string, error) { return r.conn.SurveyXML(ctx, d, true) })
	domain, _ := drift.Parse(xml)
	macs := map[string]string{}
	for _, nic := range domainxml.Devices(domain, domainxml.TagInterface) {
		macs[drift.Value(nic, "target/@dev")] = drift.Value(nic, "mac/@address")
	}
	return macs
}

// ask makes one call on the reader's connection. One on which a call hangs is given up, since libvirt serves only five of a client at a time.
func ask[T any](ctx context.Context, r *reader, call func(context.Context) (T, error)) (answer T, err error) {
	if r.conn == nil {
		if r.conn, err = r.shared.Dedicated(ctx); err != nil {
			return answer, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, hypervisor.FrozenAfter)
	defer cancel()
	if answer, err = call(ctx); err != nil && !hypervisor.IsRefused(err) {
		r.hangUp()
	}
	return answer, err
}

func (r *reader) hangUp() {
	if r.conn != nil {
		r.conn.Close()
		r.conn = nil
	}
}
