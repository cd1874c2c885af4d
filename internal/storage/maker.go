package storage

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
	"github.com/providerlibvirt/provider-libvirt/internal/storage/nfs"
)

// Maker makes one volume: it records it as Importing, creates and fills it, and records it as Complete.
// It is the only code that writes content. It may run in the background.
type Maker struct {
	View
	spec    v1alpha1.VolumeParameters
	pool    *hypervisor.Pool
	place   storagexml.Place
	backend storagexml.Backend
	id      hypervisor.VolumeID
	// seen is the record on which the volume was judged to be Absent or Partial.
	seen *Record
	// contentID is empty unless the volume is replicated.
	contentID string
}

// NewMaker checks that an Absent or Partial volume may be made as the spec says.
func (v View) NewMaker(ctx context.Context, vol Volume, spec v1alpha1.VolumeParameters) (*Maker, error) {
	known, err := v.pool(ctx, vol.ID.Pool)
	if hypervisor.IsNotFound(err) || (err == nil && !known.active) {
		return nil, v.WaitForPool(vol.ID.Pool, err)
	}
	if err != nil {
		return nil, err
	}
	pool := known.read
	m := &Maker{
		View: v.detached(), spec: *spec.DeepCopy(), pool: pool, id: vol.ID, seen: vol.Record,
		place: storagexml.Place{Pool: pool.Name, PoolType: pool.Definition.Type, Name: vol.ID.Name}, backend: storagexml.BackendOf(pool.Definition.Type),
	}
	m.asked = v.asked
	if spec.Replicated {
		m.contentID = rand.Text()
	}
	if m.spec.CloneIfNoOverlay && m.spec.BackingStore != nil && m.backend.Kind != storagexml.File {
		m.spec.CloneFrom, m.spec.BackingStore = m.spec.BackingStore, nil
	}
	if err := storagexml.Check(m.spec, m.place); err != nil {
		return nil, invalid(err)
	}
	if err := m.checkPartitionName(ctx); err != nil {
		return nil, err
	}
	if m.spec.Permissions, err = nfs.Permissions(ctx, v.Conn, pool, vol.ID.Name, m.spec.Permissions); err != nil {
		return nil, err
	}
	if vol.Facts != nil {
		// Even a partial volume is not pulled from under a guest that was given its path.
		return m, v.checkUnused(ctx, vol, User.Any)
	}
	if m.backend.Kind == storagexml.Network {
		return m, nil
	}
	overlays, err := v.Overlays(ctx, vol, fresh.Routine)
	if names := overlays.Named(User.Any); names != "" {
		return nil, notready.Lost("volume %s is gone and is the base of %s, which any other content would corrupt; put its file back, or delete those overlays", vol.ID, names)
	}
	return m, err
}

// Spec is how the volume is made in its pool.
func (m *Maker) Spec() v1alpha1.VolumeParameters {
	return m.spec
}

// Backend is what the volume's pool can do.
func (m *Maker) Backend() storagexml.Backend {
	return m.backend
}

func invalid(err error) error {
	return notready.Invalid("%v", err)
}

// steps are how one volume is made. Only create is needed.
type steps struct {
	storagexml.Creation
	create func(ctx context.Context, conn *hypervisor.Conn) error
	// prepare comes before create, and fill after it. They get the record, which they may rewrite.
	prepare, fill func(ctx context.Context, made *RecordState) error
	// staging names the files that prepare makes.
	staging Staging
	// slow steps get a connection of their own, and a flag beside the file.
	slow bool
	// watermarked says that fill leaves the watermark until it rewrites the record.
	watermarked bool
}

func (m *Maker) createFrom(xml string) func(context.Context, *hypervisor.Conn) error {
	return func(ctx context.Context, conn *hypervisor.Conn) error { return conn.CreateVolume(ctx, m.pool, xml) }
}

