//go:build e2e

package storage_test

import (
	"net/http"
	"os"
	"sync/atomic"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// newSmallSite has a pool of that size, which only its own host sees.
func newSmallSite(t *testing.T, size string) site {
	t.Helper()
	e := harness.NewOn(t, harness.NewHost(t, harness.HostOptions{}))
	s := site{Env: e, t: t, pool: e.Pool("pool")}
	s.pool.Spec.ForProvider.Path = harness.Dir(t)
	s.Run("mount", "-t", "tmpfs", "-o", "size="+size, "small", s.pool.Spec.ForProvider.Path)
	s.Create(s.pool)
	s.WaitReady(s.pool)
	return s
}

func TestImportThatCannotFitWritesNothingAndWaitsForRoom(t *testing.T) {
	t.Parallel()
	s := newSmallSite(t, "3m")
	folder, content := s.pool.Spec.ForProvider.Path, rawImage(10)
	var requests atomic.Int32
	known := s.add("known", from(serve(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		sending(content)(w, r)
	})))
	s.WaitReason(known, v1alpha1.ReasonImporting, "10Mi", "space left")
	if uploads := s.Calls("call=StorageVolUpload"); uploads > 0 {
		t.Errorf("%d uploads were begun", uploads)
	}

	unknown := s.add("unknown", from(serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content) })))
	s.WaitReason(unknown, v1alpha1.ReasonImporting, "space left")
	refreshes := s.Calls("call=StoragePoolRefresh")
	s.Eventually(func() error {
		if s.Calls("call=StoragePoolRefresh") < refreshes+4 {
			return os.ErrNotExist
		}
		return nil
	})
	if left, uploads := s.Run("ls", "-A", folder), s.Calls("call=StorageVolUpload"); left != "" || uploads != 1 || requests.Load() != 1 {
		t.Errorf("after more looks the pool holds %q, with %d uploads and %d requests", left, uploads, requests.Load())
	}

	s.Run("mount", "-o", "remount,size=40m", folder)
	s.WaitReady(known, unknown)
	for _, v := range []*v1alpha1.Volume{known, unknown} {
		harness.Must(t, harness.Contains("sha256:"+s.Run("sha256sum", s.path(v)), checksum(content)))
	}
}

func TestCloudInitDiskInAFullPoolIsNotComplete(t *testing.T) {
	t.Parallel()
	s := newSmallSite(t, "1m")
	root, filler := s.ready("root", blank("2Mi", "raw")), s.pool.Spec.ForProvider.Path+"/filler"
	_, _ = s.TryRun("dd", "if=/dev/zero", "of="+filler)
	domain := s.Guest("user", root)
	domain.Spec.ForProvider.CloudInit, domain.Spec.ForProvider.PowerState = harness.Script("true"), v1alpha1.PowerStopped
	s.Create(domain)
	s.WaitCondition(domain, xpv2.TypeReady, "False", "space left")

	s.Run("rm", filler)
	s.WaitReady(domain)
	for _, disk := range s.DomainXML(domain.Name).Devices.Disks {
		s.Run("test", "-s", disk.Source.File.File)
	}
}

func TestVolumeThatIsThereInPartIsLost(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for name, c := range map[string]struct {
		format string
		part   func(length int) int
	}{
		"raw-quarter":   {"raw", func(length int) int { return length / 4 }},
		"qcow2-quarter": {"qcow2", func(length int) int { return length / 4 }},
		"qcow2-nearly":  {"qcow2", func(length int) int { return length - 64<<10 }},
		"qcow2-empty":   {"qcow2", func(int) int { return 0 }},
	} {
		s.run(name, func(s site) {
			v := s.ready(name, blank("8Mi", c.format))
			s.Run("qemu-io", "-f", c.format, "-c", "write -P 0x5a 0 4M", s.path(v))
			backup, err := os.ReadFile(s.path(v))
			harness.Must(s.t, err)
			part := backup[:c.part(len(backup))]
			harness.Must(s.t, os.WriteFile(s.path(v), part, 0o600))

			// The Domain must see it for itself, before the Volume has.
			domain := s.Guest(name, v)
			s.Create(domain)
			s.WaitReason(domain, v1alpha1.ReasonWaitingForDependency)
			s.Reconcile(1, v)
			s.WaitReason(v, v1alpha1.ReasonLost, "part of it is missing")
			s.wantBytes(s.path(v), part)

			harness.Must(s.t, os.WriteFile(s.path(v), backup, 0o600))
			s.Reconcile(1, v)
			s.WaitReady(v, domain)
			s.wantMark(s.path(v), c.format)
			s.Remove(domain)
		})
	}
}

