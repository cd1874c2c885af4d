//go:build e2e

package storage_test

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// Commands for made, which convert the raw disk "in".
const (
	toImage    = "qemu-img convert -f raw -O "
	toStreamed = toImage + "vmdk -o subformat=streamOptimized in "
)

// wantDisk checks what a guest reads from a volume, that the volume needs no other file, and that its zeros take no space.
func (s site) wantDisk(v *v1alpha1.Volume, want []byte) {
	s.t.Helper()
	reference := filepath.Join(harness.Dir(s.t), "reference")
	harness.Must(s.t, os.WriteFile(reference, want, 0o644))
	s.Run("qemu-img", "compare", "-f", "raw", "-F", v.Status.AtProvider.Format, reference, s.path(v))
	var info syscall.Stat_t
	harness.Must(s.t, syscall.Stat(s.path(v), &info))
	if allocated := info.Blocks * 512; allocated > int64(len(want))*2/3 || v.Status.AtProvider.BackingStore != "" {
		s.t.Errorf("%s takes %d bytes for a disk of %d that is half zeros: %+v", v.Name, allocated, len(want), v.Status.AtProvider)
	}
}

// wantOnly checks that the pool's folder holds these volumes and nothing else.
func (s site) wantOnly(volumes ...*v1alpha1.Volume) {
	s.t.Helper()
	var want []string
	for _, v := range volumes {
		want = append(want, v.Name)
	}
	got := strings.Fields(s.Run("ls", "-A", s.pool.Spec.ForProvider.Path))
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		s.t.Errorf("the pool holds %q, want %q", got, want)
	}
}

// waitStaging waits until that many images are on their way into staging files.
func (s site) waitStaging(count int) {
	s.t.Helper()
	s.Eventually(func() error {
		if got := strings.Fields(s.Run("find", s.pool.Spec.ForProvider.Path, "-name", "*.image", "-size", "+1M")); len(got) != count {
			return fmt.Errorf("the staging files are %q, want %d", got, count)
		}
		return nil
	})
}

func TestImagesOfOtherHypervisorsAndArchivesAreImported(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	disk := rawImage(8)
	cases := map[string]struct {
		command, member, format, capacity string
		wantFormat                        string
	}{
		"vmdk":      {command: toImage + "vmdk in out", wantFormat: "qcow2"},
		"streamed":  {command: toStreamed + "out", format: "raw", capacity: "12Mi", wantFormat: "raw"},
		"vhd":       {command: toImage + "vpc -o force_size in a; gzip -1 <a >out", capacity: "1Gi", wantFormat: "qcow2"},
		"fixed-vhd": {command: toImage + "vpc -o subformat=fixed,force_size in out", capacity: "8Mi", wantFormat: "raw"},
		"vhdx":      {command: toImage + "vhdx in a; zstd -q <a >out", wantFormat: "qcow2"},
		"vdi":       {command: toImage + "vdi in out", wantFormat: "qcow2"},
		"to-raw":    {command: toImage + "qcow2 -c in out", format: "raw", wantFormat: "raw"},
		"to-qcow2":  {command: "gzip -1 <in >out", format: "qcow2", wantFormat: "qcow2"},
		"ova":       {command: toStreamed + "a.vmdk; echo '<Envelope/>' >a.ovf; sha256sum a.* >a.mf; tar -cf out a.ovf a.vmdk a.mf", wantFormat: "qcow2"},
		"box":       {command: toImage + "qcow2 in box.img; echo {} >metadata.json; tar -czf out ./metadata.json ./box.img", wantFormat: "qcow2"},
		"member":    {command: "qemu-img create -f vdi a.vdi 1M; mv in b.raw; tar -cf out a.vdi b.raw", member: "b.raw", wantFormat: "raw"},
		"signed":    {command: "gzip -1 <in >out; echo '# signature' >>out", wantFormat: "raw"},
	}
	volumes := map[string]*v1alpha1.Volume{}
	for name, c := range cases {
		served := s.made(disk, c.command)
		p := from(serve(t, sending(served)))
		if c.capacity != "" {
			p = sized(p, c.capacity)
		}
		p.Format, p.Source.Member, p.Source.Checksum = c.format, c.member, checksum(served)
		volumes[name] = s.add(name, p)
	}
	for name, c := range cases {
		s.run(name, func(s site) {
			s.WaitReady(volumes[name])
			s.wantStatus(volumes[name], c.wantFormat, cmp.Or(c.capacity, "8Mi"))
			s.wantDisk(volumes[name], disk)
		})
	}
	s.wantOnly(slices.Collect(maps.Values(volumes))...)
	s.wantNoWarnings()
}

