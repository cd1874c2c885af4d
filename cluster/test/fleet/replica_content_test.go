//go:build e2e

package fleet_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
)

func TestReplicaOnALaterHostHasTheSameBytes(t *testing.T) {
	t.Parallel()
	s := newReplicaSite(t, 1)
	a, content := s.Members[0], replicaContent(1, 4)
	source := newReplicaSource(t, content)
	lan, image, converted := s.Network("lan"), s.image("image", source.url), s.image("converted", source.url)
	converted.Spec.ForProvider.Format, converted.Spec.ForProvider.Capacity = "qcow2", harness.Quantity("1Gi")
	s.Create(lan, image, converted)
	s.waitEverywhere(lan, image, converted)
	newer := replicaContent(2, 4)
	source.content.Store(&newer)
	s.Update(image, func() { image.Spec.ForProvider.Source.URL += "/moved" })

	b := s.NewMember()
	a.StopDaemon()
	s.waitOn(a, image, v1alpha1.ReasonHostUnreachable)
	s.Join(b)
	s.waitReadyOn(b, s.pool, lan)
	s.waitOn(b, image, v1alpha1.ReasonWaitingForDependency, "not filled anew", a.Name)
	a.StartDaemon()
	s.waitEverywhere(image, converted)
	s.wantContent(image, content, a, b)
	if here, there := s.sumOn(a, converted), s.sumOn(b, converted); here != there || here == "" {
		t.Errorf("the qcow2 files have the checksums %q and %q", here, there)
	}
	source.wantRequests(t, 2)

	// The host is away while the Volume is created anew.
	s.Leave(b)
	s.WaitFor(image, "one host", func() bool { return len(image.Status.Hosts) == 1 })
	s.Remove(image)
	image = s.image("image", source.url)
	s.Create(image)
	s.waitEverywhere(image)
	s.Join(b)
	message := s.waitOn(b, image, v1alpha1.ReasonConflict, "other bytes")
	overlay := s.overlayOn(b, "overlay", image)
	s.Create(overlay)
	s.WaitReason(overlay, v1alpha1.ReasonWaitingForDependency, "other bytes")
	s.WaitReady(image)
	s.wantContent(image, content, b)

	_, command, _ := strings.Cut(message, "run virsh ")
	b.Virsh(strings.Fields(command)...)
	s.waitEverywhere(image)
	s.WaitReady(overlay)
	s.wantContent(image, newer, a, b)
	source.wantRequests(t, 3)
}

