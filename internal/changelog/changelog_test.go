package changelog

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"

	changelogs "github.com/crossplane/crossplane-runtime/v2/apis/changelogs/proto/v1alpha1"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"github.com/go-logr/logr"
	"google.golang.org/grpc"
	"sigs.k8s.io/yaml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// sidecar stalls for as long as nobody receives from entries.
type sidecar struct {
	changelogs.UnimplementedChangeLogServiceServer
	entries chan *changelogs.ChangeLogEntry
}

func (s sidecar) SendChangeLog(ctx context.Context, request *changelogs.SendChangeLogRequest) (*changelogs.SendChangeLogResponse, error) {
	select {
	case s.entries <- request.GetEntry():
	case <-ctx.Done():
	}
	return &changelogs.SendChangeLogResponse{}, nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func serve(t *testing.T, socket string, capacity int) chan *changelogs.ChangeLogEntry {
	t.Helper()
	listener, err := net.Listen("unix", socket)
	must(t, err)
	server, entries := grpc.NewServer(), make(chan *changelogs.ChangeLogEntry, capacity)
	changelogs.RegisterChangeLogServiceServer(server, sidecar{entries: entries})
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return entries
}

func newClient(t *testing.T) (c *Client, socket string) {
	t.Helper()
	socket = filepath.Join(t.TempDir(), "s")
	c, err := NewClient(socket, logr.Discard())
	must(t, err)
	return c, socket
}

func logCreation(t *testing.T, c *Client, name string) error {
	pool := &v1alpha1.Pool{}
	pool.Name = name
	return managed.NewGRPCChangeLogger(c).Log(t.Context(), pool, changelogs.OperationType_OPERATION_TYPE_CREATE, nil, nil)
}

func TestALateSidecarGetsAllInOrder(t *testing.T) {
	t.Parallel()
	c, socket := newClient(t)
	const n = 20
	for i := range n {
		must(t, logCreation(t, c, fmt.Sprint(i)))
	}
	entries := serve(t, socket, n)
	for i := range n {
		if name := (<-entries).GetName(); name != fmt.Sprint(i) {
			t.Errorf("entry %d is about %s", i, name)
		}
	}
	must(t, logCreation(t, c, "last"))
	if c.Close(); len(entries) != 1 {
		t.Error("Close did not send the last entry")
	}
}

func TestAStalledSidecarHoldsUpNothing(t *testing.T) {
	t.Parallel()
	c, socket := newClient(t)
	serve(t, socket, 0)
	for range queueLength {
		must(t, logCreation(t, c, "queued"))
	}
	// One entry may have left the queue, and be on its way.
	if err := errors.Join(logCreation(t, c, "extra"), logCreation(t, c, "extra")); !errors.Is(err, errQueueFull) {
		t.Errorf("a full queue gave %v", err)
	}
	c.Close()
}

func TestASnapshotHoldsNoSecret(t *testing.T) {
	for _, c := range []struct {
		into     resource.Managed
		manifest string
		kept     []string
	}{
		{&v1alpha1.Domain{}, `
metadata:
  annotations: {kubectl.kubernetes.io/last-applied-configuration: SECRET, crossplane.io/external-name: web-1, libvirt.m.crossplane.io/adopt: "true"}
spec:
  forProvider:
    memory: 2Gi
    cloudInit: {userData: {value: SECRET}, vendorData: {secretKeyRef: {name: vendor, key: data}}}
    ignition: {config: {value: SECRET}}
    combustion: {script: {value: SECRET}}
    boot: {cmdline: SECRET}
    disks: [{name: cd, url: "https://images.example/cd.iso?token=SECRET"}]
    xmlPatches: [{op: Add, path: /domain/devices, xml: SECRET}, {op: Set, path: /domain/title, value: SECRET}]`,
			[]string{"web-1", `"true"`, "2Gi", `"vendor"`, "https://images.example/cd.iso", "/domain/devices"}},
		{&v1alpha1.Volume{}, `spec: {forProvider: {source: {url: "oci://SECRET:SECRET@images.example/a@sha256:0#SECRET"}}}`, []string{"oci://images.example/a@sha256:0"}},
		{&v1alpha1.Volume{}, `spec: {forProvider: {source: {url: "https://me:SECRET%zz@images.example/a"}}}`, []string{redacted}},
		{&v1alpha1.Network{}, `spec: {forProvider: {mode: nat, dnsmasqOptions: [SECRET]}}`, []string{"nat"}},
	} {
		must(t, yaml.UnmarshalStrict([]byte(c.manifest), c.into))
		client := &Client{queue: make(chan *changelogs.SendChangeLogRequest, 1)}
		must(t, managed.NewGRPCChangeLogger(client).Log(t.Context(), c.into, changelogs.OperationType_OPERATION_TYPE_UPDATE, nil, nil))
		sent := (<-client.queue).String()
		if strings.Contains(sent, "SECRET") {
			t.Errorf("a secret is in %s", sent)
		}
		for _, text := range c.kept {
			if !strings.Contains(sent, text) {
				t.Errorf("%s is missing from %s", text, sent)
			}
		}
	}
}
