package hypervisor

import (
	"context"
	"errors"
	"sync"
	"time"
)

const (
	heartbeatInterval = 5 * time.Second
	firstRetry        = 100 * time.Millisecond
	longestRetry      = 3 * time.Second
	// refusedRetry spares a host that turned the login down; many ban an address that keeps trying.
	refusedRetry = 30 * time.Second
)

// PermanentError is a dialing error that trying again soon will not cure, such as a refused login.
type PermanentError interface {
	error
	Permanent() bool
}

// Manager keeps one connection per config, and makes it again whenever it is lost.
type Manager struct {
	timeout time.Duration
	notify  func(Event)
	gates   poolGates

	mu      sync.Mutex
	keepers map[string]*keeper
}

// NewManager makes a manager whose calls time out as given. The notify function gets every event, and must not block.
func NewManager(timeout time.Duration, notify func(Event)) *Manager {
	return &Manager{timeout: timeout, notify: notify, keepers: map[string]*keeper{}}
}

// Get gives the config's shared connection, which the caller must not close. It waits for a first attempt to connect.
// While the host is known to be down it fails at once, and an Event of KindConnection tells when that changes.
func (m *Manager) Get(ctx context.Context, target Target) (*Conn, error) {
	k := m.keeperOf(ctx, target)
	for {
		conn, changed, err := k.state()
		if conn != nil || err != nil {
			return conn, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, &UnreachableError{Address: target.Address, Err: ctx.Err()}
		}
	}
}

func (m *Manager) keeperOf(ctx context.Context, target Target) *keeper {
	m.mu.Lock()
	defer m.mu.Unlock()
	k := m.keepers[target.Config]
	if k != nil && k.target.Key == target.Key {
		return k
	}
	target.meter = &meter{config: target.Config}
	if k != nil {
		k.stop(errClosed)
		target.meter = k.target.meter
	}
	life, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	k = &keeper{target: target, stop: stop, changed: make(chan struct{})}
	m.keepers[target.Config] = k
	go m.keep(life, k)
	return k
}

// Release closes the connection of a config that is gone or no longer valid.
func (m *Manager) Release(config string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.release(config)
}

// Close releases every connection.
func (m *Manager) Close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for config := range m.keepers {
		m.release(config)
	}
}

func (m *Manager) release(config string) {
	if k := m.keepers[config]; k != nil {
		k.stop(errClosed)
		delete(m.keepers, config)
		k.target.meter.end()
	}
}

// BeginChange marks an object as being changed by the provider, on every connection to its host, until end is called.
// The event for a change can arrive after the call has returned, and no cache may be trusted in between.
func (m *Manager) BeginChange(host, kind, name string) (end func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var ends []func()
	for _, k := range m.keepers {
		if conn, _, _ := k.state(); conn != nil && conn.Key() == host {
			ends = append(ends, conn.revisions.beginChange(kind, name))
		}
	}
	return func() {
		for _, end := range ends {
			end()
		}
	}
}

func (m *Manager) keep(life context.Context, k *keeper) {
	defer k.set(nil, &UnreachableError{Address: k.target.Address, Err: errClosed})
	for retry := firstRetry; ; retry = min(2*retry, longestRetry) {
		conn, err := open(life, life, k.target, m.timeout, &m.gates, m.notify)
		if life.Err() != nil {
			return
		}
		if err != nil && !IsUnreachable(err) {
			err = &UnreachableError{Address: k.target.Address, Err: err}
		}
		if k.set(conn, err) {
			k.target.meter.setConnected(err == nil)
			m.notify(Event{Config: k.target.Config, Kind: KindConnection})
		}
		pause := retry
		if refusal, ok := errors.AsType[PermanentError](err); ok && refusal.Permanent() {
			pause = refusedRetry
		}
		if err == nil && m.hold(k, conn) > longestRetry {
			retry, pause = firstRetry, 0
		}
		select {
		case <-life.Done():
			return
		case <-time.After(pause):
		}
	}
}

// hold asks the host for a sign of life until the connection ends, and says how long it lasted.
func (m *Manager) hold(k *keeper, conn *Conn) time.Duration {
	start := time.Now()
	interval := min(heartbeatInterval, m.timeout)
	for _, d := range drivers {
		go conn.watchDriver(d, interval)
	}
	for conn.life.Err() == nil {
		select {
		case <-conn.life.Done():
		case <-time.After(interval):
			conn.ping()
		}
	}
	if cause := context.Cause(conn.life); errors.Is(cause, errSilent) {
		// A silent host would keep everyone waiting for the next attempt too.
		k.set(nil, conn.unreachable(cause))
		k.target.meter.setConnected(false)
		m.notify(Event{Config: k.target.Config, Kind: KindConnection})
	}
	return time.Since(start)
}

// keeper is the state of one config's connection.
type keeper struct {
	target Target
	stop   context.CancelCauseFunc

	mu      sync.Mutex
	conn    *Conn
	err     error
	changed chan struct{}
}

// state gives neither a connection nor an error while an attempt is awaited.
func (k *keeper) state() (*Conn, <-chan struct{}, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.conn != nil && k.conn.life.Err() != nil {
		return nil, k.changed, nil
	}
	return k.conn, k.changed, k.err
}

// set says whether the state is news.
func (k *keeper) set(conn *Conn, err error) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	same := err != nil && k.err != nil && err.Error() == k.err.Error()
	k.conn, k.err = conn, err
	close(k.changed)
	k.changed = make(chan struct{})
	return !same
}