// make runs the steps under the protection of an Importing record.
func (m *Maker) make(ctx context.Context, s steps) error {
	made := RecordState{
		Pool: m.id.Pool, Name: m.id.Name, Via: via(m.spec), Phase: importing, Format: s.Format, Backing: s.Backing,
		Capacity: storagexml.Capacity(m.spec), Wipe: m.backend.KeepsOldBytes, Watermarked: s.watermarked, Staging: s.staging, ContentID: m.contentID,
	}
	if err := m.claim(ctx, made); err != nil {
		return err
	}
	// A call that was given up could land after the resource has gone, so from here on only prepare and fill can be stopped.
	sure, flagged := context.WithoutCancel(ctx), s.slow && m.backend.Kind == storagexml.File
	if flagged {
		if err := m.raiseFlag(sure); err != nil {
			return err
		}
	}
	if s.prepare != nil {
		if err := s.prepare(ctx, &made); err != nil {
			return m.abandon(sure, err)
		}
	}
	if err := m.create(sure, s); err != nil {
		return m.withdraw(sure, err)
	}
	err := m.checkOwner(sure, s.Creation)
	if err == nil && s.fill != nil {
		err = s.fill(ctx, &made)
	}
	if err == nil {
		err = m.measure(sure, &made)
	}
	if err == nil && flagged {
		err = m.removeFlag(sure, m.id)
	}
	if err != nil {
		return m.abandon(sure, err)
	}
	made.Phase = complete
	return m.WriteRecord(sure, made)
}

// abandon removes what a failed attempt has made. If that fails too, what stays is recorded as Importing,
// and goes with the next attempt or with the resource.
func (m *Maker) abandon(ctx context.Context, cause error) error {
	if m.discard(ctx) == nil {
		_ = m.removeRecord(ctx, m.id)
	}
	m.Conn.AnnouncePool(m.id.Pool)
	return cause
}

func (m *Maker) create(ctx context.Context, s steps) error {
	if !s.slow {
		return s.create(ctx, m.Conn)
	}
	return m.dedicated(ctx, func(conn *hypervisor.Conn) error { return s.create(ctx, conn) })
}

// measure notes the size that the volume must keep.
func (m *Maker) measure(ctx context.Context, made *RecordState) error {
	facts, err := m.readNew(ctx, made.Format)
	if made.Size = facts.Capacity; facts.Kind == storagexml.File && facts.Format == storagexml.Qcow2 {
		made.Length = facts.Length
	}
	return err
}

func (m *Maker) readNew(ctx context.Context, format string) (storagexml.Facts, error) {
	if err := m.now().refreshDevices(ctx, m.id.Pool); err != nil {
		return storagexml.Facts{}, err
	}
	return m.read(ctx, m.id, format)
}

// checkOwner fails if a new file lacks its declared owner. libvirt can leave a new file to root without an error, as when a client reads the volume while it is made.
func (m *Maker) checkOwner(ctx context.Context, creation storagexml.Creation) error {
	if creation.Owner == "" && creation.Group == "" {
		return nil
	}
	volume, err := m.Conn.Volume(ctx, m.id)
	if err != nil || volume.Target == nil || volume.Target.Permissions == nil {
		return err
	}
	got := volume.Target.Permissions
	if got.Owner != cmp.Or(creation.Owner, got.Owner) || got.Group != cmp.Or(creation.Group, got.Group) {
		return fmt.Errorf("libvirt gave volume %s to %s:%s and not to the owner in permissions; if that repeats, check that the pool's file system allows chown", m.id, got.Owner, got.Group)
	}
	return nil
}

