package snapshot

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"k8s.io/utils/ptr"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/image"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/snapshot"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
)

// checkPatience bounds what a reconcile spends on asking a store.
const checkPatience = 10 * time.Second

// observeExport says what a complete snapshot with an export calls for.
func (e *external) observeExport(ctx context.Context) (lifecycle.Observation, error) {
	if err := e.readCredentials(ctx); err != nil {
		return outdated, err
	}
	exported, err := e.isExported(ctx)
	if err != nil {
		return outdated, err
	}
	if !exported {
		e.reportNoExport()
		if !e.state.IsLocal() && e.state.IsExportedTo(e.spec.Export.URL) {
			return outdated, e.lost(fmt.Sprintf("it was kept only in %s, which no longer has all of it", e.spec.Export.URL))
		}
		if err := e.checkCopies(ctx); err != nil {
			return outdated, err
		}
		e.SetReady(notready.Because(v1alpha1.ReasonExporting, "the snapshot is taken, and is yet to be sent to %s", e.spec.Export.URL))
		e.update = e.export
		return outdated, e.holdBack()
	}
	e.jobs.Forget(e.Owner, e.Config)
	switch {
	case !e.state.IsLocal():
		return settled, nil
	case ptr.Deref(e.spec.Export.KeepLocal, true):
		return settled, e.checkCopies(ctx)
	}
	e.update = func(ctx context.Context) error { return e.snapshot.KeepExportOnly(ctx, e.state) }
	// The copies stay for as long as a restore may read them.
	return lifecycle.Observation{Exists: true, UpToDate: e.checkNotRead(ctx) != nil}, nil
}

func (e *external) readCredentials(ctx context.Context) (err error) {
	if export := e.spec.Export; export != nil && export.CredentialsSecretRef != nil {
		e.credentials, err = e.Secret(ctx, "export.credentialsSecretRef", export.CredentialsSecretRef.Name)
	}
	return err
}

func (e *external) destination() image.Destination {
	return image.Destination{Access: e.ImageAccess(), URL: e.spec.Export.URL, Name: e.Name, Credentials: e.credentials, Arch: e.Conn.Facts().Arch}
}

// isExported goes by the record, and by the store. A request to reconcile asks the store at once.
func (e *external) isExported(ctx context.Context) (bool, error) {
	if !e.state.IsExportedTo(e.spec.Export.URL) {
		return false, nil
	}
	key := e.state.ID + e.inputs() + e.resource.Annotations[meta.AnnotationKeyReconcileRequestedAt]
	if _, fresh := e.checked.Get(key); fresh {
		return true, nil
	}
	ctx, cancel := context.WithTimeout(ctx, checkPatience)
	defer cancel()
	switch err := e.destination().Check(ctx, e.state.ID, e.snapshot.Files(e.state)); {
	case errors.Is(err, image.ErrMissing) || errors.Is(err, image.ErrTaken):
		return false, nil
	case err != nil:
		return false, notready.Because(v1alpha1.ReasonExportFailed, "it cannot be told whether %s still has the export: %v", e.spec.Export.URL, err)
	}
	e.checked.Add(key, struct{}{})
	return true, nil
}

func (e *external) export(context.Context) error {
	state, to := e.state, e.destination()
	if state.IsExportedTo(to.URL) {
		e.Warn("ExportingAgain", to.URL+" no longer has all of the export, so it is sent again from the copies on the host")
	}
	e.start(storage.ExportJob, func(ctx context.Context, s snapshot.Snapshot) error { return s.Export(ctx, state, to) })
	return nil
}

// deleteExport removes the export, and then the record. An export that is out of reach for good stays.
func (e *external) deleteExport(ctx context.Context) error {
	state := e.state
	if e.spec.Export == nil || state.Export != e.spec.Export.URL {
		return e.snapshot.Forget(ctx)
	}
	if terminating, err := e.NamespaceIsTerminating(ctx); err != nil {
		return err
	} else if terminating {
		// A namespace that is deleted by mistake is what backups are for.
		return e.snapshot.Forget(ctx)
	}
	stays := e.readCredentials(ctx)
	if stays != nil && !e.SecretIsGone(ctx, e.spec.Export.CredentialsSecretRef.Name) {
		return stays
	}
	if e.last.FailedWith(e.inputs()) && errors.Is(e.last.Err, image.ErrKept) {
		stays = e.last.Err
	}
	if stays != nil {
		e.Warn("ExportKept", fmt.Sprintf("The export stays in %s: %v", state.Export, stays))
		return e.snapshot.Forget(ctx)
	}
	if err := e.holdBack(); err != nil {
		return err
	}
	from := e.destination()
	e.start(storage.UnexportJob, func(ctx context.Context, s snapshot.Snapshot) error {
		if err := from.Remove(ctx, state.ID, s.Files(state)); err != nil {
			return err
		}
		return s.Forget(ctx)
	})
	return nil
}
