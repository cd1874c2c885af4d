package ledger

import (
	"context"
	"sync"
	"time"

	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/inventory"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/schedule"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
)

// Patience is how long a decision waits for one host. A slower host counts as down, so that it holds up only what is on it.
const Patience = 5 * time.Second

// Survey is a reading of a group's hosts. It is for one reconcile.
type Survey struct {
	Group hosts.Group
	// Hosts are in the order of the group's members.
	Hosts []*Reading

	ledger *Ledger
}

// Reading is what one host has.
type Reading struct {
	hosts.Member
	// Host and Domains are usable only if Err is nil.
	Host    hosts.Host
	Domains []*inventory.Domain
	Err     error

	pools map[string]storage.Commitment
}

// Survey reads all hosts of a group at once, mostly from their caches.
func (l *Ledger) Survey(ctx context.Context, group hosts.Group) (*Survey, error) {
	unlock, err := l.lock(ctx)
	if err != nil {
		return nil, err
	}
	unlock()

	brief, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	s := &Survey{Group: group, ledger: l}
	var reading sync.WaitGroup
	for _, member := range group.Members {
		r := &Reading{Member: member, pools: map[string]storage.Commitment{}}
		s.Hosts = append(s.Hosts, r)
		reading.Go(func() {
			if r.Host, r.Err = l.fleet.ConnectMember(brief, member); r.Err == nil {
				r.Domains, r.Err = r.Host.Inventory.Domains(brief, fresh.Routine, time.Now())
			}
			if r.Err == nil {
				r.Err = r.volumes().ReadRecords(brief)
			}
		})
	}
	reading.Wait()
	return s, ctx.Err()
}

func (r *Reading) volumes() storage.View {
	return r.Host.Volumes(owner.Owner{ID: r.Host.OwnerID})
}

// Host finds a host's reading, or gives nil.
func (s *Survey) Host(name string) *Reading {
	for _, r := range s.Hosts {
		if r.Name == name {
			return r
		}
	}
	return nil
}

// ReadPool adds a pool of a host to the survey. It fails with a state to wait in if the pool is missing or inactive.
func (s *Survey) ReadPool(ctx context.Context, r *Reading, pool string) error {
	if _, read := r.pools[pool]; read || r.Err != nil {
		return r.Err
	}
	brief, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	commitment, err := r.volumes().Commitment(brief, pool)
	if err == nil {
		r.pools[pool] = commitment
	}
	return err
}

// Account gives what each host has and has been promised, in the order of Hosts.
func (s *Survey) Account() []schedule.Host {
	s.ledger.mu.Lock()
	defer s.ledger.mu.Unlock()
	return account(s.Group.HostGroup, s.Hosts, s.ledger.entries, s.ledger.arrivals, nil)
}