func TestVolumeThatWasShrunkOnPurposeCanBeKept(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	v := s.ready("disk", from(serve(t, sending(rawImage(4)))))
	s.Run("truncate", "--size", "2M", s.path(v))
	s.Reconcile(1, v)
	s.follow(s.WaitReason(v, v1alpha1.ReasonLost, "2Mi of its 4Mi"), "secret-undefine")
	s.Update(v, func() { v.Annotations = adopt })
	s.WaitReady(v)
	s.wantBytes(s.path(v), rawImage(4)[:2*mib])
}

func TestFilePutInThePlaceOfACutImportStays(t *testing.T) {
	s := newSiteAlone(t)
	content, byHand := rawImage(8), rawImage(2)
	g := newGate(t, content)
	start := func(name string, annotations map[string]string) *v1alpha1.Volume {
		v := s.volume(name, from(g.url))
		v.Annotations = annotations
		s.Create(v)
		s.waitHalf(v)
		return v
	}
	adopted, refused, untouched := start("adopted", adopt), start("refused", nil), start("untouched", adopt)

	harness.KillProvider(t)
	for _, v := range []*v1alpha1.Volume{adopted, refused} {
		s.Run("rm", s.path(v))
		harness.Must(t, os.WriteFile(s.path(v), byHand, 0o600))
	}
	g.open()
	harness.StartProvider(t)

	s.WaitReady(adopted, untouched)
	s.wantBytes(s.path(adopted), byHand)
	s.wantBytes(s.path(untouched), content)
	s.WaitReason(refused, v1alpha1.ReasonConflict, v1alpha1.AnnotationAdopt)
	s.Remove(refused, adopted, untouched)
	s.wantBytes(s.path(refused), byHand)
	if left := s.Run("ls", "-A", s.pool.Spec.ForProvider.Path); left != refused.Name || s.record(refused) != "" {
		t.Errorf("the pool holds %q, and the record is %q", left, s.record(refused))
	}
}

func TestKeptVolumeThatWasRemovedByHandCanBeMadeAnew(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.ready("neighbour", blank("1Mi", ""))
	create := func() *v1alpha1.Volume {
		v := s.volume("data", blank("1Mi", "raw"))
		v.Spec.ManagementPolicies = keep
		s.Create(v)
		return v
	}
	v := create()
	s.WaitReady(v)
	s.Remove(v)
	s.Run("rm", s.path(v))

	v = create()
	s.WaitReason(v, v1alpha1.ReasonLost, "delete this resource and create it again")
	s.Remove(v)
	s.WaitReady(create())
}

func TestWipeZeroesAVolumeBeforeItIsDeleted(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for name, wipe := range map[string]*bool{"wiped": new(true), "plain": nil} {
		p := from(serve(t, sending(rawImage(2))))
		p.Wipe = wipe
		v := s.ready(name, p)
		witness := s.pool.Spec.ForProvider.Path + "-" + name
		s.Run("ln", s.path(v), witness)
		s.Remove(v)
		s.wantNoTrace(v)
		if wipe == nil {
			s.wantBytes(witness, rawImage(2))
		} else {
			s.wantBytes(witness, make([]byte, 2*mib))
		}
	}
}

func TestCutCloneWithTheAdoptAnnotationAsksWhoseFileItIs(t *testing.T) {
	s := newSiteAlone(t)
	original := s.ready("original", blank("2Mi", ""))
	s.mark(s.path(original), "qcow2")
	waitForClone, release := s.holdClones()
	again, kept := s.volume("again", cloneOf(original)), s.volume("kept", cloneOf(original))
	again.Annotations, kept.Annotations = adopt, adopt
	s.Create(again, kept)
	waitForClone()
	s.Eventually(func() error { _, err := s.TryRun("ls", s.path(again), s.path(kept)); return err })
	harness.KillProvider(t)
	release()
	harness.StartProvider(t)

	s.WaitReason(again, v1alpha1.ReasonConflict, "remove the annotation")
	s.Update(again, func() { again.Annotations = nil })
	advice := s.WaitReason(kept, v1alpha1.ReasonConflict)
	s.follow(advice, "secret-undefine")
	s.follow(s.WaitReason(kept, v1alpha1.ReasonWaitingForDependency, "another host"), `vol-delete --pool [\w-]+`)
	s.WaitReady(again, kept)
	s.wantMark(s.path(again), "qcow2")
	s.wantMark(s.path(kept), "qcow2")
}

func TestSlowServersOfOneNamespaceLeaveATurnForAnother(t *testing.T) {
	t.Parallel()
	s := newSiteAlone(t)
	g := newGate(t, rawImage(2))
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		s.add(name, from(g.url))
	}
	s.waitCount("transfers", &g.held, 4)

	other := newSiteOn(t, s.Host)
	other.ready("image", from(serve(t, sending(rawImage(2)))))
}
