//go:build e2e

package faults

import (
	"flag"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

var (
	faultCount    = flag.Int("faults", 12, "how many faults TestRandomFaults causes")
	seed          = flag.Uint64("seed", 1, "the seed of TestRandomFaults; 0 picks one")
	incidentNames = flag.String("incidents", "", "a regular expression for the incidents that TestRandomFaults may cause")
)

const (
	faultsPerVerify = 50
	// mostCallsBetween lets the provider keep up on average, so that crashes meet settled machines as well as new ones.
	mostCallsBetween = 12
	// lull is how long a crash waits for the call that it was to strike at. The provider may have nothing to do.
	lull = 300 * time.Millisecond
)

// A crash ends with the connection cut, whatever else it does.
type crash struct {
	name  string
	cause func(*testing.T, *harness.Env)
}

var (
	killProvider  = crash{"kill the provider", func(t *testing.T, _ *harness.Env) { harness.KillProvider(t) }}
	cutConnection = crash{"cut the connection", func(*testing.T, *harness.Env) {}}
	restartDaemon = crash{"restart libvirtd", func(_ *testing.T, e *harness.Env) {
		e.Run(layout.Lab, "stop", host.DaemonService)
		e.StartDaemon()
	}}
	// A restart of libvirtd takes longest, so it comes least often.
	crashes = []crash{killProvider, killProvider, cutConnection, cutConnection, restartDaemon}
)

var moments = map[verdict]string{pass: "during", loseCall: "before", loseReply: "after"}

// A soak deals out faults. Each is a crash or an incident.
type soak struct {
	*world

	allowed []incident
	faults  int
	// tally counts the faults of each name, and struck the crashes that met a mutating call.
	tally  map[string]int
	struck int
	// snapshots counts those that were taken and checked.
	snapshots int
}

func TestRandomFaultsLoseAndDoubleNothing(t *testing.T) {
	if *seed == 0 {
		*seed = rand.Uint64()
	}
	t.Logf("seed %d", *seed)
	wanted, err := regexp.Compile(*incidentNames)
	harness.Must(t, err)
	s := &soak{world: newWorld(t, rand.New(rand.NewPCG(*seed, 0))), tally: map[string]int{}}
	s.allowed = slices.DeleteFunc(slices.Clone(incidents), func(i incident) bool { return !wanted.MatchString(i.name) })

	for s.faults < *faultCount {
		for next := min(s.faults+faultsPerVerify, *faultCount); s.faults < next; {
			s.step()
		}
		s.verify()
	}
	s.end()

	t.Logf("%d faults: %v; %d crashes struck at a mutating call; %d snapshots", s.faults, s.tally, s.struck, s.snapshots)
	if s.struck == 0 {
		t.Error("no crash met the provider at work")
	}
}

func (s *soak) count(name, detail string) {
	s.t.Helper()
	s.faults++
	s.tally[name]++
	s.t.Logf("fault %d: %s %s", s.faults, name, detail)
}

// step is a crash amid the user's changes. Two times in three, that happens during an incident, and one change is to its victim.
func (s *soak) step() {
	fitting := slices.DeleteFunc(slices.Clone(s.allowed), func(i incident) bool { return len(s.victims(i)) == 0 })
	if len(fitting) == 0 || s.random.IntN(3) == 0 {
		var subject *member
		if machines := s.playing(roleDomain); len(machines) > 0 {
			subject = pick(s.random, machines)
			s.settle(subject)
		}
		s.crashAmid(s.mayShoot(subject), s.change, s.change)
		s.endShots()
		s.check()
		return
	}
	// Of two, the rarer so far is taken, since some incidents seldom find a victim.
	chosen := slices.MinFunc([]incident{pick(s.random, fitting), pick(s.random, fitting)}, func(a, b incident) int { return s.tally[a.name] - s.tally[b.name] })
	victim := pick(s.random, s.victims(chosen))
	affected := closure([]*member{victim}, s.users)
	s.settle(affected...)
	s.check()

	s.count(chosen.name, victim.resource.GetName())
	s.disturbed = true
	end := chosen.cause(s.world, victim)
	s.crashAmid(s.mayShoot(victim), func() { s.changeMember(victim) }, s.change)
	lookAgain(s.home, resourcesOf(closure(affected, (*member).disks))...)
	s.check()
	if end != nil {
		end()
		// libvirt has no event for a file or a mount, and nothing tells one host of another.
		lookAgain(s.home, resourcesOf(affected)...)
		s.lookAtDeleted()
	}
	s.endShots()
	s.disturbed = false
}

// mayShoot is the change that deletes the last snapshot and, every other time, asks for one of a member that is a machine.
func (s *soak) mayShoot(m *member) func() {
	return func() {
		if s.discardShot(); s.random.IntN(2) == 0 && m != nil && m.role == roleDomain && s.has(m) {
			s.shoot(m)
		}
	}
}

func (s *soak) endShots() {
	if s.settleShots() {
		s.snapshots++
	}
}

func (s *soak) victims(i incident) []*member {
	return slices.DeleteFunc(slices.Clone(s.members), func(m *member) bool { return !i.fits(s.world, m) })
}

// crashAmid makes changes, has a crash strike at one of the calls that follow, and waits until the provider is back.
func (s *soak) crashAmid(changes ...func()) {
	chosen, moment := pick(s.random, crashes), verdict(s.random.IntN(len(moments)))
	target := ambush(s.proxy, moment, s.random.IntN(mostCallsBetween))
	for _, change := range changes {
		change()
	}
	call := target()
	s.proxy.waitForDaemon(s.home)
	if call != "" {
		s.struck++
		call = moments[moment] + " " + call
	}
	s.count(chosen.name, call)
	chosen.cause(s.t, s.home)
	s.proxy.cut()
	harness.StartProvider(s.t)
	waitReconnected(s.home, s.proxy)
}

// ambush lets some mutating calls pass and deals with the next. The function that it returns waits for that, and names the call.
func ambush(p *proxy, moment verdict, skip int) func() string {
	calls := make(chan string, skip+1)
	seen := 0
	p.setJudge(func(f frame) verdict {
		if f.mutation() == "" || seen > skip {
			return pass
		}
		seen++
		if calls <- f.mutation(); seen <= skip {
			return pass
		}
		return moment
	})
	return func() (call string) {
		for range skip + 1 {
			select {
			case call = <-calls:
			case <-time.After(lull):
				return ""
			}
		}
		return call
	}
}
