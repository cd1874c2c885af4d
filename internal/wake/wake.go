// Package wake lets a reconcile say what it depends on, and wakes it when one of those things changes.
package wake

import (
	"sync"
	"time"
)

// retention is how long an announcement is kept. It is longer than any reconcile.
const retention = 5 * time.Minute

// Topic is something that can change.
type Topic struct {
	scope, kind, name string
}

// Resource is one object in the cluster. The namespace is empty for a cluster-scoped one.
func Resource(kind, namespace, name string) Topic {
	return Topic{scope: "cluster/" + namespace, kind: kind, name: name}
}

// AnyResource is every object of a kind in a namespace.
func AnyResource(kind, namespace string) Topic {
	return Resource(kind, namespace, "")
}

// Object is one object on the host with that key.
func Object(host, kind, name string) Topic {
	return Topic{scope: "host/" + host, kind: kind, name: name}
}

// AnyObject is every object of a kind on the host with that key.
func AnyObject(host, kind string) Topic {
	return Object(host, kind, "")
}

// Config is a provider config, by "name" or "namespace/name", with its connection.
func Config(config string) Topic {
	return Topic{scope: "config", name: config}
}

// Group is a HostGroup: its spec, its members, and what their configs say.
func Group(name string) Topic {
	return Topic{scope: "group", name: name}
}

// Hub connects announcements to waiters. The zero value is ready to use.
type Hub struct {
	mu      sync.Mutex
	waiters map[Topic]map[*Waiter]struct{}
	// Announcements are kept in two generations, so that old ones are dropped without a sweep.
	recent, older map[Topic]uint64
	rotated       time.Time
	sequence      uint64
}

// Waiter holds the topics that one resource waits on.
type Waiter struct {
	hub    *Hub
	wake   func()
	topics []Topic
	since  uint64
}

// NewWaiter makes a waiter. Its wake function must not block or use the hub.
func (h *Hub) NewWaiter(wake func()) *Waiter {
	w := &Waiter{hub: h, wake: wake}
	w.Reset()
	return w
}

// Announce wakes everyone who waits on the topic, or on any of its kind.
func (h *Hub) Announce(topic Topic) {
	h.announce(topic, nil)
}

func (h *Hub) announce(topic Topic, except *Waiter) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(h.rotated) > retention {
		h.recent, h.older, h.rotated = map[Topic]uint64{}, h.recent, time.Now()
	}
	h.sequence++
	for _, t := range []Topic{topic, {scope: topic.scope, kind: topic.kind}} {
		h.recent[t] = h.sequence
		for w := range h.waiters[t] {
			if w != except {
				w.wake()
			}
		}
	}
}

// Reset forgets the waiter's topics. A reconcile calls it before it reads anything.
func (w *Waiter) Reset() {
	h := w.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, topic := range w.topics {
		delete(h.waiters[topic], w)
		if len(h.waiters[topic]) == 0 {
			delete(h.waiters, topic)
		}
	}
	w.topics, w.since = w.topics[:0], h.sequence
}

// On wakes the waiter when the topic is announced, or at once if that has happened since Reset.
// So a reconcile can read first and say afterwards what it waits for, and miss nothing.
func (w *Waiter) On(topic Topic) {
	h := w.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	if _, waiting := h.waiters[topic][w]; waiting {
		return
	}
	if h.waiters == nil {
		h.waiters = map[Topic]map[*Waiter]struct{}{}
	}
	if h.waiters[topic] == nil {
		h.waiters[topic] = map[*Waiter]struct{}{}
	}
	h.waiters[topic][w] = struct{}{}
	w.topics = append(w.topics, topic)
	if max(h.recent[topic], h.older[topic]) > w.since {
		w.wake()
	}
}

// Announce is Hub.Announce, but does not wake this waiter.
func (w *Waiter) Announce(topic Topic) {
	w.hub.announce(topic, w)
}

// Wake wakes the waiter now.
func (w *Waiter) Wake() {
	w.wake()
}