func TestReplicaSourceIsReadByOneHost(t *testing.T) {
	t.Parallel()
	s := newReplicaSite(t, 3)
	a, b, c := s.Members[0], s.Members[1], s.Members[2]
	content := replicaContent(1, 8)

	s.run("an image that is refused", func(s replicaSite) {
		source := newReplicaSource(s.t, []byte("<html>Not found</html>"))
		image := s.image("refused", source.url)
		s.Create(image)
		for _, m := range s.Members {
			s.waitOn(m, image, v1alpha1.ReasonInvalid)
		}
		source.wantRequests(s.t, 1)
		good := newReplicaSource(s.t, content)
		s.Update(image, func() { image.Spec.ForProvider.Source.URL = good.url })
		s.waitEverywhere(image)
		good.wantRequests(s.t, 1)
		s.Remove(image)
	})

	s.run("a server that fails", func(s replicaSite) {
		source := newReplicaSource(s.t, nil)
		image := s.image("failing", source.url)
		s.Create(image)
		s.WaitFor(image, "a third attempt", func() bool { return source.requests.Load() >= 3 })
		s.WaitReason(image, v1alpha1.ReasonImporting, "503")
		if tried := slices.DeleteFunc(slices.Clone(image.Status.Hosts), func(r v1alpha1.Replica) bool { return r.Identity == nil }); len(tried) != 1 {
			s.t.Errorf("these hosts have tried: %+v", tried)
		}
		source.content.Store(&content)
		s.waitEverywhere(image)
		s.Remove(image)
	})

	s.run("an original that one host has", func(s replicaSite) {
		original := s.On(b).Volume("original", v1alpha1.VolumeParameters{PoolRef: harness.Ref(s.pool), Capacity: harness.Quantity("8Mi")})
		s.Create(original)
		s.WaitReady(original)
		b.Run("qemu-io", "-f", "qcow2", "-c", "write -P 0x5a 512k 4k", s.path(original))
		clone := s.Volume("clone", v1alpha1.VolumeParameters{PoolRef: harness.Ref(s.pool), Replicated: true, CloneFrom: &v1alpha1.VolumeOrigin{VolumeRef: harness.Ref(original)}})
		s.Create(clone)
		s.waitEverywhere(clone)
		for _, m := range []*harness.Member{a, c} {
			m.Run("qemu-io", "-f", "qcow2", "-r", "-c", "read -P 0x5a 512k 4k", s.path(clone))
			harness.Must(s.t, harness.Contains(s.sumOn(m, clone), s.sumOn(b, clone)))
		}
		s.Remove(clone, original)
	})

	s.run("a file that one host has for adoption", func(s replicaSite) {
		source := newReplicaSource(s.t, content)
		image := s.image("adopted", source.url)
		image.Annotations = map[string]string{v1alpha1.AnnotationAdopt: "true"}
		c.Run("sh", "-c", "head -c 1M /dev/urandom >"+s.path(image))
		want := s.sumOn(c, image)
		s.Create(image)
		s.waitEverywhere(image)
		harness.Must(s.t, errors.Join(harness.Contains(s.sumOn(a, image), want), harness.Contains(s.sumOn(c, image), want)))
		source.wantRequests(s.t, 0)
		s.Remove(image)
	})

	s.run("full pools hold up no other", func(s replicaSite) {
		s.pool = s.LocalPool("small")
		folder := s.pool.Spec.ForProvider.Path
		for _, m := range []*harness.Member{a, b} {
			m.Run("mount", "--mkdir", "-t", "tmpfs", "-o", "size=2M", "small", folder)
		}
		image := s.image("large", newReplicaSource(s.t, content).url)
		s.Create(s.pool, image)
		s.waitReadyOn(c, image)
		for _, m := range []*harness.Member{a, b} {
			s.waitOn(m, image, v1alpha1.ReasonImporting, "from host ", "it needs at least")
			s.wantNoTrace(image, m)
			m.Run("mount", "-o", "remount,size=32M", folder)
		}
		s.waitEverywhere(image)
		s.wantContent(image, content, a, b, c)
		s.Remove(image, s.pool)
	})

	s.run("nor does a host that hangs", func(s replicaSite) {
		a.Run(layout.Lab, "pause", host.DaemonService)
		resume := sync.OnceFunc(func() { a.Run(layout.Lab, "resume", host.DaemonService) })
		defer resume()
		source := newReplicaSource(s.t, content)
		image := s.image("meanwhile", source.url)
		s.Create(image)
		s.waitReadyOn(b, image)
		s.waitReadyOn(c, image)
		resume()
		s.waitEverywhere(image)
		source.wantRequests(s.t, 1)
		s.Remove(image)
	})

	s.run("a host that was never read may have it", func(s replicaSite) {
		unknown := &harness.Member{Name: s.Name("unknown")}
		s.Join(unknown)
		s.waitOn(unknown, s.pool, v1alpha1.ReasonWaitingForDependency, "does not exist")
		source := newReplicaSource(s.t, content)
		image := s.image("early", source.url)
		s.Create(image)
		for _, m := range s.Members {
			s.waitOn(m, image, v1alpha1.ReasonWaitingForDependency, "once it is known that no host has it", unknown.Name)
		}
		source.wantRequests(s.t, 0)
		s.Leave(unknown)
		s.waitEverywhere(image)
		s.Remove(image)
	})

	s.run("so may one that is down", func(s replicaSite) {
		source := newReplicaSource(s.t, content)
		kept := s.image("kept", source.url)
		kept.Spec.ManagedResourceSpec = s.On(c).Spec()
		kept.Spec.ManagementPolicies = keepReplicas
		s.Create(kept)
		s.WaitReady(kept)
		s.Remove(kept)
		s.WaitFor(c.Config, "the kept volume unclaimed", func() bool { return len(c.Config.Status.Unclaimed) > 0 })
		c.StopDaemon()
		s.waitOn(c, s.pool, v1alpha1.ReasonHostUnreachable)
		image := s.image("kept", source.url)
		s.Create(image)
		s.waitOn(a, image, v1alpha1.ReasonWaitingForDependency, c.Name+" may have the volume")
		s.waitOn(b, image, v1alpha1.ReasonWaitingForDependency, c.Name+" may have the volume")
		c.StartDaemon()
		s.waitEverywhere(image)
		source.wantRequests(s.t, 1)
	})
}

