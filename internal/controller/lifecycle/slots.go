package lifecycle

import (
	"slices"
	"strings"
	"sync"
)

// hostsPerNamespace is how many configs' worth of slots the ProviderConfigs of one namespace have between them.
// A tenant can make any number of configs, and they must not add up to all the workers.
const hostsPerNamespace = 4

// slots limits the reconciles that run on each config. One that finds no slot gives its worker back and is woken later,
// so a stalled host holds only a few workers however many resources it has.
type slots struct {
	limit int

	mu      sync.Mutex
	configs map[string]*line
}

type line struct {
	config string
	// namespace is empty for a ClusterProviderConfig.
	namespace string
	running   int
	waiting   [polled + 1][]*tracked
}

// urgency is a resource's reason to wait in line. The lowest goes first.
type urgency int

const (
	// unsettled resources were edited, or are not Ready.
	unsettled urgency = iota
	// woken ones have news, which after a reconnect all have.
	woken
	polled
)

// join never moves a resource back.
func (l *line) join(t *tracked, u urgency) {
	for _, ahead := range l.waiting[:u+1] {
		if slices.Contains(ahead, t) {
			return
		}
	}
	l.drop(t)
	l.waiting[u] = append(l.waiting[u], t)
}

func (l *line) drop(t *tracked) {
	for u, queue := range l.waiting {
		l.waiting[u] = slices.DeleteFunc(queue, func(other *tracked) bool { return other == t })
	}
}

func (l *line) hasWaiting() bool {
	return slices.ContainsFunc(l.waiting[:], func(queue []*tracked) bool { return len(queue) > 0 })
}

// pop takes the most urgent resource out of the line, if there is one.
func (l *line) pop() *tracked {
	for u, queue := range l.waiting {
		if len(queue) > 0 {
			l.waiting[u] = queue[1:]
			return queue[0]
		}
	}
	return nil
}

// take says whether the resource has a slot now, and whether that is one it had queued for.
func (s *slots) take(config string, t *tracked, u urgency) (taken, queued bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.configs == nil {
		s.configs = map[string]*line{}
	}
	if handed := t.slot; handed != nil {
		t.slot = nil
		if handed.config == config {
			return true, true
		}
		s.handOn(handed)
	}
	l := s.configs[config]
	if l == nil {
		l = &line{config: config}
		if namespace, _, namespaced := strings.Cut(config, "/"); namespaced {
			l.namespace = namespace
		}
		s.configs[config] = l
	}
	if l.running < s.limit && s.runningIn(l.namespace) < hostsPerNamespace*s.limit {
		l.running++
		return true, false
	}
	l.join(t, u)
	return false, false
}

// give hands a slot to the next in line, so that no newcomer can take it first.
func (s *slots) give(config string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handOn(s.configs[config])
}

// runningIn counts the slots that a namespace's ProviderConfigs hold.
func (s *slots) runningIn(namespace string) (running int) {
	for _, l := range s.configs {
		if namespace != "" && l.namespace == namespace {
			running += l.running
		}
	}
	return running
}

// handOn passes a slot along its line. Among the configs of a namespace it goes to the one that holds fewest.
func (s *slots) handOn(from *line) {
	from.running--
	var to *line
	for _, l := range s.configs {
		shares := l == from || l.namespace != "" && l.namespace == from.namespace
		if shares && l.hasWaiting() && l.running < s.limit && (to == nil || l.running < to.running) {
			to = l
		}
	}
	if to != nil {
		to.running++
		next := to.pop()
		next.slot = to
		next.enqueue()
	}
	s.dropIfIdle(from)
}

func (s *slots) dropIfIdle(l *line) {
	if l.running == 0 && !l.hasWaiting() {
		delete(s.configs, l.config)
	}
}

// leave takes a resource out of every line, and passes on a slot that it was handed and will not use.
func (s *slots) leave(t *tracked) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.configs {
		l.drop(t)
		s.dropIfIdle(l)
	}
	if handed := t.slot; handed != nil {
		t.slot = nil
		s.handOn(handed)
	}
}
