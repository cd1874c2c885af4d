package pool

import (
	"bytes"
	"context"
	"slices"

	"github.com/beevik/etree"
	"k8s.io/utils/ptr"
	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/records"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
)

type external struct {
	*lifecycle.Session
	resource *v1alpha1.Pool
	spec     v1alpha1.PoolParameters

	// What Observe found. The pool and the record are nil where the host has none.
	pool     *hypervisor.Pool
	settings hypervisor.PoolSettings
	record   *owner.Record[state]
	standing lifecycle.Standing

	// What Observe wants.
	state    state
	declared *etree.Element
	merge    drift.Result
	// login is set if the password on the host is not the one in the Secret.
	login    *libvirtxml.Secret
	password []byte
	// restart is set if the pool is behind its definition and can be restarted now.
	restart bool
}

func (e *external) Observe(ctx context.Context) (observation lifecycle.Observation, err error) {
	if err := e.read(ctx); err != nil {
		return observation, err
	}
	if e.Deleting() {
		return e.observeDeleting(ctx)
	}
	if err := e.judge(ctx); err != nil {
		return observation, err
	}
	err = e.checkStorage(ctx)
	if e.report(); err != nil {
		return observation, err
	}
	if e.standing == lifecycle.ReadOnly {
		if e.pool != nil && !e.pool.Active {
			e.SetReady(notready.Because(v1alpha1.ReasonWaitingForDependency, "pool %q is not active, and this resource only observes it; start it with virsh pool-start", e.Name))
		}
		return lifecycle.Observation{Exists: e.pool != nil, UpToDate: true, Details: e.details()}, nil
	}
	if err := e.render(ctx); err != nil || e.pool == nil {
		return observation, err
	}
	if err := e.compare(ctx); err != nil {
		return observation, err
	}
	return lifecycle.Observation{Exists: true, UpToDate: e.settled(), Details: e.details()}, nil
}

// settled says whether Update would have nothing to do.
func (e *external) settled() bool {
	_, autostartDiffers := e.autostart()
	if e.standing != lifecycle.Ours || e.record == nil || e.accepts() || !e.pool.Active || e.redefines() || e.restart || autostartDiffers || e.login != nil {
		return false
	}
	recorded := e.record.State
	return recorded.Login == e.logsIn() && recorded.Restart == e.state.Restart && recorded.Recorded == e.state.Recorded && !recorded.MakeFolder &&
		recorded.Definition != "" && recorded.Baseline.Equal(e.merge.Baseline)
}

func (e *external) read(ctx context.Context) (err error) {
	if e.record, err = records.OfPool[state](e.Name).Read(ctx, e.Conn); err != nil {
		return err
	}
	return e.readPool(ctx)
}

func (e *external) readPool(ctx context.Context) (err error) {
	if e.pool, err = e.Conn.Pool(ctx, e.Name); err == nil {
		e.settings, err = e.Conn.PoolSettings(ctx, e.pool)
	}
	if err != nil {
		e.pool = nil
	}
	return hypervisor.IgnoreNotFound(err)
}

// recorded says whether the record is about the pool that is there, if any is.
func (e *external) recorded() bool {
	return e.record != nil && (e.pool == nil || e.pool.Definition.UUID == e.record.State.UUID)
}

// judge also picks the state to start from.
func (e *external) judge(ctx context.Context) (err error) {
	switch {
	case e.recorded():
		e.state = e.record.State
		e.standing, err = e.Judge(ctx, e.record.GetOwner())
	case e.leftRunning():
		e.state = state{UUID: e.pool.Definition.UUID}
		e.standing, err = e.Judge(ctx, &e.Owner)
	case e.pool != nil:
		e.standing, err = e.Judge(ctx, nil)
	}
	e.state = e.state.startingFrom(e.pool, e.standing, e.Owner.UUID())
	return err
}

func (e *external) logsIn() bool {
	return e.spec.Source != nil && e.spec.Source.Auth != nil
}

