package storage

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/records"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
	"github.com/providerlibvirt/provider-libvirt/internal/storage/nfs"
)

// GeneratedVolume is a file that the provider makes for a domain, such as its cloud-init disk. It is a stored format.
type GeneratedVolume struct {
	Pool string `json:"pool"`
	Path string `json:"path"`
	// Complete is set after the upload. libvirt shows no difference between a cut upload and a complete one.
	Complete bool `json:"whole"`
}

// ID names the volume in its pool.
func (g GeneratedVolume) ID() hypervisor.VolumeID {
	return hypervisor.VolumeID{Pool: g.Pool, Name: path.Base(g.Path)}
}

// Is says whether both have one name in one pool.
func (g GeneratedVolume) Is(other GeneratedVolume) bool { return g.ID() == other.ID() }

type generatedState struct {
	Generated []GeneratedVolume `json:"generated"`
}

// Ledger lists a domain's generated volumes. They are made before the domain and removed after it,
// so the list cannot be in the domain's metadata: it is a record of its own.
type Ledger struct {
	Volumes []GeneratedVolume
	// Inherited is set while the record names an earlier owner of the domain.
	Inherited bool

	view   View
	domain string
}

// ledgerKey derives from the libvirt name alone, so that whoever adopts a domain finds its volumes.
func ledgerKey(domain string) records.Key[generatedState] {
	return records.Key[generatedState]{UUID: owner.Owner{Kind: "Domain", Name: domain}.SecretUUID("first-boot"), Of: "the list of generated volumes"}
}

// Ledger reads the ledger of the named domain.
func (v View) Ledger(ctx context.Context, domain string) (*Ledger, error) {
	l := &Ledger{view: v, domain: domain}
	record, err := ledgerKey(domain).Read(ctx, v.Conn)
	if record != nil {
		l.Volumes, l.Inherited = record.State.Generated, record.Owner != v.Owner
	}
	return l, err
}

func (l *Ledger) save(ctx context.Context) error {
	if l.Inherited = false; len(l.Volumes) == 0 {
		return ledgerKey(l.domain).Remove(ctx, l.view.Conn)
	}
	return ledgerKey(l.domain).Write(ctx, l.view.Conn, owner.NewRecord(l.view.Owner, generatedState{l.Volumes}))
}

func (l *Ledger) note(volume GeneratedVolume) {
	l.Volumes = append(slices.DeleteFunc(l.Volumes, volume.Is), volume)
}

// GeneratedFile is a generated volume with its content.
type GeneratedFile struct {
	GeneratedVolume
	// Field names the file's source in messages.
	Field string
	Data  []byte
	pool  *hypervisor.Pool
}

// Place gives a file its place in a pool of files, and finds out whether it is complete there. It waits for a pool that is not mounted.
func (l *Ledger) Place(ctx context.Context, pool *hypervisor.Pool, name, field string, data []byte) (file *GeneratedFile, err error) {
	file = &GeneratedFile{GeneratedVolume: GeneratedVolume{Pool: pool.Name, Path: path.Join(pool.Definition.Target.Path, name)}, Field: field, Data: data, pool: pool}
	if i := slices.IndexFunc(l.Volumes, file.Is); i >= 0 && l.Volumes[i].Complete {
		file.Complete, err = l.view.exists(ctx, file.ID())
	}
	if err == nil && !file.Complete {
		err = l.view.checkMounted(ctx, pool.Name)
	}
	return file, err
}

// Write makes those of the files that are not complete, and takes over an inherited ledger.
func (l *Ledger) Write(ctx context.Context, files []*GeneratedFile) error {
	missing := slices.DeleteFunc(slices.Clone(files), func(file *GeneratedFile) bool { return file.Complete })
	if len(missing) == 0 && !l.Inherited {
		return nil
	}
	// The ledger comes first, so that wherever the provider is cut off, the host knows each volume and that it is not complete.
	for _, file := range missing {
		l.note(file.GeneratedVolume)
	}
	if err := l.save(ctx); err != nil || len(missing) == 0 {
		return err
	}
	for _, file := range missing {
		if err := file.write(ctx, l.view.Conn); err != nil {
			return err
		}
		file.Complete = true
		l.note(file.GeneratedVolume)
	}
	return l.save(ctx)
}

