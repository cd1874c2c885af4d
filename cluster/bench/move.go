package main

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/digitalocean/go-libvirt"
	"github.com/digitalocean/go-libvirt/socket/dialers"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// The two guests, which are alike: the provider moves one, and virsh the other.
const (
	managedGuest = "managed"
	bareGuest    = "by-hand"
	movePool     = "moves"
	moveFolder   = "/var/lib/libvirt/" + movePool
)

// trip is one move.
type trip struct{ took, downtime time.Duration }

// move takes turns between the provider and virsh, each moving a running guest with its disks to the other of two hosts.
func (b *bench) move(ctx context.Context) error {
	lan := host.Options{LAN: true}
	return b.onSite(ctx, lan, func(first *site) error {
		return b.onSite(ctx, lan, func(second *site) (err error) {
			defer func() {
				err = errors.Join(err, first.clear(ctx), first.kubectl(ctx, "", "delete", "pool/"+movePool, "hostgroup/"+first.host.Name))
			}()
			if err := first.startTravellers(ctx, second); err != nil {
				return err
			}
			managed, bare, sites := make([]trip, b.Runs), make([]trip, b.Runs), []*site{first, second}
			for i := range b.Runs {
				from, to := sites[i%2], sites[1-i%2]
				if bare[i], err = travel(ctx, from, to, bareGuest, func() error { return from.migrateByHand(ctx, to) }); err != nil {
					return err
				}
				if managed[i], err = travel(ctx, from, to, managedGuest, func() error { return first.pinTo(ctx, to) }); err != nil {
					return err
				}
			}
			took, downtime := func(t trip) time.Duration { return t.took }, func(t trip) time.Duration { return t.downtime }
			bareTook, bareDowntime := middle(bare, took).took, middle(bare, downtime).downtime
			b.add(timed("A live move with 512 MiB on its disks", middle(managed, took).took, bareTook, "1.5 times bare, plus 2 s", bareTook*3/2+2*time.Second))
			b.add(timed("  its downtime", middle(managed, downtime).downtime, bareDowntime, "bare, plus 0.2 s", bareDowntime+200*time.Millisecond))
			// The guest by hand would keep the base in use.
			return sites[b.Runs%2].virsh(ctx, append([]string{"destroy " + bareGuest, "undefine " + bareGuest}, deleteBareDisks...)...)
		})
	})
}

var (
	makeBareDisks = []string{
		"vol-create-as " + movePool + " " + bareGuest + " %s --format qcow2 --backing-vol base --backing-vol-format qcow2",
		"vol-create-as " + movePool + " " + bareGuest + "-data 1G --format qcow2",
	}
	deleteBareDisks = []string{"vol-delete --pool " + movePool + " " + bareGuest, "vol-delete --pool " + movePool + " " + bareGuest + "-data"}
	// identity is what the copy of the provider's domain must not have.
	identity = regexp.MustCompile(`(?s)<uuid>.*?</uuid>|<metadata>.*?</metadata>`)
)

// startTravellers makes a group of two sites, and boots both guests on the first.
func (s *site) startTravellers(ctx context.Context, other *site) error {
	for _, member := range []*site{s, other} {
		if err := s.kubectl(ctx, "", "patch", "clusterproviderconfig/"+member.host.Name, "--type=merge", `--patch={"spec": {"migration": {"address": "`+member.host.LANAddress()+`"}}}`); err != nil {
			return err
		}
	}
	s.configRef = "{kind: HostGroup, name: " + s.host.Name + "}"
	const inPool = "poolRef: {name: " + movePool + "}, "
	if err := s.apply(ctx, fmt.Sprintf(groupFormat, s.host.Name, s.host.Name+", "+other.host.Name)+
		s.manifest("Pool", movePool, "path: "+moveFolder)+
		s.manifest("Volume", "base", inPool+"replicated: true, source: {url: '"+harness.GuestURL+"'}")+
		s.manifest("Volume", managedGuest, inPool+"backingStore: {volumeRef: {name: base}}")+
		s.manifest("Volume", managedGuest+"-data", inPool+"capacity: 1Gi")+
		s.manifest("Domain", managedGuest, "memory: 192Mi, shutdownTimeout: 0s, powerState: Stopped, placement: {host: "+s.host.Name+"}, "+
			"disks: [{name: root, volumeRef: {name: "+managedGuest+"}}, {name: data, volumeRef: {name: "+managedGuest+"-data}}]")); err != nil {
		return err
	}
	if err := s.waitReady(ctx, &v1alpha1.DomainList{}, 1); err != nil {
		return err
	}
	xml, err := s.virshOutput(ctx, "dumpxml", managedGuest)
	if err != nil {
		return err
	}
	if err := s.makeBareDisks(ctx); err != nil {
		return err
	}
	define := process.Command(ctx, "virsh", "--connect", s.host.URI(), "define", "/dev/stdin")
	define.Stdin = strings.NewReader(strings.ReplaceAll(identity.ReplaceAllString(xml, ""), managedGuest, bareGuest))
	if _, err := process.Output(define); err != nil {
		return err
	}
	for _, name := range []string{managedGuest, bareGuest} {
		if err := s.host.Run(ctx, "qemu-io", "-c", "write -q -P 7 0 512M", path.Join(moveFolder, name+"-data")); err != nil {
			return err
		}
	}
	if err := errors.Join(s.virsh(ctx, "start "+bareGuest), s.patchGuest(ctx, `{"powerState": "Running"}`)); err != nil {
		return err
	}
	return process.Await(ctx, func(ctx context.Context) error {
		return errors.Join(s.virsh(ctx, "guestinfo --hostname "+bareGuest, "guestinfo --hostname "+managedGuest), other.virsh(ctx, "vol-info --pool "+movePool+" base"))
	})
}

