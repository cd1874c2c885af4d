//go:build e2e

package faults

import (
	"flag"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

var (
	everyStep  = flag.Bool("every-step", false, "have TestAKillAroundTheStepsOfAMove strike at every step, and not only at those that hand the machine over")
	moveFaults = flag.Int("move-faults", 0, "how many faults TestRandomFaultsDuringMoves causes")
)

// The steps that hand a machine over.
var (
	perform  = step{name: "MigratePerform", onSource: true}
	finish   = step{name: "MigrateFinish"}
	define   = step{name: "DomainDefineXML"}
	commit   = step{name: "record Committed"}
	resume   = step{name: "DomainResume"}
	undefine = step{name: "DomainUndefineFlags", onSource: true}
)

func TestAKillAroundTheStepsOfAMoveLeavesOneMachineWithAllItsWrites(t *testing.T) {
	s := newShuttle(t, local)
	for _, power := range []v1alpha1.PowerState{v1alpha1.PowerRunning, v1alpha1.PowerStopped} {
		s.setPower(power)
		steps := s.steps()
		if !slices.Contains(steps, commit) {
			t.Fatalf("a move has no commit: %v", steps)
		}
		for _, target := range steps {
			if *everyStep {
				s.suffer(killMover, target, loseCall)
			}
			if *everyStep || slices.Contains([]step{perform, finish, define, commit, resume, undefine}, target) {
				s.suffer(killMover, target, loseReply)
			}
		}
	}
	s.setPower(v1alpha1.PowerRunning)
	s.guest.Check()
}

func TestAHostThatFailsDuringAMoveLeavesOneMachineWithAllItsWrites(t *testing.T) {
	s := newShuttle(t, shared)
	s.suffer(killSource, finish, loseReply)
	s.suffer(killTarget, commit, loseReply)
	s.suffer(rebootSource, resume, loseReply)
	s.suffer(loseCluster, commit, loseCall)
	s.suffer(loseCluster, commit, loseReply)

	t.Log("While the disks and the memory are copied, either libvirtd is killed, and either connection is cut.")
	boot := s.guest.BootID()
	for _, fault := range []func(){func() { killDaemon(s.from) }, func() { killDaemon(s.to) }, s.proxies[s.from].cut, s.proxies[s.to].cut} {
		s.Configure(s.from, func(c *v1alpha1.ClusterProviderConfigSpec) { c.Migration.BytesPerSecond = harness.Quantity("1Mi") })
		s.WaitReady(s.from.Config)
		s.Pin(s.guest.Domain, s.to)
		s.WaitFor(s.guest.Domain, "a copy under way", func() bool {
			move := s.guest.Status.AtProvider.Move
			return move != nil && move.Phase == v1alpha1.MoveCopying && move.Progress != "" && move.Progress != "0%"
		})
		fault()
		s.Pin(s.guest.Domain, s.from)
		s.WantOnlyOn(s.guest.Domain, s.from, s.guest.Root, s.guest.Data)
		if s.guest.Check(); s.guest.BootID() != boot {
			t.Fatal("the guest has booted again")
		}
	}
}

// libvirt gives the files of a guest that is destroyed back to their earlier owner. On NFS the other host's guest can then no longer write.
func TestEndingThePausedCopyLeavesASharedDiskToTheGuestThatRuns(t *testing.T) {
	t.Parallel()
	s := newShuttle(t, shared)
	s.WaitReady(s.guest.Data)
	for _, outcome := range []struct {
		moment verdict
		on     *harness.Member
	}{{loseCall, s.from}, {loseReply, s.to}} {
		s.stopAt(commit, outcome.moment)
		s.from.Run("chown", "1234", s.guest.Data.Status.AtProvider.Path)
		s.Pin(s.guest.Domain, outcome.on)
		s.cut()
		s.WantOnlyOn(s.guest.Domain, outcome.on, s.guest.Root, s.guest.Data)
		if owner := s.from.Run("stat", "--format=%u", s.guest.Data.Status.AtProvider.Path); owner != "1234" {
			t.Errorf("%s the commit: the disk was given to user %s", moments[outcome.moment], owner)
		}
	}

	t.Log("A Domain that is deleted and keeps its machine stays until its move has been undone.")
	s.from, s.to = s.to, s.from
	s.Update(s.guest.Domain, func() { s.guest.Spec.ManagementPolicies = xpv2.ManagementPolicies{"Observe", "Create", "Update"} })
	s.stopAt(finish, loseReply)
	s.WaitFor(s.guest.Domain, "a move", func() bool { return s.guest.Status.AtProvider.Move != nil })
	s.to.KillDaemon()
	s.cut()
	s.Delete(s.guest.Domain)
	s.WaitReason(s.guest.Domain, xpv2.ReasonDeleting, "ends first")
	s.to.StartDaemon()
	s.WaitGone(s.guest.Domain)
	if state, left := s.from.Virsh("domstate", s.guest.Name), s.to.Belongings(s.guest.Name, s.guest.Status.AtProvider.UUID); state != "running" || len(left) > 0 {
		t.Errorf("the kept machine is %s, and the other host has %v", state, left)
	}
	again := s.Writer("web", s.from, s.Local).Domain
	s.Create(again)
	s.WaitReady(again)
}

func TestAMoveWaitsOnlyForTheHostThatCanTell(t *testing.T) {
	t.Parallel()
	s := newShuttle(t, local)
	boot := s.guest.BootID()
	interrupted := func(phrases ...string) string {
		return s.WaitCondition(s.guest.Domain, v1alpha1.TypeMoving, corev1.ConditionTrue, append(phrases, "Interrupted")...).Message
	}
	loseHost := func(m *harness.Member) {
		m.KillDaemon()
		s.cut()
	}

	t.Log("The destination goes before the commit can have begun. The guest runs on, and the machine can be edited.")
	s.stopAt(perform, loseReply)
	loseHost(s.to)
	s.proxies[s.from].cut()
	interrupted("the copies on " + s.to.Name + " cannot be removed yet")
	s.Update(s.guest.Domain, func() { s.guest.Spec.ForProvider.Autostart = new(false) })
	s.WaitReady(s.guest.Domain)
	s.guest.Check()
	s.to.StartDaemon()
	s.arrive()

	t.Log("The destination goes at the commit. The guest stays paused until that host says what became of it.")
	s.stopAt(commit, loseCall)
	loseHost(s.to)
	interrupted("only "+s.to.Name+" can tell", v1alpha1.AnnotationStartHere)
	if s.WaitCondition(s.guest.Domain, "Ready", corev1.ConditionFalse); s.from.Virsh("domstate", s.guest.Name) != "paused" {
		t.Fatal("the guest runs on the source, although the destination may have it")
	}
	s.to.StartDaemon()
	s.arrive()

	t.Log("The source goes after the commit. The machine and its Volumes are served on the destination without it.")
	s.stopAt(commit, loseReply)
	loseHost(s.from)
	interrupted("what the machine has left on " + s.from.Name)
	s.WaitReady(s.guest.Domain, s.guest.Root, s.guest.Data)
	if s.guest.Check(); s.guest.GetHost() != s.to.Name || s.guest.Data.GetHost() != s.to.Name {
		t.Fatalf("the machine is on %s, and its disk on %s", s.guest.GetHost(), s.guest.Data.GetHost())
	}
	s.from.StartDaemon()
	s.arrive()

	t.Log("A disk that is added meanwhile is made where the machine ends up.")
	s.stopAt(commit, loseReply)
	late := s.Volume("web-late", v1alpha1.VolumeParameters{PoolRef: harness.Ref(s.Local), Capacity: harness.Quantity("1Mi")})
	s.Create(late)
	s.Update(s.guest.Domain, func() {
		s.guest.Spec.ForProvider.Disks = append(s.guest.Spec.ForProvider.Disks, v1alpha1.Disk{Name: "late", VolumeRef: harness.Ref(late)})
	})
	s.Reconcile(2, s.guest.Domain, late)
	if late.GetHost() != "" {
		t.Errorf("the disk has been given %s", late.GetHost())
	}
	s.cut()
	s.arrive()

	t.Log("An administrator resumes the original after the commit. Nothing is started or deleted until one copy is given up.")
	s.stopAt(commit, loseReply)
	s.proxies[s.to].stall()
	s.proxies[s.from].cut()
	s.Eventually(func() error {
		_, err := s.from.TryVirsh("resume", s.guest.Name)
		return err
	})
	waitReconnected(s.On(s.from), s.proxies[s.from])
	s.proxies[s.to].cut()
	interrupted("both " + s.from.Name + " and " + s.to.Name + " may have its latest data")
	s.guest.Check()
	s.to.Virsh("destroy", s.guest.Name)
	s.to.Virsh("undefine", s.guest.Name)
	s.arrive()
	if s.guest.BootID() != boot {
		t.Error("the guest has booted again")
	}

	t.Log("A destination that is gone for good is given up with the annotation, although it has the commit.")
	s.stopAt(commit, loseReply)
	loseHost(s.to)
	message := interrupted(v1alpha1.AnnotationStartHere)
	s.Update(s.guest.Domain, func() {
		s.guest.Spec.ForProvider.Placement.Host = ""
		s.guest.Annotations[v1alpha1.AnnotationStartHere] = strings.Split(message[strings.Index(message, v1alpha1.AnnotationStartHere):], `"`)[1]
	})
	s.WaitOn(s.guest.Domain, s.from)
	s.guest.Check()

	t.Log("When it comes back after all, its copy stays paused until the administrator removes it, even while the other host is down.")
	s.to.StartDaemon()
	s.WaitReady(s.to.Config)
	s.from.KillDaemon()
	s.WaitReason(s.guest.Domain, v1alpha1.ReasonHostUnreachable)
	if s.Reconcile(2, s.guest.Domain); s.guest.GetHost() != s.from.Name || s.to.Virsh("domstate", s.guest.Name) != "paused" {
		t.Fatal("the copy that was given up has been put in service")
	}
	s.from.StartDaemon()
	s.to.Virsh("destroy", s.guest.Name)
	s.to.Virsh("undefine", s.guest.Name)
	for _, file := range s.to.Belongings(s.guest.Name, s.guest.Status.AtProvider.UUID) {
		if secret, isRecord := strings.CutSuffix(path.Base(file), ".xml"); isRecord {
			s.to.Virsh("secret-undefine", secret)
		} else {
			s.to.Virsh("vol-delete", "/"+file)
		}
	}
}

func TestAFullDestinationEndsAMoveAndLeavesNothingThere(t *testing.T) {
	t.Parallel()
	s := newShuttle(t, local)
	boot, folder := s.guest.BootID(), s.Local.Spec.ForProvider.Path
	small := s.LocalPool("small")
	for _, m := range s.Members {
		m.Run("sh", "-c", `mkdir "$0" && mount -t tmpfs -o size=32m tmpfs "$0"`, folder+"-small")
	}
	small.Spec.ForProvider.Path = folder + "-small"
	disk := s.Volume("web-extra", v1alpha1.VolumeParameters{PoolRef: harness.Ref(small), Capacity: harness.Quantity("16Mi"), Format: "raw"})
	s.Create(small, disk)
	s.WaitEverywhere(small)
	s.Update(s.guest.Domain, func() {
		s.guest.Spec.ForProvider.Disks = append(s.guest.Spec.ForProvider.Disks, v1alpha1.Disk{Name: "extra", VolumeRef: harness.Ref(disk)})
	})
	s.WaitReady(s.guest.Domain, disk)
	s.from.InGuest(s.guest.Name, "until [ -b /dev/vdd ]; do usleep 100000; done; yes | dd of=/dev/vdd bs=64k count=128 iflag=fullblock conv=fsync")
	filler := folder + "-small/filler"

	t.Log("It fills up while the disks are copied.")
	for m, p := range s.proxies {
		p.setJudge(func(f frame) verdict {
			if m == s.from && f.mutation() == perform.name {
				_, _ = s.to.TryRun("dd", "if=/dev/zero", "of="+filler, "bs=64k")
			}
			return pass
		})
	}
	s.Pin(s.guest.Domain, s.to)
	s.WaitEvent(s.guest.Domain, "MoveFailed", "No space left")

	t.Log("The next attempt finds that before it copies anything.")
	s.WaitCondition(s.guest.Domain, v1alpha1.TypeMoving, corev1.ConditionFalse, "Blocked", "too little free space in pool")
	s.WantOnlyOn(s.guest.Domain, s.from, s.guest.Root, s.guest.Data, disk)
	s.guest.Check()
	s.proxies[s.from].setJudge(nil)
	s.to.Run("rm", filler)
	s.Reconcile(1, s.guest.Domain)
	if s.arrive(); s.guest.BootID() != boot {
		t.Error("the guest has booted again")
	}
}

// The soak runs this one. Its faults and their moments are those that the tests above pick from.
func TestRandomFaultsDuringMovesLoseAndDoubleNothing(t *testing.T) {
	if *moveFaults == 0 {
		t.Skip("make soak runs it")
	}
	if *seed == 0 {
		*seed = rand.Uint64()
	}
	t.Logf("seed %d", *seed)
	random := rand.New(rand.NewPCG(*seed, 0))
	s := newShuttle(t, pick(random, []func(*harness.Rack) *v1alpha1.Pool{local, shared}))
	for _, power := range []v1alpha1.PowerState{v1alpha1.PowerRunning, v1alpha1.PowerStopped} {
		s.setPower(power)
		steps := s.steps()
		for range *moveFaults / 2 {
			target := pick(random, steps)
			// Half of the faults strike where the machine is handed over.
			if handover := slices.Index(steps, commit) + random.IntN(7) - 3; random.IntN(2) == 0 {
				target = steps[handover]
			}
			s.suffer(pick(random, []moveFault{killMover, loseCluster, cutBoth, killSource, killTarget, rebootSource, rebootTarget}), target, pick(random, []verdict{loseCall, loseReply}))
		}
	}
	s.setPower(v1alpha1.PowerRunning)
	s.guest.Check()
}
