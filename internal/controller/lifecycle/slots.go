package lifecycle

import (
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// hostsPerNamespace limits the slots of all ProviderConfigs in one namespace, as a multiple of one config's limit.
// A tenant can make any number of configs, and they must not take all the workers.
const hostsPerNamespace = 4

// slots limits the reconciles that run on each config. One that finds no slot gives its worker back and is woken later,
// so a stalled host holds only a few workers however many resources it has.
type slots struct {
	limit int

	mu      sync.Mutex
	configs map[string]*slotQueue
	// running counts the slots of all configs.
	running int
}

// slotQueue has one config's running reconciles, and the resources that wait for a slot.
type slotQueue struct {
	config string
	// namespace is empty for a ClusterProviderConfig.
	namespace string
	running   int
	waiting   []*tracked
}

// priority orders the resources that wait for a slot. The lowest goes first.
type priority int

const (
	// unsettled resources were edited, or are not Ready for a reason of their own.
	unsettled priority = iota
	// woken resources had an event. After a reconnect, all have had one.
	woken
	polled
)

func priorityOf(r Resource, hasEvent bool) priority {
	ready := r.GetCondition(xpv2.TypeReady)
	unready := ready.Status != corev1.ConditionTrue && ready.Reason != v1alpha1.ReasonHostUnreachable
	switch {
	case r.GetManagedStatus().ObservedGeneration != r.GetGeneration() || unready || meta.WasDeleted(r):
		return unsettled
	case hasEvent:
		return woken
	default:
		return polled
	}
}

// join adds a resource to the queue, or moves it forward. The queue is sorted by priority, and then by arrival.
func (q *slotQueue) join(t *tracked, p priority) {
	if slices.Contains(q.waiting, t) && t.priority <= p {
		return
	}
	q.drop(t)
	t.priority = p
	q.waiting = slices.Insert(q.waiting, sort.Search(len(q.waiting), func(i int) bool { return q.waiting[i].priority > p }), t)
}

func (q *slotQueue) drop(t *tracked) {
	q.waiting = slices.DeleteFunc(q.waiting, func(other *tracked) bool { return other == t })
}

// acquire takes a slot, or else queues the resource. It also says whether the slot is one that the resource had queued for.
func (s *slots) acquire(config string, t *tracked, p priority) (acquired, queued bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if handed := t.slot; handed != nil {
		t.slot = nil
		if handed.config == config {
			return true, true
		}
		s.handOn(handed)
	}
	q := s.configs[config]
	if q == nil {
		q = &slotQueue{config: config}
		if namespace, _, namespaced := strings.Cut(config, "/"); namespaced {
			q.namespace = namespace
		}
		s.configs[config] = q
	}
	if s.hasRoom(q, p) {
		q.drop(t)
		q.running++
		s.running++
		return true, false
	}
	q.join(t, p)
	return false, false
}

// hasRoom says whether a config may run one more reconcile. Once half of the workers are taken, as when many hosts stall,
// only unsettled resources get more than one slot of a config.
func (s *slots) hasRoom(q *slotQueue, p priority) bool {
	limit := s.limit
	if p != unsettled && s.running >= s.limit*hostsAtOnce/2 {
		limit = 1
	}
	return q.running < limit && (q.namespace == "" || s.runningIn(q.namespace) < hostsPerNamespace*s.limit)
}

// release hands a slot to the next in the queue, so that no newcomer can take it first.
func (s *slots) release(config string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handOn(s.configs[config])
}

// runningIn counts the slots that a namespace's ProviderConfigs hold.
func (s *slots) runningIn(namespace string) (running int) {
	for _, q := range s.configs {
		if q.namespace == namespace {
			running += q.running
		}
	}
	return running
}

// handOn frees a slot, and hands out those that there is room for then.
func (s *slots) handOn(from *slotQueue) {
	from.running--
	s.running--
	for to := s.nextAfter(from); to != nil; to = s.nextAfter(from) {
		to.running++
		s.running++
		next := to.waiting[0]
		to.waiting, next.slot = to.waiting[1:], to
		next.enqueue()
	}
	s.dropIfIdle(from)
}

// nextAfter gives the config that gets a slot which this one has freed, if any. Among those of a namespace it is the one that holds fewest.
func (s *slots) nextAfter(from *slotQueue) (to *slotQueue) {
	for _, q := range s.configs {
		shares := q == from || q.namespace != "" && q.namespace == from.namespace
		if shares && len(q.waiting) > 0 && (to == nil || q.running < to.running) && s.hasRoom(q, q.waiting[0].priority) {
			to = q
		}
	}
	return to
}

func (s *slots) dropIfIdle(q *slotQueue) {
	if q.running == 0 && len(q.waiting) == 0 {
		delete(s.configs, q.config)
	}
}

// leave takes a resource out of every queue, and passes on a slot that it was handed and will not use.
func (s *slots) leave(t *tracked) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, q := range s.configs {
		q.drop(t)
		s.dropIfIdle(q)
	}
	if handed := t.slot; handed != nil {
		t.slot = nil
		s.handOn(handed)
	}
}
