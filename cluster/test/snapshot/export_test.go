//go:build e2e

package snapshot

import (
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/minio/minio-go/v7"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/s3"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// objects lists what the bucket shows of a Snapshot, and the uploads that were begun for it.
func (s *site) objects(store *minio.Client, of *v1alpha1.Snapshot) string {
	s.t.Helper()
	var names []string
	folder := s.Namespace + "/" + of.Name + "/"
	for object := range store.ListObjects(s.t.Context(), s3.Bucket, minio.ListObjectsOptions{Prefix: folder}) {
		harness.Must(s.t, object.Err)
		names = append(names, path.Base(object.Key))
	}
	// The lab's server lists uploads only by their whole keys.
	for _, name := range []string{"root.qcow2", "data.qcow2"} {
		for upload := range store.ListIncompleteUploads(s.t.Context(), s3.Bucket, folder+name, true) {
			harness.Must(s.t, upload.Err)
			names = append(names, "unfinished:"+name)
		}
	}
	return strings.Join(names, " ")
}

const exportedObjects = "SHA256SUMS data.qcow2 root.qcow2"

func (s *site) setSecret(key, value string) {
	s.t.Helper()
	s.Kubectl("patch", "secret", s3.Name, "--patch", fmt.Sprintf(`{"stringData": {%q: %q}}`, key, value))
}

func (s *site) fromURL(short string, source v1alpha1.ImageSource) *v1alpha1.Volume {
	s.t.Helper()
	v := s.Volume(short, v1alpha1.VolumeParameters{Pool: s.pool.Name, Source: &source})
	s.Create(v)
	return v
}

func (s *site) twoDisks() *v1alpha1.Domain {
	s.t.Helper()
	return s.machine("db", true, s.disk("root", "qcow2", "8Mi", 1), s.disk("data", "raw", "1Gi", 2))
}

func TestExportToS3(t *testing.T) {
	t.Parallel()
	s := newSite(t, harness.New(t))
	store, export := s.S3()
	db := s.twoDisks()

	const wrongKey = "not-the-secret-key"
	s.setSecret("secretAccessKey", wrongKey)
	snapshot := s.Snapshot("snap", db)
	snapshot.Spec.ForProvider.Export, snapshot.Spec.WriteConnectionSecretToReference = export, &xpv2.LocalSecretReference{Name: "where"}
	s.Create(snapshot)
	s.WaitReason(snapshot, v1alpha1.ReasonExportFailed, "the snapshot is taken", "403", "check accessKeyID and secretAccessKey")
	takenAt := *snapshot.Status.AtProvider.TakenAt
	said := s.Kubectl("get", "snapshots,events", "--output=yaml")
	wantFilled(t, s.Host, s.restore("early", snapshot, "root"), 1, "1M")

	// A value that comes from a file ends in a line break.
	s.setSecret("secretAccessKey", s3.SecretAccessKey+"\r\n")
	s.WaitReady(snapshot)
	want(t, "the instant", snapshot.Status.AtProvider.TakenAt.Equal(&takenAt), true)
	want(t, "the objects", s.objects(store, snapshot), exportedObjects)
	data, key := snapshot.Status.AtProvider.Disks[1], s.Namespace+"/"+snapshot.Name+"/data.qcow2"
	want(t, "the URL", data.URL, "s3://lab/"+key)
	s.WaitSecret(snapshot, map[string]string{"data.url": data.URL, "data.checksum": data.Checksum, "consistency": "Crash", "takenAt": takenAt.UTC().Format(time.RFC3339)})
	object, err := store.GetObject(t.Context(), s3.Bucket, key, minio.GetObjectOptions{})
	harness.Must(t, err)
	content, err := io.ReadAll(object)
	harness.Must(t, err)
	want(t, "the checksum", data.Checksum, fmt.Sprintf("sha256:%x", sha256.Sum256(content)))
	want(t, "the MiB sent for a disk of 1Gi that has 1Mi of data", len(content)>>20, 1)

	listed := v1alpha1.ImageSource{URL: data.URL, ChecksumURL: "s3://lab/" + path.Dir(key) + "/SHA256SUMS", CredentialsSecretRef: export.CredentialsSecretRef}
	imported := s.fromURL("imported", listed)
	s.WaitReady(imported)
	wantFilled(t, s.Host, imported, 2, "1M")

	// What goes missing is sent again for as long as the host has it.
	harness.Must(t, store.RemoveObject(t.Context(), s3.Bucket, key, minio.RemoveObjectOptions{}))
	s.Reconcile(1, snapshot)
	s.WaitEvent(snapshot, "ExportingAgain")
	s.WaitReady(snapshot)
	want(t, "the objects", s.objects(store, snapshot), exportedObjects)

	// A namesake, as in a rebuilt cluster whose host is new, neither replaces the export nor deletes it.
	other := newSite(t, harness.New(t))
	other.S3()
	namesake := other.Snapshot("snap", other.twoDisks())
	namesake.Name, namesake.Spec.ForProvider.Export = snapshot.Name, export
	other.Create(namesake)
	other.WaitReason(namesake, v1alpha1.ReasonConflict, "never overwritten")
	other.Remove(namesake)

	s.Update(snapshot, func() { snapshot.Spec.ForProvider.Export.KeepLocal = new(false) })
	s.WaitFor(snapshot, "no copy on the host", func() bool { return snapshot.Status.AtProvider.Disks[0].Volume == "" })
	s.WaitReady(snapshot)
	want(t, "the number of files", len(s.copiesIn(s.pool, snapshot)), 0)
	wantFilled(t, s.Host, s.restore("from-export", snapshot, "data"), 2, "1M")

	content[len(content)-1]++
	_, err = store.PutObject(t.Context(), s3.Bucket, key, strings.NewReader(string(content)), int64(len(content)), minio.PutObjectOptions{})
	harness.Must(t, err)
	damaged, absent := s.Restored("damaged", s.pool.Name, snapshot, "data"), listed
	absent.URL, absent.ChecksumURL = data.URL+".gone", ""
	s.Create(damaged)
	s.WaitReason(damaged, v1alpha1.ReasonInvalid, "checksum")
	s.WaitReason(s.fromURL("damaged-too", listed), v1alpha1.ReasonInvalid, "checksum")
	s.WaitReason(s.fromURL("absent", absent), v1alpha1.ReasonImporting, "NoSuchKey")
	want(t, "a damaged export has left a volume", strings.Contains(s.Virsh("vol-list", s.pool.Name), "damaged"), false)
	s.Reconcile(1, snapshot)
	s.WaitReason(snapshot, v1alpha1.ReasonLost, "no longer has all of it")

	said += s.Kubectl("get", "snapshots,volumes,events", "--output=yaml") + harness.ProviderLog(t)
	for _, secret := range []string{wrongKey, s3.SecretAccessKey, s3.AccessKeyID} {
		want(t, secret+" is shown", strings.Contains(said, secret), false)
	}
}

func TestExportGoesWithItsSnapshotUnlessItIsOutOfReach(t *testing.T) {
	t.Parallel()
	s := newSite(t, harness.New(t))
	store, export := s.S3()
	db := s.twoDisks()
	first, second, third := s.Snapshot("first", db), s.Snapshot("second", db), s.Snapshot("third", db)
	for _, snapshot := range []*v1alpha1.Snapshot{first, second, third} {
		snapshot.Spec.ForProvider.Export = export.DeepCopy()
		s.take(snapshot)
	}

	// A restore falls back on the export.
	s.Run("rm", s.pathOf(first.Status.AtProvider.Disks[0]))
	s.Reconcile(1, first)
	s.WaitReason(first, v1alpha1.ReasonLost, "restores can still read its export")
	wantFilled(t, s.Host, s.restore("again", first, "root"), 1, "1M")

	s.setSecret("accessKeyID", "nobody")
	s.Delete(first, second)
	s.WaitReason(first, v1alpha1.ReasonExportFailed, "deleting the export", "drop export")
	s.Update(second, func() { second.Spec.ForProvider.Export = nil })
	s.WaitGone(second)
	s.setSecret("accessKeyID", s3.AccessKeyID)
	s.WaitGone(first)

	// A Secret may go before its Snapshots.
	s.Kubectl("delete", "secret", s3.Name)
	s.WaitReason(third, v1alpha1.ReasonWaitingForDependency, "no Secret")
	s.Remove(third)
	for snapshot, objects := range map[*v1alpha1.Snapshot]string{first: "", second: exportedObjects, third: exportedObjects} {
		want(t, "the objects of "+snapshot.Name, s.objects(store, snapshot), objects)
		s.wantNoTrace(snapshot)
	}
}

func TestExportOutlivesItsNamespace(t *testing.T) {
	t.Parallel()
	s := newSite(t, harness.New(t))
	store, export := s.S3()
	snapshot := s.Snapshot("snap", s.twoDisks())
	snapshot.Spec.ForProvider.Export = export
	s.take(snapshot)

	// The Secret is made to outlast the Snapshot, as it may by chance.
	s.Kubectl("patch", "secret", s3.Name, "--type=merge", "--patch", `{"metadata": {"finalizers": ["example.org/hold"]}}`)
	defer s.Kubectl("patch", "secret", s3.Name, "--type=merge", "--patch", `{"metadata": {"finalizers": null}}`)
	s.Kubectl("delete", "namespace", s.Namespace, "--wait=false")
	s.WaitGone(snapshot)
	want(t, "the objects", s.objects(store, snapshot), exportedObjects)
}

// stalling serves through a handler, but holds the requests that match for as long as their clients wait.
type stalling struct {
	http.Handler
	matches  func(*http.Request) bool
	on, held atomic.Bool
}

func (s *stalling) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !s.on.Load() || !s.matches(r) {
		s.Handler.ServeHTTP(w, r)
		return
	}
	_, _ = io.Copy(io.Discard, r.Body)
	s.held.Store(true)
	<-r.Context().Done()
}

