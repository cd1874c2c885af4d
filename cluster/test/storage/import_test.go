//go:build e2e

package storage_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/klauspost/compress/zstd"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func TestAwkwardServerStillGivesExactSparseBytes(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	content := append(rawImage(16), 0, 0, 0)
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch next := map[string]string{"/first": "/second", "/second": "/image"}[r.URL.Path]; {
		case r.Method != http.MethodGet:
			w.WriteHeader(http.StatusMethodNotAllowed)
		case next != "":
			http.Redirect(w, r, next, http.StatusFound)
		default:
			for chunk := range slices.Chunk(content, 7919) {
				_, _ = w.Write(chunk)
				_ = http.NewResponseController(w).Flush()
			}
		}
	})

	v := s.ready("raw", from(url+"/first"))

	s.wantBytes(s.path(v), content)
	var info syscall.Stat_t
	harness.Must(t, syscall.Stat(s.path(v), &info))
	if allocated := info.Blocks * 512; allocated > int64(len(content))*55/100 || info.Mode&0o777 != 0o600 {
		t.Errorf("an image of %d bytes, half of them zeros, takes %d with mode %o", len(content), allocated, info.Mode)
	}
	if v.Status.AtProvider.Progress != "100%" {
		t.Errorf("progress is %q", v.Status.AtProvider.Progress)
	}
	s.wantNoWarnings()
}

func TestCompressionAndFormatAreReadFromTheBytes(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	content := s.qcow2Image(2)
	volumes := []*v1alpha1.Volume{}
	for name, command := range map[string]string{
		"disk.gz": "gzip <in >out", "disk.bz2": "bzip2 <in >out", "disk.xz": "xz -1 <in >out", "plain.raw.gz": "cp in out", "gzip.iso": "gzip <in >out",
	} {
		archive := s.made(content, command)
		p := from(serve(t, sending(archive)) + "/" + name)
		p.Source.Checksum = checksum(archive)
		volumes = append(volumes, s.add(name, p))
	}
	volumes = append(volumes, s.add("disk.zst", from(serve(t, sending(zstdOf(t, content)))+"/disk.zst")))
	for _, v := range volumes {
		s.WaitReady(v)
		s.wantBytes(s.path(v), content)
		s.wantStatus(v, "qcow2", "2Mi")
	}

	iso := rawImage(2)
	copy(iso[32768:], "\x01CD001\x01")
	s.wantStatus(s.ready("iso", sized(from(serve(t, sending(iso))+"/disk.qcow2"), "3Mi")), "iso", "3Mi")
	tiny := s.made(nil, "qemu-img create -f qcow2 -o cluster_size=4096 out 1M")
	s.wantBytes(s.path(s.ready("tiny", from(serve(t, sending(tiny))))), tiny)
}

func TestBadImageNeverBecomesReadyAndLeavesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	raw, qcow2 := rawImage(4), s.qcow2Image(4)
	archive := s.made(raw, "gzip <in >out")
	served := func(content []byte) parameters { return from(serve(t, sending(content))) }
	wrongSum, wrongFormat := served(raw), served(qcow2)
	wrongSum.Source.Checksum, wrongFormat.Format = checksum(qcow2), "raw"
	wrongFormat.Source.Verbatim = true

	cases := map[string]struct {
		parameters
		reason xpv2.ConditionReason
		phrase string
	}{
		"truncated": {served(archive[:len(archive)/2]), v1alpha1.ReasonImporting, "gzip archive is truncated"},
		"missing":   {from(serve(t, http.NotFound)), v1alpha1.ReasonImporting, "404 Not Found"},
		"checksum":  {wrongSum, v1alpha1.ReasonInvalid, checksum(raw)},
		"page":      {served([]byte("<html><body>Not found</body></html>")), v1alpha1.ReasonInvalid, "web page"},
		"backed":    {served(s.made(raw, "qemu-img create -f qcow2 -b $PWD/in -F raw out")), v1alpha1.ReasonInvalid, "names a backing file"},
		"data-file": {served(s.made(nil, "qemu-img create -f qcow2 -o data_file=in out 1M")), v1alpha1.ReasonInvalid, "external data file"},
		"format":    {wrongFormat, v1alpha1.ReasonInvalid, "drop verbatim to convert it"},
		"small":     {sized(served(qcow2), "2Mi"), v1alpha1.ReasonInvalid, "capacity 2Mi is less than the 4Mi of the image"},
		"unpacked":  {sized(served(archive), "2Mi"), v1alpha1.ReasonInvalid, "raise capacity"},
	}
	for name, c := range cases {
		s.run(name, func(s site) {
			v := s.add(name, c.parameters)
			s.WaitReason(v, c.reason, c.phrase)
			if c.reason == v1alpha1.ReasonInvalid {
				s.wantNoTrace(v)
			}
			s.Remove(v)
			s.wantNoTrace(v)
		})
	}
}

func TestCorrectedURLRetriesAFailedImportAndNeverRepeatsAFinishedOne(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	content := rawImage(2)
	v := s.add("disk", from(serve(t, sending([]byte("<html>")))))
	point := func(url string) { s.Update(v, func() { v.Spec.ForProvider.Source.URL = url }) }
	s.WaitReason(v, v1alpha1.ReasonInvalid)

	stalled := newGate(t, rawImage(4))
	point(stalled.url)
	s.waitHalf(v)
	point(serve(t, sending(content)))
	s.WaitReady(v)
	s.waitCount("transfers from the old URL", &stalled.held, 0)

	point(serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a finished volume was fetched again") }))
	s.WaitReady(v)
	s.Reconcile(2, v)
	s.wantBytes(s.path(v), content)
}

func TestCutDownloadIsImportedAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	content := rawImage(8)
	var requests atomic.Int32
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) > 1 {
			sending(content)(w, r)
			return
		}
		// Data where the image has zeros would survive a refill that skips them.
		_, _ = w.Write(slices.Repeat([]byte{0xff}, 10*mib))
		panic(http.ErrAbortHandler)
	})
	s.wantBytes(s.path(s.ready("disk", from(url))), content)
}

