package volume

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/utils/ptr"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/image"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
)

// prepare reads an import's credentials, and holds back a job whose last attempt failed a moment ago.
func (e *external) prepare(ctx context.Context, last *storage.Job) (err error) {
	if !e.Allows(xpv2.ManagementActionCreate) {
		return nil
	}
	if source := e.spec.Source; source != nil && source.CredentialsSecretRef != nil && !e.copies() {
		if e.credentials, err = e.Secret(ctx, "source.credentialsSecretRef", source.CredentialsSecretRef.Name); err != nil {
			return err
		}
	}
	if e.whole != nil && !e.copies() {
		others, err := e.others(ctx)
		if err = cmp.Or(err, e.awaitFetch(others)); err != nil {
			return err
		}
	}
	// A file that was put there for adoption need not wait for the next attempt.
	if e.adopts() && e.volume.Record == nil && last != nil {
		if found, err := e.storage.Appeared(ctx, e.volume.ID); found || err != nil {
			e.jobs.Forget(e.Owner, e.Config)
			return err
		}
	}
	return e.holdBack(last)
}

// Create makes a volume at once where that is quick, and else starts the job that makes it.
func (e *external) Create(ctx context.Context) error {
	if e.shared && e.copies() {
		// This host has only the record of an attempt that was cut off. Another has made the volume since.
		return e.storage.Disown(ctx, e.volume.ID)
	}
	if e.adopts() && e.volume.Record == nil {
		if found, err := e.storage.Appeared(ctx, e.volume.ID); err != nil {
			return err
		} else if found {
			return e.nameTaken()
		}
	}
	spec := e.spec
	if e.restores() {
		// A restore needs no more of its pool than an import does.
		spec.CloneFrom, spec.Source = nil, &v1alpha1.ImageSource{}
	}
	m, err := e.storage.NewMaker(ctx, e.volume, spec)
	if err != nil {
		return err
	}
	switch spec := m.Spec(); {
	case e.copies():
		err = e.startCopy(ctx, m)
	case e.restores():
		err = e.asFirst(ctx, func() error { return e.startRestore(m) })
	case spec.Source != nil:
		err = e.asFirst(ctx, func() error { return e.startImport(m) })
	case spec.CloneFrom != nil:
		err = e.startClone(ctx, m)
	case spec.BackingStore != nil:
		err = e.createOverlay(ctx, m)
	case !m.Backend().KeepsOldBytes:
		err = m.Blank(ctx)
	default:
		if err = m.CheckBlank(); err == nil {
			e.start(&storage.Job{Kind: storage.ZeroJob, From: "zeros"}, m.Blank)
		}
	}
	if errors.Is(err, storage.ErrNameTaken) {
		return e.nameTaken()
	}
	return err
}

// nameTaken is the state after a Create that made nothing, because a volume has appeared under the name. The next Observe judges that one.
func (e *external) nameTaken() error {
	const soon = 250 * time.Millisecond
	e.WakeAfter(soon)
	return notready.Because(xpv2.ReasonCreating, "volume %s has appeared on the host, so none was created", e.volume.ID)
}

func (e *external) createOverlay(ctx context.Context, m *storage.Maker) error {
	const field = "backingStore"
	id, resource, err := e.NameVolume(ctx, field, *e.spec.BackingStore)
	if err != nil {
		return err
	}
	// The overlay's own lock is taken later, and a lock goes by a volume's name.
	if id.Name != e.Name {
		unlock, err := e.storage.Lock(ctx, nil, []hypervisor.VolumeID{id})
		if err != nil {
			return err
		}
		defer unlock()
	}
	base, err := e.UsableVolume(ctx, field, id, resource)
	if err != nil {
		return err
	}
	if err := e.storage.CheckOverlay(ctx, base); err != nil {
		return err
	}
	return m.Overlay(ctx, base)
}

func (e *external) startClone(ctx context.Context, m *storage.Maker) error {
	original, _, err := e.ResolveVolume(ctx, "cloneFrom", *m.Spec().CloneFrom)
	if e.whole != nil && notready.Is(err, v1alpha1.ReasonInvalid) {
		// The original need be on one host only.
		return notready.Waiting("this host gets volume %s from one that can clone it; here, %v", e.volume.ID, err)
	}
	if err != nil {
		return err
	}
	if err := m.CheckClone(original); err != nil {
		return err
	}
	if err := e.storage.CheckUnwritten(ctx, original); err != nil {
		return err
	}
	return e.asFirst(ctx, func() error {
		e.start(&storage.Job{Kind: storage.CloneJob, From: "volume " + original.ID.String()}, func(ctx context.Context) error { return m.Clone(ctx, original) })
		return nil
	})
}

func (e *external) startImport(m *storage.Maker) error {
	declared := e.importSource()
	source := image.Source{
		URL: declared.URL, Checksum: declared.Checksum, ChecksumURL: declared.ChecksumURL, Member: declared.Member, Verbatim: declared.Verbatim,
		Credentials: e.credentials, Arch: e.Conn.Facts().Arch,
	}
	access := e.ImageAccess()
	if e.Namespaced {
		for _, address := range []string{source.URL, source.ChecksumURL} {
			if strings.HasPrefix(address, "file:") {
				return notready.Invalid("%s: a namespaced ProviderConfig gives no access to file:// images; serve it over HTTP, or use a ClusterProviderConfig", image.Describe(address))
			}
		}
	}
	j := &storage.Job{Kind: storage.ImportJob, Source: declared, From: image.Describe(source.URL)}
	e.start(j, func(ctx context.Context) error { return j.Fetch(ctx, m, access, source) })
	return nil
}

// importSource is the part of the spec that decides an import's content. It is empty for any other volume.
func (e *external) importSource() v1alpha1.ImageSource {
	source := ptr.Deref(e.spec.Source, v1alpha1.ImageSource{})
	source.CredentialsSecretRef = nil
	return source
}