// claim takes the name and throws away what an earlier attempt left, unless the record has changed since it was judged.
func (m *Maker) claim(ctx context.Context, claimed RecordState) error {
	unlock, err := m.lockToWrite(ctx, m.id)
	if err != nil {
		return err
	}
	defer unlock()
	unlockPool, err := m.Locks.LockShared(ctx, PoolLock(m.id.Pool))
	if err != nil {
		return err
	}
	defer unlockPool()

	if _, err := m.Refresh(ctx, m.id.Pool, fresh.Routine); err != nil {
		return err
	}
	if err := m.checkMounted(ctx, m.id.Pool); err != nil {
		return err
	}
	now, err := m.Record(ctx, m.id)
	switch {
	case err != nil:
		return err
	case now != nil && (m.seen == nil || *now != *m.seen):
		return notready.Conflict("volume %s was claimed meanwhile by %s", m.id, now.Owner)
	case now != nil && now.State.Phase != complete:
		if err := m.discard(ctx); hypervisor.IsWrongState(err) {
			return notready.Because(v1alpha1.ReasonImporting, "libvirt is still busy with an interrupted attempt at volume %s, which is made again after that: %v", m.id, err)
		} else if err != nil {
			return err
		}
	}
	// An Importing record over somebody else's volume would, after a crash, get that volume deleted.
	switch taken, err := m.exists(ctx, m.id); {
	case hypervisor.IsPoolDown(err):
		return notready.Waiting("pool %q is no longer active", m.id.Pool)
	case err != nil:
		return err
	case taken:
		return m.nameTaken()
	}
	return m.WriteRecord(ctx, claimed)
}

func (v View) exists(ctx context.Context, id hypervisor.VolumeID) (bool, error) {
	_, err := v.Conn.Volume(ctx, id)
	if hypervisor.IsVolumeGone(err) {
		return false, nil
	}
	return err == nil, err
}

// Appeared says whether a volume is there once libvirt has looked for files that came without it.
func (v View) Appeared(ctx context.Context, id hypervisor.VolumeID) (bool, error) {
	if done, err := v.Refresh(ctx, id.Pool, fresh.Afresh); !done {
		return false, err
	}
	found, err := v.exists(ctx, id)
	return found, ignoreRefusal(err)
}

// discard deletes what an attempt has left, with its staging files and its flag. It leaves a file that somebody has put in its place.
func (m *Maker) discard(ctx context.Context) error {
	vol, err := m.Inspect(ctx, m.id, "")
	if err == nil {
		vol, err = m.LookInside(ctx, vol)
	}
	if err == nil && vol.State == Partial && vol.Record != nil {
		err = m.Conn.DeleteVolume(ctx, m.id)
	}
	if err == nil && vol.State == PoolDown {
		return m.WaitForPool(m.id.Pool, vol.Cause)
	}
	if err == nil {
		err = m.removeStagingOf(ctx, vol.Record)
	}
	if err != nil || m.backend.Kind != storagexml.File {
		return err
	}
	return m.removeFlag(ctx, m.id)
}

// raiseFlag creates the flag beside a file. That also settles which of two hosts imports a name into a shared pool.
func (m *Maker) raiseFlag(ctx context.Context) error {
	xml, err := storagexml.NewFile(flagOf(m.id).Name, storagexml.Raw, m.spec.Permissions)
	if err == nil {
		err = m.Conn.CreateVolume(ctx, m.pool, xml)
	}
	if !hypervisor.IsRefused(err) {
		return err
	}
	if err := m.removeRecord(ctx, m.id); err != nil {
		return err
	}
	if flagged, _ := m.now().Appeared(ctx, flagOf(m.id)); flagged {
		return notready.Waiting("volume %s is being imported through another host or pool; if that was given up, run %s", m.id, removeFlagCommand(m.id))
	}
	return fmt.Errorf("create a file in pool %q: %w", m.id.Pool, err)
}

// withdraw gives the name up if libvirt refused the creation. After any other failure the volume may exist.
func (m *Maker) withdraw(ctx context.Context, cause error) error {
	if !hypervisor.IsRefused(cause) {
		return cause
	}
	if err := m.Disown(ctx, m.id); err != nil {
		return errors.Join(cause, err)
	}
	// Once libvirt lists a file that was in the way, it can be judged; and libvirt stops listing one that was removed by hand.
	if taken, _ := m.now().Appeared(ctx, m.id); taken {
		return m.nameTaken()
	}
	return fmt.Errorf("create volume %s: %w", m.id, cause)
}

// ErrNameTaken says that somebody else has made the volume since it was inspected. A new inspection tells what it is.
var ErrNameTaken = errors.New("made meanwhile by someone else")

func (m *Maker) nameTaken() error {
	return fmt.Errorf("volume %s was %w", m.id, ErrNameTaken)
}