func TestReplicaIsCopiedToAndFromADevice(t *testing.T) {
	t.Parallel()
	const pool = "mixed"
	device, f := harness.LoopDevice(t, 32<<20), harness.NewFleet(t, 1, harness.HostOptions{})
	s, first, onDevice, last := replicaSite{Fleet: f, t: t}, f.Members[0], f.NewMember(), f.NewMember()
	// What the device held before must not show through the image's zeros.
	onDevice.Run("qemu-io", "-f", "raw", "-c", "write -P 0xff 0 32M", device)
	onDevice.Run("parted", "--script", device, "mklabel", "gpt")
	onDevice.Virsh("pool-create-as", pool, "disk", "--source-dev", device, "--source-format", "gpt", "--target", "/dev")
	for _, m := range []*harness.Member{first, last} {
		m.Virsh("pool-create-as", pool, "dir", "--target", m.Dir())
	}
	content, name := replicaContent(1, 4), filepath.Base(device)+"p1"
	image := f.Volume("image", v1alpha1.VolumeParameters{Pool: pool, Replicated: true, Source: &v1alpha1.ImageSource{URL: newReplicaSource(t, content).url}})
	image.Spec.ManagementPolicies = keepReplicas
	meta.SetExternalName(image, name)
	s.Create(image)
	s.waitEverywhere(image)
	s.Join(onDevice)
	s.waitEverywhere(image)
	s.Leave(first)
	s.Join(last)
	s.waitEverywhere(image)
	for _, m := range []*harness.Member{onDevice, last} {
		got, err := os.ReadFile(m.Virsh("vol-path", "--pool", pool, name))
		if !bytes.HasPrefix(got, content) || len(bytes.Trim(got[len(content):], "\x00")) > 0 {
			t.Errorf("%s has %d bytes that are not the image and zeros; error %v", m.Name, len(got), err)
		}
	}
}

// It is not parallel, since it ends the provider.
func TestReplicasOutlastTheProvider(t *testing.T) {
	s := newReplicaSite(t, 1)
	a, content := s.Members[0], replicaContent(1, 32)
	source := newReplicaSource(t, content)
	lan, image, doomed := s.Network("lan"), s.image("image", source.url), s.image("doomed", source.url)
	s.Create(lan, image, doomed)
	s.waitEverywhere(lan, image, doomed)
	source.content.Store(new([]byte(nil)))

	b := s.NewMember()
	release := s.holdUploads(b)
	s.Join(b)
	for _, v := range []*v1alpha1.Volume{image, doomed} {
		s.waitOn(b, v, v1alpha1.ReasonImporting, "from host "+a.Name)
		s.Eventually(func() error {
			size, _ := b.TryRun("stat", "--format=%s", s.path(v))
			if n, _ := strconv.Atoi(size); n < 1<<20 {
				return errors.New("want a part of the copy")
			}
			return nil
		})
	}
	overlay := s.On(b).Volume("overlay", v1alpha1.VolumeParameters{
		PoolRef: harness.Ref(s.pool), BackingStore: &v1alpha1.VolumeOrigin{Volume: &v1alpha1.VolumeName{Pool: s.pool.Name, Name: image.Name}},
	})
	s.Create(overlay)
	s.WaitReason(overlay, v1alpha1.ReasonWaitingForDependency, "still being filled")
	s.Remove(doomed)
	s.wantNoTrace(doomed, a, b)

	harness.KillProvider(t)
	release()
	harness.StartProvider(t)
	s.waitEverywhere(s.pool, lan, image)
	s.WaitReady(overlay)
	s.wantContent(image, content, a, b)
	source.wantRequests(t, 2)

	// The pool's figures follow the file system, which other tests write to.
	s.Reconcile(1, lan, image)
	versions := func() string {
		s.Get(lan)
		s.Get(image)
		return lan.ResourceVersion + " " + image.ResourceVersion
	}
	harness.StopProvider(t)
	before := versions()
	harness.StartProvider(t)
	for _, m := range s.Members {
		s.Eventually(func() error {
			if s.On(m).Calls("call=StorageVolGetXMLDesc") == 0 || s.On(m).Calls("call=NetworkGetXMLDesc") == 0 {
				return errors.New("want the volume and the network read on " + m.Name)
			}
			return nil
		})
	}
	s.Reconcile(2, s.pool, overlay)
	if calls, after := s.MutatingCalls(), versions(); calls != 0 || after != before {
		t.Errorf("a restart made %d mutating calls, and took the resources from %s to %s", calls, before, after)
	}
}

