package inventory

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
)

const (
	// patience is how long a survey waits for one domain. Since libvirt 11.0, reading its XML waits up to 30 s for its job.
	patience = 3 * time.Second
	// probeTimeout is longer than that wait, so that a probe holds only one of libvirt's workers at a time.
	probeTimeout = 40 * time.Second
	probePause   = time.Second
)

var errStuck = errors.New("the domain does not answer")

// stuckDomains are those whose XML did not come in time. Surveys leave them out until a probe in the background has read them.
type stuckDomains struct {
	mu      sync.Mutex
	byUUID  map[string]hypervisor.ListedDomain
	probing bool
}

// try reads a domain, unless it is stuck or turns out to be.
func (s *stuckDomains) try(ctx context.Context, conn *hypervisor.Conn, entry hypervisor.ListedDomain, read func(context.Context) error) error {
	s.mu.Lock()
	was, stuck := s.byUUID[entry.UUID]
	others := len(s.byUUID) > 0
	s.mu.Unlock()
	if stuck && was.Active == entry.Active {
		return errStuck
	}
	// Guests get stuck together, as on one dead mount, and five waiting reads would block the connection.
	if others && entry.Active {
		busy, err := conn.IsBusy(ctx, entry)
		if err != nil {
			return err
		}
		if busy {
			return s.add(entry)
		}
	}
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := read(limited)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return s.add(entry)
	}
	return err
}

func (s *stuckDomains) add(entry hypervisor.ListedDomain) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byUUID == nil {
		s.byUUID = map[string]hypervisor.ListedDomain{}
	}
	s.byUUID[entry.UUID] = entry
	return errStuck
}

// probe asks for the stuck domains in the background, one at a time, until none is left.
func (s *stuckDomains) probe(conn *hypervisor.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.probing || len(s.byUUID) == 0 {
		return
	}
	s.probing = true
	go func(entries map[string]hypervisor.ListedDomain) {
		for id, entry := range entries {
			if answers(conn, entry) {
				s.mu.Lock()
				delete(s.byUUID, id)
				s.mu.Unlock()
			}
		}
		select {
		case <-conn.Context().Done():
		case <-time.After(probePause):
			s.mu.Lock()
			s.probing = false
			s.mu.Unlock()
			s.probe(conn)
		}
	}(maps.Clone(s.byUUID))
}

// answers reads a domain over a connection of its own. One that is gone has answered too.
func answers(conn *hypervisor.Conn, entry hypervisor.ListedDomain) bool {
	ctx, cancel := context.WithTimeout(conn.Context(), probeTimeout)
	defer cancel()
	dedicated, err := conn.Dedicated(ctx)
	if err == nil {
		_, err = dedicated.SurveyXML(ctx, entry, entry.Active)
	}
	return hypervisor.IgnoreNotFound(err) == nil
}