func TestUnsafeOrBrokenImageIsRefusedOnceAndLeavesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	disk := rawImage(4)
	streamed := s.made(disk, toStreamed+"out")
	garbled := slices.Concat(streamed[:mib/2], make([]byte, 4096), streamed[mib/2+4096:])
	cases := map[string]struct {
		served         []byte
		format, phrase string
	}{
		"text":      {served: []byte("Not Found\n"), phrase: "is text"},
		"list":      {served: s.made(disk, "sha256sum in >out"), phrase: "list of checksums"},
		"cpio":      {served: s.made(disk, "echo in | cpio --quiet -o -H odc >out"), phrase: "cpio archive"},
		"parent":    {served: s.made(streamed, "qemu-img create -f vmdk -b $PWD/in -F vmdk out"), phrase: "names a parent"},
		"path":      {served: s.made(streamed, "mkdir a; cd a; tar -P -cf ../out ../in"), phrase: "leaves its folder"},
		"two-disks": {served: s.made(streamed, "cp in b; tar -cf out in b"), phrase: "set source.member"},
		"cut-vmdk":  {served: streamed[:len(streamed)/2], phrase: "truncated"},
		"cut-qcow2": {served: s.qcow2Image(4)[:mib], phrase: "truncated"},
		"garbled":   {served: garbled, phrase: "cannot convert"},
		"bomb":      {served: s.made(nil, "qemu-img create -f qcow2 a 1M; truncate --size 64M a; zstd -q <a >out"), phrase: "unpacks to more"},
		"nested":    {served: s.made(disk, "qemu-img create -f qcow2 -b $PWD/in -F raw a; "+toImage+"vmdk a out"), format: "raw", phrase: "backing file"},
	}
	var requests atomic.Int32
	volumes := map[string]*v1alpha1.Volume{}
	for name, c := range cases {
		p := from(serve(t, func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			sending(c.served)(w, r)
		}))
		p.Format = c.format
		volumes[name] = s.add(name, p)
	}
	for name, c := range cases {
		s.run(name, func(s site) {
			s.WaitReason(volumes[name], v1alpha1.ReasonInvalid, c.phrase)
			s.Reconcile(1, volumes[name])
			s.wantNoTrace(volumes[name])
		})
	}
	s.wantOnly()
	if got := int(requests.Load()); got != len(cases) {
		t.Errorf("%d images were fetched %d times", len(cases), got)
	}

	// The advice of two messages, followed to the end.
	text, two := volumes["text"], volumes["two-disks"]
	s.Update(text, func() { text.Spec.ForProvider.Source.Verbatim = true })
	s.Update(two, func() { two.Spec.ForProvider.Source.Member = "b" })
	s.WaitReady(text, two)
	s.wantBytes(s.path(text), cases["text"].served)
	s.wantDisk(two, disk)
}

