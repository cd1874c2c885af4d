package snapshot

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
	"github.com/providerlibvirt/provider-libvirt/internal/snapshot"
)

// report fills in status. It tells of no instant and no copy before they are proven.
func (e *external) report() {
	status := &e.resource.Status.AtProvider
	if status.Domain = e.state.Domain; e.state.Phase != snapshot.Complete {
		return
	}
	status.TakenAt, status.Consistency, status.Disks = new(metav1.NewTime(e.state.TakenAt)), e.state.Consistency, nil
	for _, disk := range e.state.Disks {
		status.Disks = append(status.Disks, v1alpha1.SnapshotDisk{
			Name: disk.Name, Pool: disk.Pool, Volume: disk.Volume, Capacity: storagexml.Size(disk.Capacity), URL: disk.URL, Checksum: disk.Checksum,
		})
	}
	if e.spec.Export == nil {
		e.reportNoExport()
	}
}

func (e *external) reportNoExport() {
	for i := range e.resource.Status.AtProvider.Disks {
		disk := &e.resource.Status.AtProvider.Disks[i]
		disk.URL, disk.Checksum = "", ""
	}
}

func (e *external) details() map[string]string {
	details := map[string]string{"takenAt": e.state.TakenAt.UTC().Format(time.RFC3339), "consistency": string(e.state.Consistency)}
	for _, disk := range e.resource.Status.AtProvider.Disks {
		if disk.URL != "" {
			details[disk.Name+".url"], details[disk.Name+".checksum"] = disk.URL, disk.Checksum
		}
	}
	return details
}