func TestImportsAreBoundedPerHostAndStopWithTheirResource(t *testing.T) {
	t.Parallel()
	s := newSiteAlone(t)
	g := newGate(t, rawImage(4))
	var running []*v1alpha1.Volume
	for i := range 4 {
		running = append(running, s.add(fmt.Sprint("running", i), from(g.url)))
	}
	s.waitCount("transfers", &g.held, 4)
	queued := s.add("queued", from(g.url))
	s.WaitReason(queued, v1alpha1.ReasonImporting, "once fewer than 4 others")
	s.ready("blank", blank("1Mi", ""))
	s.waitCount("requests", &g.requests, 4)

	for _, v := range running {
		s.waitHalf(v)
	}
	for _, v := range running {
		s.Remove(v)
		s.wantNoTrace(v)
	}
	s.waitCount("transfers", &g.held, 1)
	g.open()
	s.WaitReady(queued)
}

func TestCredentialsOpenAPrivateServerAndShowNowhere(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	content, password, signature := rawImage(2), "password-"+s.Namespace, "signature-"+s.Namespace
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); given != password {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		sending(content)(w, r)
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)

	p := from(strings.Replace(server.URL, "://", "://user:wrong-"+password+"@", 1) + "/disk?sig=" + signature)
	secret := &corev1.Secret{ObjectMeta: s.Meta("mirror")}
	p.Source.CredentialsSecretRef = harness.Ref(secret)
	v := s.add("disk", p)
	shown := s.WaitReason(v, v1alpha1.ReasonWaitingForDependency, "there is no Secret")
	s.Create(secret)
	shown += s.WaitReason(v, v1alpha1.ReasonImporting, "put ca.crt in the Secret")
	s.Update(secret, func() {
		secret.Data = map[string][]byte{"ca.crt": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})}
	})
	shown += s.WaitReason(v, v1alpha1.ReasonImporting, "401 Unauthorized", server.URL+"/disk")
	s.Update(secret, func() { secret.StringData = map[string]string{"username": "user", "password": password} })
	s.WaitReady(v)

	s.wantBytes(s.path(v), content)
	shown += fmt.Sprint(v.Status, s.Events(), s.record(v), harness.ProviderLog(t))
	for _, value := range []string{password, signature} {
		if strings.Contains(shown, value) {
			t.Errorf("%q is in a condition, an event, the record or the log", value)
		}
	}
}

func TestContainerDiskIsImportedFromARegistry(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	content := s.qcow2Image(4)
	tag := strings.TrimPrefix(serve(t, registry.New(registry.Logger(log.New(io.Discard, "", 0))).ServeHTTP), "http://") + "/disks/debian:12"
	container, err := crane.Image(map[string][]byte{"disk/debian.qcow2": content})
	harness.Must(t, err)
	harness.Must(t, crane.Push(container, tag))

	v := s.ready("disk", from("oci://"+tag))

	s.wantBytes(s.path(v), content)
	s.wantStatus(v, "qcow2", "4Mi")
}

func TestFileImagesComeOnlyFromTheImageFolderAndOnlyForClusterConfigs(t *testing.T) {
	t.Parallel()
	host := harness.NewHost(t, harness.HostOptions{TCP: true})
	s := newSiteOn(t, host)
	content := rawImage(2)
	inside, outside := filepath.Join(layout.WWW, s.Name("disk.img")), filepath.Join(harness.Dir(t), "disk.img")
	for _, file := range []string{inside, outside} {
		harness.Must(t, os.WriteFile(file, content, 0o644))
		t.Cleanup(func() { harness.Must(t, os.Remove(file)) })
	}

	s.wantBytes(s.path(s.ready("inside", from("file://"+inside))), content)
	s.WaitReason(s.add("outside", from("file://"+outside)), v1alpha1.ReasonInvalid, "outside the provider's --image-dir")

	config := &v1alpha1.ProviderConfig{ObjectMeta: s.Meta("own")}
	config.Spec.URI = host.Machine.RemoteURI("tcp")
	tenant := s.volume("tenant", from("file://"+inside))
	tenant.Spec.ProviderConfigReference = &xpv2.ProviderConfigReference{Kind: "ProviderConfig", Name: config.Name}
	s.Create(config, tenant)
	s.WaitReason(tenant, v1alpha1.ReasonInvalid, "namespaced ProviderConfig gives no access to file://")
	s.wantNoTrace(tenant)
	s.Update(tenant, func() {
		tenant.Spec.ForProvider.Source = &v1alpha1.ImageSource{URL: serve(t, sending(content)), ChecksumURL: "file://" + inside + ".sha256"}
	})
	s.WaitReason(tenant, v1alpha1.ReasonInvalid, ".sha256: a namespaced ProviderConfig gives no access to file://")
}

func zstdOf(t *testing.T, content []byte) []byte {
	encoder, err := zstd.NewWriter(nil)
	harness.Must(t, err)
	return encoder.EncodeAll(content, nil)
}
