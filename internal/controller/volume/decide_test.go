package volume

import (
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
)

const mib = 1 << 20

var me = owner.Owner{ID: "default", Kind: "Volume", Namespace: "team", Name: "disk"}

func specOf(capacity, format string) v1alpha1.VolumeParameters {
	return v1alpha1.VolumeParameters{Pool: "pool", Capacity: new(resource.MustParse(capacity)), Format: format}
}

func foreign(capacity uint64, format string) storage.Volume {
	return storage.Volume{
		ID: hypervisor.VolumeID{Pool: "pool", Name: "disk"}, State: storage.Foreign,
		Facts: &storagexml.Facts{Kind: storagexml.File, Capacity: capacity, Format: format, Probed: format},
	}
}

// recorded gives the volume the record that it gets under that spec.
func recorded(vol storage.Volume, spec v1alpha1.VolumeParameters) storage.Volume {
	vol.Record, vol.State = owner.NewRecord(me, vol.Settled(spec)), storage.Complete
	return vol
}

func reasonOf(err error) xpv2.ConditionReason {
	if state := notready.Of(err); state != nil {
		return state.Reason
	}
	return ""
}

func TestWhatASpecAsksOfAVolumeThatIsThere(t *testing.T) {
	ten := specOf("10Mi", "raw")
	grownByHand, anothers := recorded(foreign(10*mib, "raw"), ten), recorded(foreign(10*mib, "raw"), ten)
	grownByHand.Facts.Capacity, anothers.Record.Owner.Name = 20*mib, "other"
	for name, c := range map[string]struct {
		vol               storage.Volume
		spec              v1alpha1.VolumeParameters
		readOnly          bool
		invalid, upToDate bool
	}{
		"as declared":                {vol: recorded(foreign(10*mib, "raw"), ten), spec: ten, upToDate: true},
		"rounded up by its storage":  {vol: recorded(foreign(10*mib+512, "raw"), ten), spec: ten, upToDate: true},
		"to be grown":                {vol: recorded(foreign(10*mib, "raw"), ten), spec: specOf("20Mi", "raw")},
		"grown by hand, to be noted": {vol: grownByHand, spec: ten},
		"to be adopted":              {vol: foreign(10*mib, "raw"), spec: ten},
		"another owner's":            {vol: anothers, spec: ten},
		"larger than declared":       {vol: foreign(20*mib, "raw"), spec: ten, invalid: true},
		"larger, and only observed":  {vol: foreign(20*mib, "raw"), spec: ten, readOnly: true},
		"of another format":          {vol: foreign(10*mib, "qcow2"), spec: ten, invalid: true},
	} {
		err := checkSpec(c.vol, c.spec, c.readOnly)
		if invalid := reasonOf(err) == v1alpha1.ReasonInvalid; invalid != c.invalid || isUpToDate(c.vol, c.spec, me) != c.upToDate {
			t.Errorf("%s: got %v, and up to date is %t", name, err, isUpToDate(c.vol, c.spec, me))
		}
	}
}

func TestWhenAPartialVolumeMayBeThrownAway(t *testing.T) {
	plain, watermarked := owner.NewRecord(me, storage.RecordState{}), owner.NewRecord(me, storage.RecordState{Watermarked: true})
	for name, c := range map[string]struct {
		record           *storage.Record
		readOnly, adopts bool
		want             xpv2.ConditionReason
	}{
		"our own":                      {record: plain},
		"proven ours by its watermark": {record: watermarked, adopts: true},
		"perhaps put there to adopt":   {record: plain, adopts: true, want: v1alpha1.ReasonConflict},
		"another host's":               {want: v1alpha1.ReasonWaitingForDependency},
		"only observed":                {record: watermarked, readOnly: true, want: v1alpha1.ReasonImporting},
	} {
		if err := checkMayDiscard(storage.Volume{State: storage.Partial, Record: c.record}, c.readOnly, c.adopts); reasonOf(err) != c.want {
			t.Errorf("%s: got %v, want the reason %q", name, err, c.want)
		}
	}
}
