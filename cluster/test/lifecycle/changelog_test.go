//go:build e2e

package lifecycle

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	changelogs "github.com/crossplane/crossplane-runtime/v2/apis/changelogs/proto/v1alpha1"
	"google.golang.org/grpc"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// sidecar keeps the entries that it is sent.
type sidecar struct {
	changelogs.UnimplementedChangeLogServiceServer
	mu      sync.Mutex
	entries []*changelogs.ChangeLogEntry
}

func (s *sidecar) SendChangeLog(_ context.Context, request *changelogs.SendChangeLogRequest) (*changelogs.SendChangeLogResponse, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.entries = append(s.entries, request.GetEntry())
	return &changelogs.SendChangeLogResponse{}, nil
}

// waitFor waits until a resource's last entry has an operation and every phrase, and returns all of its entries.
func (s *sidecar) waitFor(e *harness.Env, name string, operation changelogs.OperationType, phrases ...string) (entries []*changelogs.ChangeLogEntry) {
	e.Eventually(func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		entries = slices.DeleteFunc(slices.Clone(s.entries), func(entry *changelogs.ChangeLogEntry) bool { return entry.GetName() != name })
		if len(entries) == 0 || entries[len(entries)-1].GetOperation() != operation {
			return fmt.Errorf("want %s last among %v", operation, entries)
		}
		return harness.Contains(entries[len(entries)-1].String(), phrases...)
	})
	return entries
}

const (
	creation = changelogs.OperationType_OPERATION_TYPE_CREATE
	update   = changelogs.OperationType_OPERATION_TYPE_UPDATE
	deletion = changelogs.OperationType_OPERATION_TYPE_DELETE
)

func TestChangeLogs(t *testing.T) {
	socket := harness.Dir(t) + "/changelogs.sock"
	harness.RestartProviderWith(t, "--enable-changelogs", "--changelogs-socket-path="+socket)

	// The provider works before there is a sidecar, and sends the entry once there is one.
	e := harness.New(t)
	early := blank(e, "early")
	e.Create(early)
	e.WaitReady(early)
	listener, err := net.Listen("unix", socket)
	harness.Must(t, err)
	server, log := grpc.NewServer(), &sidecar{}
	changelogs.RegisterChangeLogServiceServer(server, log)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	log.waitFor(e, early.Name, creation)

	forEachKind(t, func(t *testing.T, e *harness.Env, k kind) { k.testChangeLog(t, e, log) })

	t.Run("a step that is stopped is no success", func(t *testing.T) {
		t.Parallel()
		e := harness.New(t)
		network, clashing := e.Network("unstartable"), blank(e, "clashing")
		network.Spec.ForProvider.DnsmasqOptions = []v1alpha1.DnsmasqOption{"no-such-option"}
		kinds["Volume"].byHand(e, clashing)
		e.Create(clashing)
		e.WaitReason(clashing, v1alpha1.ReasonConflict)
		e.Remove(clashing)
		e.Create(network)
		e.WaitReason(network, v1alpha1.ReasonStartFailed)

		for _, entry := range log.waitFor(e, network.Name, update, "error_message") {
			if entry.GetOperation() == update && entry.GetErrorMessage() == "" {
				t.Errorf("a start that failed has the entry %v", entry)
			}
		}
		log.mu.Lock()
		defer log.mu.Unlock()
		if slices.ContainsFunc(log.entries, func(entry *changelogs.ChangeLogEntry) bool { return entry.GetName() == clashing.Name }) {
			t.Error("a resource that changed nothing has an entry")
		}
	})

	t.Run("no entry holds a secret", func(t *testing.T) {
		t.Parallel()
		e := harness.New(t)
		e.Apply(`
apiVersion: $API
kind: Domain
metadata: {name: $NS-web}
spec:
  providerConfigRef: $CONFIG
  forProvider:
    memory: 192Mi
    powerState: Stopped
    cloudInit: {pool: ` + e.SharedPool() + `, userData: {value: "#cloud-config\npassword: hunter2\n"}}
---
apiVersion: $API
kind: Volume
metadata: {name: $NS-image}
spec:
  providerConfigRef: $CONFIG
  forProvider: {pool: ` + e.SharedPool() + `, source: {url: "` + harness.GuestURL + `?token=hunter2"}}
`)
		e.Kubectl("wait", "--for=condition=Ready", "--timeout=2m", "--all", "domains,volumes")
		e.Kubectl("delete", "--all", "--timeout=2m", "domains,volumes")
		entries := slices.Concat(log.waitFor(e, e.Name("web"), deletion, "last-applied-configuration", "userData"), log.waitFor(e, e.Name("image"), deletion, harness.GuestURL))
		if text := fmt.Sprint(entries); strings.Contains(text, "hunter2") {
			t.Errorf("a secret is in %s", text)
		}
	})
}

func (k kind) testChangeLog(t *testing.T, e *harness.Env, log *sidecar) {
	r := k.build(e)
	e.Create(r)
	e.WaitReady(r)
	k.diverge(t, e, r)
	e.Reconcile(1, r)
	e.Remove(r)

	var operations []changelogs.OperationType
	for _, entry := range log.waitFor(e, r.GetName(), deletion) {
		operations = append(operations, entry.GetOperation())
		namespace := entry.GetSnapshot().GetFields()["metadata"].GetStructValue().GetFields()["namespace"].GetStringValue()
		if entry.ErrorMessage != nil || entry.GetExternalName() != r.GetName() || namespace != e.Namespace || !strings.HasSuffix(t.Name(), "/"+entry.GetKind()) ||
			entry.GetApiVersion() != v1alpha1.SchemeGroupVersion.String() || !strings.HasPrefix(entry.GetProvider(), "provider-libvirt:") {
			t.Errorf("an entry is %v", entry)
		}
	}
	// Some kinds need an update to finish a creation, and more than one step to delete.
	if want := []changelogs.OperationType{creation, update, deletion}; !slices.Equal(slices.Compact(slices.Clone(operations)), want) {
		t.Errorf("the operations are %v, want %v", operations, want)
	}
}