func (s *stalling) wait(t *testing.T) {
	t.Helper()
	harness.Eventually(t, func() error { return harness.Contains(fmt.Sprint("held: ", s.held.Swap(false)), "true") })
}

func TestCutExportLeavesNothingThatLooksComplete(t *testing.T) {
	s := newSite(t, harness.New(t))
	store, export := s.S3()
	// This takes more than one part of an upload.
	data := s.disk("data", "qcow2", "1Gi", 0)
	s.fill(data, 2, "65M")
	db := s.machine("db", true, s.disk("root", "qcow2", "8Mi", 1), data)
	front := &stalling{
		Handler: httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: s3.Address}),
		matches: func(r *http.Request) bool { return r.Method == http.MethodPut && path.Base(r.URL.Path) == "data.qcow2" },
	}
	server := httptest.NewServer(front)
	defer server.Close()
	defer s.setSecret("endpoint", "http://"+s3.Address)
	s.setSecret("endpoint", server.URL)

	front.on.Store(true)
	cut, deleted := s.Snapshot("cut", db), s.Snapshot("deleted", db)
	for _, snapshot := range []*v1alpha1.Snapshot{cut, deleted} {
		snapshot.Spec.ForProvider.Export = export.DeepCopy()
		s.Create(snapshot)
		front.wait(t)
		s.WaitReason(snapshot, v1alpha1.ReasonExporting)
		want(t, "the URL", snapshot.Status.AtProvider.Disks[0].URL, "")
	}
	harness.KillProvider(t)
	want(t, "the objects", s.objects(store, cut), "unfinished:root.qcow2 unfinished:data.qcow2")
	s.Delete(deleted)
	front.on.Store(false)
	harness.StartProvider(t)
	s.WaitReady(cut)
	s.WaitGone(deleted)
	want(t, "the objects", s.objects(store, cut), exportedObjects)
	want(t, "the objects of the deleted snapshot", s.objects(store, deleted), "")
	exported := cut.Status.AtProvider.Disks[1]
	imported := s.fromURL("imported", v1alpha1.ImageSource{URL: exported.URL, Checksum: exported.Checksum, CredentialsSecretRef: export.CredentialsSecretRef})
	s.WaitReady(imported)
	wantFilled(t, s.Host, imported, 2, "65M")
}

