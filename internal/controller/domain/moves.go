package domain

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
)

// findMoves gives the disks that a parsed machine has elsewhere than they were declared, by this owner or an earlier one.
func (m *machine) findMoves() domainxml.Moves {
	if m == nil || m.record == nil {
		return nil
	}
	var replaced []string
	for _, running := range domainxml.Devices(m.live, domainxml.TagDisk) {
		// An edit leaves no note in the run if the definition had that source already, but the guest has the record that it started with.
		wasDeclared := slices.ContainsFunc(m.startedDisks, func(slot domainxml.Slot) bool { return slot.Is(domainxml.SourceOf(running)) })
		if wasDeclared || m.run.Redefined(domainxml.DevicePath(running).Child("source")) {
			replaced = append(replaced, domainxml.Target(running))
		}
	}
	last := m.record.State
	return domainxml.Applied{Baseline: last.Baseline, Slots: last.Disks, Moves: last.Moves}.FindMoves(m.defined, m.live, replaced)
}

// recallMoves adds the moves that the host remembers of some sources, and says whether there were any.
func (e *external) recallMoves(ctx context.Context, moves domainxml.Moves, sources []string) (found bool, err error) {
	for _, source := range sources {
		path, err := e.pathOf(ctx, source)
		if err != nil {
			return false, err
		}
		move, err := storage.LookUpMove(ctx, e.Conn, path)
		if err != nil {
			return false, err
		}
		if move != nil {
			moves[source], found = *move, true
		}
	}
	return found, nil
}

// saveMoves brings the host's records of moves up to date. It comes before the domain's own record, which says what they hold.
// A move is forgotten when it is undone or accepted, and not when the domain merely gives the disk up.
func (e *external) saveMoves(ctx context.Context, moves domainxml.Moves, accepted []string) error {
	all := slices.Concat(slices.Collect(maps.Keys(moves)), slices.Collect(maps.Keys(e.state.Moves)))
	slices.Sort(all)
	for _, from := range slices.Compact(all) {
		move, holds := moves[from]
		if holds = holds && !slices.Contains(accepted, from); holds && move == e.state.Moves[from] {
			continue
		}
		path, err := e.pathOf(ctx, from)
		switch {
		case err != nil:
		case holds:
			err = storage.RecordMove(ctx, e.Conn, e.Owner, path, move)
		default:
			err = storage.ForgetMove(ctx, e.Conn, path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// pathOf gives the path of a source that is written as pool/volume, and any other source as it is.
func (e *external) pathOf(ctx context.Context, source string) (string, error) {
	pool, name, _ := strings.Cut(source, "/")
	if pool == "" || strings.Contains(source, "://") {
		return source, nil
	}
	volume, err := e.Conn.Volume(ctx, hypervisor.VolumeID{Pool: pool, Name: name})
	switch {
	case hypervisor.IsRefused(err):
		return source, nil
	case err != nil || volume.Target == nil:
		return source, err
	default:
		return volume.Target.Path, nil
	}
}

// volumeDigest tells whether an entry still names its volume as it did.
func volumeDigest(disk v1alpha1.Disk) string {
	text, _ := json.Marshal(originOf(disk)) // Strings and a bool cannot fail.
	return drift.Digest(string(text))
}

// movedVolumes gives the declared source of each entry whose volume was moved, by volumeDigest.
// With it the machine does without that volume, which is often removed once its data has been copied.
func (e *external) movedVolumes(declared *domainxml.Declaration) map[string]string {
	sources := map[string]string{}
	for _, disk := range e.spec.Disks {
		for from := range declared.Moves {
			if hasVolume(disk) && declared.Slots[disk.Name].Is(from) {
				sources[volumeDigest(disk)] = from
			}
		}
	}
	return sources
}

// reportMoves sets the condition DiskMoved. A machine that never had such a disk does not get it.
func (e *external) reportMoves(s state) {
	var moved []string
	for _, from := range slices.Sorted(maps.Keys(s.Moves)) {
		field := domainxml.FieldPatches
		for name, slot := range s.Disks {
			if slot.Is(from) {
				field = "disks[" + name + "]"
			}
		}
		moved = append(moved, fmt.Sprintf("%s was moved on the host from %s to %s", field, from, s.Moves[from].To))
	}
	switch {
	case len(moved) > 0:
		e.SetCondition(xpv2.Condition{
			Type: v1alpha1.TypeDiskMoved, Status: corev1.ConditionTrue, Reason: v1alpha1.ReasonMovedOnHost,
			Message: strings.Join(moved, "; ") + ". The machine keeps the new source, which has its latest data. To accept that, declare the new source in the spec. " +
				"To undo it, bring the data back with virsh blockcommit or blockcopy and --pivot, or stop the machine and put the old source back with virsh edit",
		})
	case e.cr.GetCondition(v1alpha1.TypeDiskMoved).Reason != "":
		e.SetCondition(xpv2.Condition{Type: v1alpha1.TypeDiskMoved, Status: corev1.ConditionFalse, Reason: v1alpha1.ReasonAsDeclared})
	}
}
