package lifecycle

import (
	"fmt"
	"slices"
	"testing"
)

func TestSlotsAreHandedOnInOrderOfPriority(t *testing.T) {
	var handed []string
	resource := func(name string) *tracked {
		return &tracked{enqueue: func() { handed = append(handed, name) }}
	}
	first, due, edited, gone, late := resource("first"), resource("due"), resource("edited"), resource("gone"), resource("late")
	destroyed := resource("destroyed")
	s := &slots{limit: 1, configs: map[string]*slotQueue{}}
	take := func(config string, r *tracked, u priority, want bool) {
		t.Helper()
		if got, _ := s.acquire(config, r, u); got != want {
			t.Fatalf("take = %t, want %t, after waking %v", got, want, handed)
		}
	}

	take("stalled", first, unsettled, true)
	take("stalled", due, polled, false)
	take("stalled", destroyed, woken, false)
	take("stalled", gone, unsettled, false)
	take("stalled", edited, polled, false)
	take("stalled", edited, unsettled, false)
	take("stalled", destroyed, polled, false)
	take("healthy", late, polled, true)
	s.release("healthy")

	s.release("stalled")
	take("stalled", late, polled, false)
	s.leave(gone)
	for _, next := range []*tracked{edited, destroyed, due, late} {
		take("stalled", next, polled, true)
		s.release("stalled")
	}
	if want := []string{"gone", "edited", "destroyed", "due", "late"}; !slices.Equal(handed, want) {
		t.Errorf("woke %v, want %v", handed, want)
	}
	if len(s.configs) != 0 {
		t.Errorf("slots are still held on %v", s.configs)
	}
}

func TestTheConfigsOfANamespaceShareABoundedNumberOfSlots(t *testing.T) {
	s := &slots{limit: 2, configs: map[string]*slotQueue{}}
	var handed []string
	take := func(config string) (*tracked, bool) {
		r := &tracked{enqueue: func() { handed = append(handed, config) }}
		taken, _ := s.acquire(config, r, unsettled)
		return r, taken
	}
	for i := range hostsPerNamespace * s.limit {
		if _, taken := take(fmt.Sprint("a/stalled", i/s.limit)); !taken {
			t.Fatalf("slot %d was refused", i)
		}
	}
	for config, want := range map[string]bool{"a/stalled0": false, "a/healthy": false, "b/healthy": true, "a": true} {
		if _, taken := take(config); taken != want {
			t.Errorf("%s got a slot: %t, want %t", config, taken, want)
		}
	}
	gone, _ := take("a/gone")
	if s.leave(gone); s.configs["a/gone"] != nil {
		t.Error("an empty queue is kept")
	}
	s.release("b/healthy")
	s.release("a/stalled0")
	s.release("a/stalled1")
	if want := []string{"a/healthy", "a/stalled0"}; !slices.Equal(handed, want) {
		t.Errorf("woke %v, want %v", handed, want)
	}
}

func TestPollsOnManyStalledHostsLeaveWorkersForOthers(t *testing.T) {
	s := &slots{limit: 8, configs: map[string]*slotQueue{}}
	take := func(config string, p priority) (taken int) {
		for range 2 * s.limit {
			if acquired, _ := s.acquire(config, &tracked{enqueue: func() {}}, p); acquired {
				taken++
			}
		}
		return taken
	}
	held := 0
	for i := range 100 {
		held += take(fmt.Sprint("stalled", i), polled)
	}
	polls, edits := take("healthy", polled), take("healthy", unsettled)
	if workers := s.limit * hostsAtOnce; polls == 0 || polls+edits != s.limit || held+s.limit > workers {
		t.Errorf("stalled hosts hold %d of %d workers, and a healthy one got %d for polls and %d for edits", held, workers, polls, edits)
	}
}

func TestAHostGetsItsSlotsBackWhenOthersAnswerAgain(t *testing.T) {
	s := &slots{limit: 2, configs: map[string]*slotQueue{}}
	for i := range hostsAtOnce {
		s.acquire(fmt.Sprint("stalled", i), &tracked{}, polled)
	}
	handed := 0
	edited := &tracked{enqueue: func() { t.Error("a resource that has run was handed a slot") }}
	s.acquire("healthy", &tracked{}, polled)
	s.acquire("healthy", edited, polled)
	for range 3 {
		s.acquire("healthy", &tracked{enqueue: func() { handed++ }}, polled)
	}
	if acquired, _ := s.acquire("healthy", edited, unsettled); !acquired {
		t.Fatal("an edit waits behind polls")
	}
	if s.release("healthy"); handed != 0 {
		t.Fatal("a second poll runs although workers are scarce")
	}
	for i := range hostsAtOnce {
		s.release(fmt.Sprint("stalled", i))
	}
	if s.release("healthy"); handed != s.limit {
		t.Errorf("%d polls run, want %d", handed, s.limit)
	}
}
