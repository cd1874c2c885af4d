package domain

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
	"github.com/providerlibvirt/provider-libvirt/internal/render/liveplan"
)

// Hosts hold these texts, so every later release must read them.
const (
	storedRecord = `libvirt.m.crossplane.io/record {"version":1,"owner":{"id":"default","kind":"Domain","namespace":"a","name":"web"},"state":{` +
		`"adopted":true,"hardware":{"virtType":"kvm","arch":"x86_64","machine":"pc-q35-7.2","firmware":"efi","cpuMode":"maximum"},` +
		`"baseline":{"declared":"&lt;domain/&gt;","normalised":["0a"]},"disks":{"root":{"target":"vda","source":"1b"}},"restartToken":"2","restarting":true}}`
	storedRun = `{"version":1,"before":{"/domain/memory":"2c"},"unplugs":{"p":{"field":"disks[a]","moved":true,"requests":1,"askedAt":"2026-01-02T03:04:05Z"}},` +
		`"refused":{"q":"3d"},"balloon":{"from":2,"to":1},"restart":true,"stoppingSince":"2026-01-02T03:04:05Z"}`
)

func TestTheRecordAndTheRunKeepTheirStoredFormat(t *testing.T) {
	at := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	wantRecord := owner.NewRecord(owner.Owner{ID: "default", Kind: "Domain", Namespace: "a", Name: "web"}, state{
		Adopted: true, RestartToken: "2", Restarting: true,
		Hardware: domainxml.Hardware{VirtType: "kvm", Arch: "x86_64", Machine: "pc-q35-7.2", Firmware: "efi", CPUMode: "maximum"},
		Baseline: drift.Baseline{Declared: "<domain/>", Normalised: []string{"0a"}},
		Disks:    map[string]domainxml.Slot{"root": {Target: "vda", Source: "1b"}},
	})
	wantRun := liveplan.Run{
		Version: 1, Before: map[drift.Path]string{"/domain/memory": "2c"}, Refused: map[drift.Path]string{"q": "3d"},
		Unplugs: map[drift.Path]liveplan.Unplug{"p": {Field: "disks[a]", Moved: true, Requests: 1, AskedAt: at}},
		Balloon: liveplan.Balloon{From: 2, To: 1}, Restart: true, StoppingSince: at,
	}

	xml := `<domain><metadata><c:record xmlns:c='https://libvirt.m.crossplane.io/record'>` + storedRecord +
		`</c:record><r:run xmlns:r='https://libvirt.m.crossplane.io/run'>` + storedRun + `</r:run></metadata></domain>`
	m := &machine{activity: hypervisor.Running, definedXML: xml, liveXML: xml}
	if err := m.parse(); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(wantRecord, m.record) + cmp.Diff(wantRun, m.run); diff != "" {
		t.Errorf("read (-want +got):\n%s", diff)
	}

	recorded, _ := recordMetadata(wantRecord)
	noted, _ := runMetadata(wantRun)
	want := []string{"<record>" + storedRecord + "</record>", "<run>" + storedRun + "</run>", "<domain/>"}
	if diff := cmp.Diff(want, []string{recorded.XML, noted.XML, drift.Format(m.defined)}); diff != "" {
		t.Errorf("written (-want +got):\n%s", diff)
	}
}

func TestAnyDomainCanBeRead(t *testing.T) {
	for _, xml := range []string{
		`<domain/>`,
		`<domain><memory>x</memory><vcpu current=''/><os/><devices><disk/><interface type='new'><mtu size='x'/></interface><graphics/><channel/></devices></domain>`,
		`<domain><metadata><r:run xmlns:r='https://libvirt.m.crossplane.io/run'>{"version":2,"restart":true}</r:run></metadata></domain>`,
	} {
		m := &machine{activity: hypervisor.Running, definedXML: xml, liveXML: xml}
		if err := m.parse(); err != nil || m.record != nil || m.run.Restart {
			t.Errorf("%s gives %+v, %v", xml, m.summary, err)
		}
	}
}
