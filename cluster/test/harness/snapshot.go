package harness

import (
	"context"
	"sync"

	"github.com/minio/minio-go/v7"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/s3"
)

// Snapshot copies every writable disk of a Domain.
func (e *Env) Snapshot(short string, of *v1alpha1.Domain) *v1alpha1.Snapshot {
	return &v1alpha1.Snapshot{ObjectMeta: e.Meta(short), Spec: v1alpha1.SnapshotSpec{
		ManagedResourceSpec: e.Spec(), ForProvider: v1alpha1.SnapshotParameters{DomainRef: Ref(of)},
	}}
}

// Restored is a volume in a pool that is filled from one disk of a Snapshot.
func (e *Env) Restored(short, pool string, from *v1alpha1.Snapshot, disk v1alpha1.SnapshotDiskName) *v1alpha1.Volume {
	return e.Volume(short, v1alpha1.VolumeParameters{Pool: pool, CloneFrom: &v1alpha1.VolumeOrigin{SnapshotRef: &v1alpha1.SnapshotReference{Name: from.Name, Disk: disk}}})
}

// Snapshots returns the namespace's Snapshots.
func (e *Env) Snapshots() (snapshots []*v1alpha1.Snapshot) {
	e.t.Helper()
	var list v1alpha1.SnapshotList
	Must(e.t, e.Client.List(background(e.t), &list, client.InNamespace(e.Namespace)))
	for i := range list.Items {
		snapshots = append(snapshots, &list.Items[i])
	}
	return snapshots
}

// DeleteSnapshotsAtEnd has the namespace's schedules and Snapshots deleted when the test ends, while their hosts and Secrets are still there.
func (e *Env) DeleteSnapshotsAtEnd() {
	e.t.Cleanup(func() {
		Must(e.t, e.Client.DeleteAllOf(background(e.t), &v1alpha1.SnapshotSchedule{}, client.InNamespace(e.Namespace)))
		e.Delete(e.Resources()...)
		for _, snapshot := range e.Snapshots() {
			e.Remove(snapshot)
		}
	})
}

// startS3 keeps parallel tests from starting two servers.
var startS3 = sync.OnceValue(func() error { return s3.Start(context.Background()) })

// S3 starts the lab's S3 server, and gives the namespace its Secret. The export is to a folder of the test's own.
func (e *Env) S3() (*minio.Client, *v1alpha1.SnapshotExport) {
	e.t.Helper()
	Must(e.t, startS3())
	_, err := e.TryKubectl(s3.Secret(e.Namespace), "apply", "--filename=-")
	Must(e.t, err)
	store, err := s3.Client()
	Must(e.t, err)
	return store, &v1alpha1.SnapshotExport{URL: "s3://" + s3.Bucket + "/" + e.Namespace, CredentialsSecretRef: &v1alpha1.Reference{Name: s3.Name}}
}