func TestPublishedChecksumIsCheckedAndVerbatimKeepsTheBytes(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	initrd := s.made(rawImage(2), "echo in | cpio --quiet -o -H newc >a; gzip -1 <a >out; zstd -q <a >>out")
	list := func(content []byte) string {
		return serve(t, sending(fmt.Appendf(nil, "SHA256 (initrd.img) = %s\r\n", strings.TrimPrefix(checksum(content), "sha256:")))) + "/CHECKSUM"
	}
	p := from(serve(t, sending(initrd)) + "/initrd.img")
	p.Source.Verbatim, p.Source.ChecksumURL = true, list(nil)

	v := s.add("initrd", p)
	s.WaitReason(v, v1alpha1.ReasonInvalid, checksum(initrd), "source.checksumURL")
	s.wantNoTrace(v)
	s.Update(v, func() { v.Spec.ForProvider.Source.ChecksumURL = list(initrd) })
	s.WaitReady(v)
	s.wantBytes(s.path(v), initrd)
}

func TestConversionThatCannotFitIsNotBegunAndWaitsForRoom(t *testing.T) {
	t.Parallel()
	s := newSmallSite(t, "6m")
	// The image is small, and its data is not. The empty one fits, however large its disk.
	served := s.made(bytes.Repeat([]byte("Z"), 16*mib), toStreamed+"out")
	empty := s.ready("empty", from(serve(t, sending(s.made(nil, "qemu-img create -f vmdk out 4G")))))
	var requests atomic.Int32
	v := s.add("disk", from(serve(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		sending(served)(w, r)
	})))
	s.WaitReason(v, v1alpha1.ReasonImporting, "at least 16Mi", "tried again after 2s")
	s.wantOnly(empty)
	if conversions := s.Calls("call=StorageVolCreateXMLFrom"); conversions != 1 || requests.Load() != 1 {
		t.Errorf("got %d conversions and %d requests, want one of each", conversions, requests.Load())
	}

	s.Run("mount", "-o", "remount,size=40m", s.pool.Spec.ForProvider.Path)
	s.WaitReady(v)
	s.Run("qemu-io", "-r", "-f", "qcow2", "-c", "read -P 0x5a 0 16M", s.path(v))
	s.wantOnly(empty, v)
}

func TestStagingFilesOutlastNeitherADeletionNorACutConnection(t *testing.T) {
	t.Parallel()
	s := newSiteAlone(t)
	disk := rawImage(8)
	g := newGate(t, s.made(disk, toStreamed+"out"))
	deleted, cut := s.add("deleted", from(g.url)), s.add("cut", from(g.url))
	s.waitStaging(2)
	s.Remove(deleted)
	s.waitStaging(1)

	s.KillDaemon()
	s.waitCount("transfers", &g.held, 0)
	g.open()
	s.StartDaemon()
	s.WaitReady(cut)
	s.wantDisk(cut, disk)
	s.wantOnly(cut)
}

func TestStagingFilesDoNotOutlastAKilledProvider(t *testing.T) {
	s := newSiteAlone(t)
	disk, byHand := rawImage(8), []byte("put here by hand")
	served := s.made(disk, toStreamed+"out")
	g := newGate(t, served)
	waitForConversion, release := s.holdClones()
	converting := s.add("converting", from(serve(t, sending(served))))
	waitForConversion()
	resumed, deleted, replaced := s.add("resumed", from(g.url)), s.add("deleted", from(g.url)), s.add("replaced", from(g.url))
	s.waitStaging(4)

	harness.KillProvider(t)
	s.forget(converting, resumed, deleted)
	s.Delete(deleted)
	harness.StartProvider(t)
	// Its file has all its bytes, and still does not count.
	s.WaitReason(converting, v1alpha1.ReasonImporting, "still busy")
	s.WaitGone(deleted)
	s.waitCount("transfers", &g.held, 2)

	harness.Must(t, os.WriteFile(s.path(replaced), byHand, 0o600))
	release()
	g.open()
	s.WaitReady(converting, resumed)
	s.WaitReason(replaced, v1alpha1.ReasonConflict)
	s.wantDisk(converting, disk)
	s.wantDisk(resumed, disk)
	s.wantBytes(s.path(replaced), byHand)
	s.wantOnly(converting, resumed, replaced)
	s.Run("rm", s.path(replaced))
}
