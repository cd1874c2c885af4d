package hypervisor

import (
	"context"
	"encoding/xml"
	"fmt"
	"slices"

	"github.com/digitalocean/go-libvirt"
	"github.com/google/uuid"
	"libvirt.org/go/libvirtxml"
)

// Run numbers the domain's QEMU process, as it was when the domain was looked up. The numbers start again when the host boots.
func (d Domain) Run() int32 {
	return d.handle.ID
}

// UUID is the domain's.
func (d Domain) UUID() string {
	return uuid.UUID(d.handle.UUID).String()
}

// BeginBackup has QEMU copy disks as they are at this instant, each into a new qcow2 file. The files are keyed by device name.
// libvirt refuses a file that exists, and deletes all of them if the job fails. The job outlives the connection and the daemon.
func (c *Conn) BeginBackup(ctx context.Context, d Domain, files map[string]string) error {
	disks := &libvirtxml.DomainBackupPushDisks{}
	for target, file := range files {
		disks.Disks = append(disks.Disks, libvirtxml.DomainBackupPushDisk{
			Name: target, Backup: "yes", Driver: &libvirtxml.DomainBackupDiskDriver{Type: "qcow2"},
			Target: &libvirtxml.DomainDiskSource{File: &libvirtxml.DomainDiskSourceFile{File: file}},
		})
	}
	text, err := (&libvirtxml.DomainBackup{Push: &libvirtxml.DomainBackupPush{Disks: disks}}).Marshal()
	if err != nil {
		return fmt.Errorf("render the backup of domain %q: %w", d.Name(), err)
	}
	return mutate(ctx, c, "DomainBackupBegin", func(l *libvirt.Libvirt) error { return l.DomainBackupBegin(d.handle, text, nil, 0) })
}

// IsBackingUpTo says whether the domain has a backup job that writes that file.
func (c *Conn) IsBackingUpTo(ctx context.Context, d Domain, file string) (bool, error) {
	text, err := read(ctx, c, "DomainBackupGetXMLDesc", func(l *libvirt.Libvirt) (string, error) { return l.DomainBackupGetXMLDesc(d.handle, 0) })
	if hasCode(err, libvirt.ErrNoDomainBackup, libvirt.ErrNoDomain, libvirt.ErrOperationInvalid) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	var backup libvirtxml.DomainBackup
	if err := backup.Unmarshal(text); err != nil {
		return false, fmt.Errorf("read the backup job of domain %q: %w", d.Name(), err)
	}
	return backup.Push != nil && backup.Push.Disks != nil && slices.ContainsFunc(backup.Push.Disks.Disks, func(disk libvirtxml.DomainBackupPushDisk) bool {
		return disk.Target != nil && disk.Target.File != nil && disk.Target.File.File == file
	}), nil
}

// AbortBackup asks a domain's backup job to end.
func (c *Conn) AbortBackup(ctx context.Context, d Domain) error {
	return mutate(ctx, c, "DomainAbortJob", func(l *libvirt.Libvirt) error { return l.DomainAbortJob(d.handle) })
}

// MayBackUp is false while a running domain has a long job, such as a migration or another backup.
func (c *Conn) MayBackUp(ctx context.Context, d Domain) (bool, error) {
	return read(ctx, c, "DomainGetJobStats", func(l *libvirt.Libvirt) (bool, error) {
		kind, _, err := l.DomainGetJobStats(d.handle, 0)
		return libvirt.DomainJobType(kind) == libvirt.DomainJobNone, err
	})
}

// BackupFailure says why a running domain's last job failed. It is empty if that did not fail, and after a restart of the daemon.
func (c *Conn) BackupFailure(ctx context.Context, d Domain) (string, error) {
	return read(ctx, c, "DomainGetJobStats", func(l *libvirt.Libvirt) (string, error) {
		kind, stats, err := l.DomainGetJobStats(d.handle, libvirt.DomainJobStatsCompleted|libvirt.DomainJobStatsKeepCompleted)
		for _, stat := range stats {
			if text, isText := stat.Value.I.(string); isText && stat.Field == libvirt.DomainJobErrmsg {
				return text, err
			}
		}
		return map[libvirt.DomainJobType]string{libvirt.DomainJobFailed: "it failed", libvirt.DomainJobCancelled: "it was aborted"}[libvirt.DomainJobType(kind)], err
	})
}

// DiskCapacity is the size that a running guest sees of the disk with that device name.
func (c *Conn) DiskCapacity(ctx context.Context, d Domain, target string) (uint64, error) {
	return read(ctx, c, "DomainGetBlockInfo", func(l *libvirt.Libvirt) (uint64, error) {
		_, capacity, _, err := l.DomainGetBlockInfo(d.handle, target, 0)
		return capacity, err
	})
}

// Freeze has a guest's agent freeze its file systems, and gives their number. They stay frozen until Thaw, whatever becomes of the caller.
// It can take long, so it belongs on a dedicated connection, after PingAgent.
func (c *Conn) Freeze(ctx context.Context, d Domain) (int32, error) {
	return mutateFor(ctx, c, "DomainFsfreeze", func(l *libvirt.Libvirt) (int32, error) { return l.DomainFsfreeze(d.handle, nil, 0) })
}

// Thaw gives the number of file systems that were still frozen. It belongs on a dedicated connection.
func (c *Conn) Thaw(ctx context.Context, d Domain) (int32, error) {
	return mutateFor(ctx, c, "DomainFsthaw", func(l *libvirt.Libvirt) (int32, error) { return l.DomainFsthaw(d.handle, nil, 0) })
}

// IsAgentRefusal says whether a call to a guest's agent was turned down for good: by the agent itself, or because the domain has none.
func IsAgentRefusal(err error) bool {
	return IsRefused(err) && !IsAgentSilent(err) && !hasCode(err, libvirt.ErrOperationTimeout, libvirt.ErrOperationInvalid)
}

const backupNamespace = "https://libvirt.m.crossplane.io/snapshot"

// MarkRun leaves a word of letters and digits on a domain's QEMU process. It is gone with that process, and outlasts a restart of the daemon.
func (c *Conn) MarkRun(ctx context.Context, d Domain, mark string) error {
	return c.SetLiveDomainMetadata(ctx, d, Metadata{Namespace: backupNamespace, Prefix: "snapshot", XML: "<attempt>" + mark + "</attempt>"})
}

// RunMark gives the last mark on the domain's present QEMU process. It is empty if there is none.
func (c *Conn) RunMark(ctx context.Context, d Domain) (mark string, err error) {
	text, err := read(ctx, c, "DomainGetMetadata", func(l *libvirt.Libvirt) (string, error) {
		return l.DomainGetMetadata(d.handle, int32(libvirt.DomainMetadataElement), libvirt.OptString{backupNamespace}, libvirt.DomainAffectLive)
	})
	if hasCode(err, libvirt.ErrNoDomainMetadata, libvirt.ErrNoDomain, libvirt.ErrOperationInvalid) {
		return "", nil
	}
	if err == nil {
		err = xml.Unmarshal([]byte(text), &mark)
	}
	return mark, err
}