func TestExportToRegistry(t *testing.T) {
	t.Parallel()
	images := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	var layers atomic.Int32
	front := &stalling{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if user, password, _ := r.BasicAuth(); user != "backups" || password != "right-password" {
				w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
				http.Error(w, "no login for "+password, http.StatusUnauthorized)
				return
			}
			images.ServeHTTP(w, r)
		}),
		matches: func(r *http.Request) bool { return r.Method == http.MethodPatch && layers.Add(1) == 2 },
	}
	server, inside := httptest.NewServer(front), httptest.NewServer(images)
	t.Cleanup(server.Close)
	t.Cleanup(inside.Close)
	tags := func() string {
		list, _ := crane.ListTags(inside.Listener.Addr().String() + "/team/backups")
		return strings.Join(list, " ")
	}
	s := newSite(t, harness.New(t))
	s.Kubectl("create", "secret", "generic", s3.Name, "--from-literal=username=backups", "--from-literal=password=wrong-password")
	snapshot, repository := s.Snapshot("snap", s.twoDisks()), "oci://"+server.Listener.Addr().String()+"/team/backups"
	snapshot.Spec.ForProvider.Export = &v1alpha1.SnapshotExport{URL: repository, CredentialsSecretRef: &v1alpha1.Reference{Name: s3.Name}, KeepLocal: new(false)}
	s.Create(snapshot)
	want(t, "the password is shown", strings.Contains(s.WaitReason(snapshot, v1alpha1.ReasonExportFailed, "401", "check the Secret"), "wrong-password"), false)

	front.on.Store(true)
	s.setSecret("password", "right-password")
	front.wait(t)
	want(t, "the tags while the second disk is sent", tags(), "")
	server.CloseClientConnections()
	s.WaitReady(snapshot)
	want(t, "the tags", tags(), snapshot.Name+".data "+snapshot.Name+".root")

	data := snapshot.Status.AtProvider.Disks[1]
	want(t, "the URL", data.URL, repository+":"+snapshot.Name+".data")
	imported := s.fromURL("imported", v1alpha1.ImageSource{URL: data.URL, Checksum: data.Checksum, CredentialsSecretRef: &v1alpha1.Reference{Name: s3.Name}})
	s.WaitReady(imported)
	wantFilled(t, s.Host, imported, 2, "1M")
	wantFilled(t, s.Host, s.restore("restored", snapshot, "root"), 1, "1M")
	s.Remove(snapshot)
	want(t, "the tags", tags(), "")
}