func (s *site) virshOutput(ctx context.Context, args ...string) (string, error) {
	return process.Output(process.Command(ctx, append([]string{"virsh", "--quiet", "--connect", s.host.URI()}, args...)...))
}

var capacityLine = regexp.MustCompile(`Capacity: *(\d+)`)

func (s *site) makeBareDisks(ctx context.Context) error {
	info, err := s.virshOutput(ctx, "vol-info", "--bytes", "--pool", movePool, "base")
	if err != nil {
		return err
	}
	return s.virsh(ctx, fmt.Sprintf(makeBareDisks[0], capacityLine.FindStringSubmatch(info)[1]), makeBareDisks[1])
}

// migrateByHand does the provider's work: it makes the targets, migrates, and removes what stays behind.
func (s *site) migrateByHand(ctx context.Context, to *site) error {
	if err := to.makeBareDisks(ctx); err != nil {
		return err
	}
	migrate := "migrate --live --persistent --undefinesource --auto-converge --copy-storage-inc " + bareGuest + " " + to.host.URI()
	return s.virsh(ctx, append([]string{migrate}, deleteBareDisks...)...)
}

func (s *site) patchGuest(ctx context.Context, parameters string) error {
	return s.kubectl(ctx, "", "patch", "domain/"+managedGuest, "--type=merge", `--patch={"spec": {"forProvider": `+parameters+`}}`)
}

// pinTo returns once the move is over, and the old host has nothing left.
func (s *site) pinTo(ctx context.Context, to *site) error {
	if err := s.patchGuest(ctx, `{"placement": {"host": "`+to.host.Name+`"}}`); err != nil {
		return err
	}
	return s.watch(ctx, s.host.Name, &v1alpha1.DomainList{}, func(object runtime.Object) bool {
		d, ok := object.(*v1alpha1.Domain)
		return ok && d.GetHost() == to.host.Name && d.Status.AtProvider.Move == nil
	})
}

// travel times a move. The downtime is from libvirt's event that the guest is paused on one host to its event that it runs on the other.
func travel(ctx context.Context, from, to *site, guest string, move func() error) (t trip, err error) {
	group, ctx := errgroup.WithContext(ctx)
	var paused, resumed time.Time
	for _, wanted := range []struct {
		on   *site
		kind libvirt.DomainEventType
		at   *time.Time
	}{{from, libvirt.DomainEventSuspended, &paused}, {to, libvirt.DomainEventResumed, &resumed}} {
		conn := libvirt.NewWithDialer(dialers.NewLocal(dialers.WithSocket(wanted.on.host.Socket())))
		if err := conn.Connect(); err != nil {
			return t, err
		}
		defer func() { _ = conn.Disconnect() }()
		events, err := conn.LifecycleEvents(ctx)
		if err != nil {
			return t, err
		}
		group.Go(func() error {
			for event := range events {
				if event.Dom.Name == guest && libvirt.DomainEventType(event.Event) == wanted.kind {
					*wanted.at = time.Now()
					return nil
				}
			}
			return errors.New("an event of the move did not come")
		})
	}
	group.Go(func() (err error) {
		t.took, err = stopwatch(move)
		return err
	})
	err = group.Wait()
	t.downtime = resumed.Sub(paused)
	return t, err
}