// It is not parallel, since a host that is down holds up the deletions in every shared folder.
func TestReplicaIsOnceInASharedPool(t *testing.T) {
	f := harness.NewFleet(t, 2, harness.HostOptions{})
	s := replicaSite{Fleet: f, t: t, pool: f.Pool("pool")}
	s.pool.Spec.ForProvider.Shared = new(true)
	content := replicaContent(1, 4)
	source := newReplicaSource(t, content)
	image, adopted := s.image("image", source.url), s.image("adopted", source.url)
	s.Create(s.pool, image)
	s.waitEverywhere(s.pool, image)
	harness.Must(t, os.WriteFile(s.path(adopted), content, 0o600))
	adopted.Annotations = map[string]string{v1alpha1.AnnotationAdopt: "true"}
	s.Create(adopted)
	s.Join(s.NewMember())
	s.waitEverywhere(image, adopted)
	s.wantContent(image, content, s.Members...)
	source.wantRequests(t, 1)
	without := func(v *v1alpha1.Volume) []*harness.Member {
		others := slices.DeleteFunc(slices.Clone(s.Members), func(m *harness.Member) bool { return s.hasRecord(m, v) })
		if len(others) != len(s.Members)-1 {
			t.Fatalf("%d of %d hosts have no record of %s", len(others), len(s.Members), v.Name)
		}
		return others
	}
	without(adopted)
	s.Remove(adopted)
	others := without(image)

	// A host comes back with the record of an attempt that was cut off. The file is no longer its own to throw away.
	holder := s.Members[slices.IndexFunc(s.Members, func(m *harness.Member) bool { return !slices.Contains(others, m) })]
	record := holder.Virsh("secret-dumpxml", owner.VolumeRecordUUID(s.pool.Name, image.Name))
	others[0].VirshXML(strings.Replace(record, "Complete", "Importing", 1), "secret-define")
	s.Reconcile(1, image)
	s.WaitFor(image, "the old record gone", func() bool { return !s.hasRecord(others[0], image) })
	s.waitEverywhere(image)
	s.wantContent(image, content, holder)

	writer := stoppedWithDisk(s.On(others[0]), "writer", v1alpha1.Disk{Volume: &v1alpha1.VolumeName{Pool: s.pool.Name, Name: image.Name}})
	s.Create(writer)
	s.WaitReason(writer, v1alpha1.ReasonInvalid, "is replicated")
	s.Update(writer, func() { writer.Spec.ForProvider.Disks[0].ReadOnly = new(true) })
	s.WaitReady(writer)

	others[1].StopDaemon()
	s.waitOn(others[1], image, v1alpha1.ReasonHostUnreachable)
	s.Delete(image)
	s.WaitCondition(image, xpv2.TypeReady, "False", "in use by domain "+writer.Name+" on ")
	s.Remove(writer)
	s.WaitCondition(image, xpv2.TypeReady, "False", "host "+others[1].Name, "cannot be asked")
	s.wantContent(image, content, others[0])
	others[1].StartDaemon()
	s.WaitGone(image)
	s.wantNoTrace(image, s.Members...)
}