func (e *external) render(ctx context.Context) (err error) {
	facts := storagexml.PoolFacts{Name: e.Name, UUID: e.state.UUID, SecretUUID: e.secretUUID(), AdoptedType: e.state.AdoptedType}
	if e.declared, err = storagexml.Pool(e.spec, facts); err != nil {
		return notready.Invalid("%v", err)
	}
	if !e.logsIn() {
		return nil
	}
	value, err := e.SecretKey(ctx, "source.auth.passwordSecretRef", e.spec.Source.Auth.PasswordSecretRef)
	if err != nil {
		return err
	}
	login, password, err := storagexml.PoolSecret(e.spec.Type, facts, value)
	if err != nil {
		return notready.Invalid("%v", err)
	}
	current, err := e.Conn.PoolPassword(ctx, facts.SecretUUID)
	if err == nil && !bytes.Equal(current, password) {
		e.login, e.password = login, password
	}
	return err
}

func (e *external) compare(ctx context.Context) error {
	observed, err := drift.Parse(e.settings.XML)
	if err != nil {
		return err
	}
	if e.merge, err = storagexml.PoolSchema.Merge(e.state.Baseline, e.declared, observed); err != nil {
		return err
	}
	if err := e.checkStays(observed); err != nil {
		return err
	}
	// A pool that has been restarted, as by a reboot, has one definition again.
	if e.state.Restart = e.state.Restart && e.pool.Active && e.pool.XML != e.settings.XML; e.state.Restart {
		if e.restart, err = e.canRestart(ctx); err != nil {
			return err
		}
	}
	e.reportRestart(e.state.Restart && !e.restart)
	return nil
}

// checkStays refuses a spec that would point the pool at other storage, away from its volumes.
// What someone changed by hand is put back.
func (e *external) checkStays(observed *etree.Element) error {
	earlier, _ := drift.Parse(e.state.Baseline.Declared)
	for field, part := range map[string]string{"type": "@type", "path": "target/path"} {
		if e.changes("/pool/"+part) && drift.Value(e.declared, part) != drift.Value(earlier, part) {
			return notready.Invalid("pool %q has %s %s, not %s, and its volumes would not move; create the resource again with that %s, or with none",
				e.Name, field, drift.Value(observed, part), drift.Value(e.declared, part), field)
		}
	}
	if e.standing == lifecycle.Adopting && slices.ContainsFunc([]string{"device", "host", "dir", "name"}, func(part string) bool { return e.changes("/pool/source/" + part) }) {
		return notready.Invalid("source differs from that of pool %q on the host; copy it from virsh pool-dumpxml, or leave type and source out", e.Name)
	}
	return nil
}

func (e *external) changes(path string) bool {
	return slices.ContainsFunc(e.merge.Changes, func(change drift.Change) bool { return change.Path.Under(drift.Path(path)) })
}

// canRestart is always true of a dir pool, which no guest notices. Stopping any other takes its volumes away.
func (e *external) canRestart(ctx context.Context) (bool, error) {
	if e.pool.Definition.Type == string(v1alpha1.PoolDir) {
		return true, nil
	}
	return e.isEmpty(ctx)
}

// isEmpty also finds the volumes that were made without libvirt.
func (e *external) isEmpty(ctx context.Context) (bool, error) {
	volumes, err := e.Conn.Volumes(ctx, e.pool)
	if err != nil || len(volumes) > 0 {
		return false, err
	}
	measured, err := e.Conn.MeasurePool(ctx, e.pool)
	if err != nil {
		return false, err
	}
	volumes, err = e.Conn.Volumes(ctx, measured)
	return len(volumes) == 0, err
}

func (e *external) redefines() bool {
	return len(e.merge.Changes) > 0 || !e.settings.Persistent
}

func (e *external) autostart() (want, differs bool) {
	// An adopted pool keeps the setting that it has, unless its spec names one.
	want = ptr.Deref(e.spec.Autostart, e.state.AdoptedType == "" || e.settings.Autostart)
	return want, want != e.settings.Autostart
}