// write starts with a new, empty file, and so drops what a cut upload left.
func (f *GeneratedFile) write(ctx context.Context, conn *hypervisor.Conn) error {
	id := f.ID()
	permissions, err := nfs.Permissions(ctx, conn, f.pool, id.Name, nil)
	if err != nil {
		return fmt.Errorf("%s: %w", f.Field, err)
	}
	xml, err := storagexml.NewFile(id.Name, storagexml.Raw, cmp.Or(permissions, &v1alpha1.Permissions{Mode: "0600"}))
	if err != nil {
		return err
	}
	if err = conn.CreateVolume(ctx, f.pool, xml); hypervisor.IsNameTaken(err) {
		if err = conn.DeleteVolume(ctx, id); err == nil {
			err = conn.CreateVolume(ctx, f.pool, xml)
		}
	}
	if err == nil {
		err = conn.UploadVolume(ctx, id, hypervisor.Upload{Content: bytes.NewReader(f.Data)})
	}
	if err != nil {
		return fmt.Errorf("write the volume for %s in pool %q: %w", f.Field, f.Pool, err)
	}
	return nil
}

// Discard deletes generated volumes and takes them off the ledger. It skips those that the domain itself still has.
// One that somebody else uses stays on the host, and onLeft is told why. With patient, it waits for a host that cannot be asked.
func (l *Ledger) Discard(ctx context.Context, volumes []GeneratedVolume, patient bool, onLeft func(volume GeneratedVolume, because string)) error {
	if len(volumes) == 0 {
		return nil
	}
	domains, err := l.view.domains(ctx, fresh.Afresh)
	if err != nil {
		return err
	}
	for _, volume := range volumes {
		users := Users{Found: attachmentsOf(subject{paths: []string{volume.Path}}, domains)}
		if slices.ContainsFunc(users.Found, func(u User) bool { return u.Domain == l.domain }) {
			continue
		}
		// The machine may have been moved to another host of a shared pool.
		if len(users.Found) == 0 {
			if users, err = l.view.usersElsewhere(ctx, volume.ID(), User.Any); err != nil {
				return err
			}
		}
		because := ""
		switch {
		case len(users.Found) > 0:
			because = "it is in use by " + users.Named(User.Any)
		case len(users.Unknown) == 0:
			because, err = l.delete(ctx, volume.ID())
		case patient:
			err = notready.InUse("the generated volume %s may be in use: %s; it waits until that is known", volume.ID(), notready.List(users.Unknown))
		default:
			because = "it may be in use (" + notready.List(users.Unknown) + ")"
		}
		if err != nil {
			return err
		}
		if because != "" {
			onLeft(volume, because)
		}
		l.Volumes = slices.DeleteFunc(l.Volumes, volume.Is)
	}
	return l.save(ctx)
}

// delete says why, if the file has to stay.
func (l *Ledger) delete(ctx context.Context, id hypervisor.VolumeID) (because string, err error) {
	v := l.view
	// libvirt reports success for a file that is not there, as under a mount point.
	if _, err := v.Conn.Volume(ctx, id); hypervisor.IsVolumeGone(err) {
		if err := v.checkMounted(ctx, id.Pool); err != nil {
			return "", fmt.Errorf("the generated volume %s cannot be removed yet: %w", id, err)
		}
	}
	switch err = v.Conn.DeleteVolume(ctx, id); {
	case hypervisor.IsNotFound(err):
		return fmt.Sprintf("pool %q is gone", id.Pool), nil
	case hypervisor.IsPoolDown(err):
		v.wakeOnObject(hypervisor.KindPool, id.Pool)
		return "", notready.Waiting("the generated volume %s cannot be removed yet (%v); start pool %q", id, err, id.Pool)
	}
	return "", nfs.ExplainDelete(ctx, v.Conn, id, err)
}
