package function

import (
	"encoding/json"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"
	"google.golang.org/protobuf/types/known/structpb"
	"sigs.k8s.io/yaml"

	"github.com/providerlibvirt/provider-libvirt/internal/function/compose"
)

var update = flag.Bool("update", false, "Rewrite the golden renders of new claims.")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse[M proto.Message](t *testing.T, text string, into M) M {
	t.Helper()
	encoded, err := yaml.YAMLToJSON([]byte(text))
	must(t, err)
	must(t, protojson.Unmarshal(encoded, into))
	return into
}

func read[M proto.Message](t *testing.T, file string, into M) M {
	t.Helper()
	text, err := os.ReadFile(file)
	must(t, err)
	return parse(t, string(text), into)
}

func toYAML(t *testing.T, message proto.Message) []byte {
	t.Helper()
	encoded, err := protojson.Marshal(message)
	must(t, err)
	var tree any
	must(t, json.Unmarshal(encoded, &tree))
	text, err := yaml.Marshal(tree)
	must(t, err)
	return text
}

func files(t *testing.T, pattern string) []string {
	t.Helper()
	found, err := filepath.Glob(pattern)
	if err != nil || len(found) == 0 {
		t.Fatalf("no file matches %s: %v", pattern, err)
	}
	return found
}

func newRequest(t *testing.T, claimFile string) *fnv1.RunFunctionRequest {
	t.Helper()
	catalogue := &fnv1.Resource{Resource: read(t, "testdata/catalogue.yaml", &structpb.Struct{})}
	return &fnv1.RunFunctionRequest{
		Observed:          &fnv1.State{Composite: &fnv1.Resource{Resource: read(t, claimFile, &structpb.Struct{})}},
		RequiredResources: map[string]*fnv1.Resources{catalogueRequirement: {Items: []*fnv1.Resource{catalogue}}},
	}
}

func run(t *testing.T, req *fnv1.RunFunctionRequest) *fnv1.RunFunctionResponse {
	t.Helper()
	rsp, err := (&Function{Log: slog.New(slog.DiscardHandler)}).RunFunction(t.Context(), req)
	must(t, err)
	return rsp
}

// settled gives resources as they are once the provider has made them.
func settled(t *testing.T, resources map[string]*fnv1.Resource) map[string]*fnv1.Resource {
	t.Helper()
	observed := map[string]*fnv1.Resource{}
	for key, resource := range resources {
		observed[key] = proto.CloneOf(resource)
		fields := observed[key].GetResource().GetFields()
		fields["metadata"].GetStructValue().Fields["generation"] = structpb.NewNumberValue(1)
		fields["status"] = parse(t, `{identity: {name: made}, conditions: [{type: Ready, status: "True", observedGeneration: 1}]}`, &structpb.Value{})
	}
	return observed
}

func TestNewClaimsRenderAsTheirGoldenFiles(t *testing.T) {
	for _, file := range files(t, "testdata/new/*.yaml") {
		t.Run(filepath.Base(file), func(t *testing.T) {
			got, golden := toYAML(t, run(t, newRequest(t, file))), strings.TrimSuffix(file, ".yaml")+".golden"
			if *update {
				must(t, os.WriteFile(golden, got, 0o644))
			}
			want, err := os.ReadFile(golden)
			must(t, err)
			if diff := cmp.Diff(string(want), string(got)); diff != "" {
				t.Errorf("run go test -update if this is meant (-want +got):\n%s", diff)
			}
		})
	}
}

// readStored gives a stored machine, and its resources as they are to be: with the metadata that names their team, and no other change.
func readStored(t *testing.T, file string) (stored *fnv1.State, want map[string]*fnv1.Resource) {
	t.Helper()
	stored = read(t, file, &fnv1.State{})
	var claim compose.Claim
	must(t, decode(stored.GetComposite().GetResource(), &claim))
	namespace, name := claim.Team()
	want = proto.CloneOf(stored).GetResources()
	for key, resource := range want {
		metadata := resource.GetResource().GetFields()["metadata"].GetStructValue().GetFields()
		metadata["labels"] = parse(t, fmt.Sprintf("{libvirt.m.crossplane.io/tenant: %q}", namespace), &structpb.Value{})
		if key == "machine" {
			metadata["annotations"].GetStructValue().Fields["libvirt.m.crossplane.io/claim"] = structpb.NewStringValue(name)
		}
	}
	return stored, want
}

// Each file in testdata/stored is a composite with the resources that an earlier Composition gave it. These files never change.
func TestStoredMachinesKeepEveryFieldAndStayReady(t *testing.T) {
	for _, file := range files(t, "testdata/stored/*.yaml") {
		t.Run(filepath.Base(file), func(t *testing.T) {
			stored, want := readStored(t, file)
			withCatalogue := newRequest(t, "testdata/new/smallest.yaml").GetRequiredResources()
			for _, required := range []map[string]*fnv1.Resources{withCatalogue, nil} {
				rsp := run(t, &fnv1.RunFunctionRequest{
					Observed: &fnv1.State{Composite: stored.GetComposite(), Resources: settled(t, stored.GetResources())}, RequiredResources: required,
				})
				if diff := cmp.Diff(want, rsp.GetDesired().GetResources(), protocmp.Transform()); diff != "" {
					t.Errorf("(-stored +composed):\n%s", diff)
				}
				if c := rsp.GetConditions()[0]; c.GetStatus() != fnv1.Status_STATUS_CONDITION_TRUE {
					t.Errorf("not Ready: %v", c)
				}
			}
		})
	}
}

func TestStoredMachinesJoinAGroupOnceItIsSeenAndKeepAllElse(t *testing.T) {
	for _, file := range files(t, "testdata/stored/*.yaml") {
		t.Run(filepath.Base(file), func(t *testing.T) {
			stored, want := readStored(t, file)
			spec := func(r *fnv1.Resource) map[string]*structpb.Value {
				return r.GetResource().GetFields()["spec"].GetStructValue().GetFields()
			}
			config := spec(stored.GetResources()["machine"])["providerConfigRef"].GetStructValue().GetFields()["name"].GetStringValue()
			location := spec(stored.GetComposite())["location"].GetStringValue()
			req := parse(t, "requiredResources: {catalogue: {items: [resource: {data: {locations: {"+location+": {hostGroup: rack, providerConfig: "+config+"}}}}]}}", &fnv1.RunFunctionRequest{})
			req.Observed = &fnv1.State{Composite: stored.GetComposite(), Resources: settled(t, stored.GetResources())}

			for _, answer := range []*fnv1.Resources{nil, {}} {
				if answer != nil {
					req.RequiredResources[groupRequirement+"rack"] = answer
				}
				rsp := run(t, req)
				if diff := cmp.Diff(want, rsp.GetDesired().GetResources(), protocmp.Transform()); diff != "" {
					t.Errorf("without the group (-stored +composed):\n%s", diff)
				}
				if asked := rsp.GetRequirements().GetResources()[groupRequirement+"rack"]; asked.GetKind() != "HostGroup" || asked.GetMatchName() != "rack" {
					t.Errorf("want the group required, got %v", rsp.GetRequirements())
				}
			}

			req.RequiredResources[groupRequirement+"rack"] = parse(t, "items: [resource: {spec: {hosts: ["+config+"]}}]", &fnv1.Resources{})
			joined := run(t, req).GetDesired().GetResources()
			for key, before := range stored.GetResources() {
				want := spec(before)
				want["providerConfigRef"] = parse(t, "{kind: HostGroup, name: rack}", &structpb.Value{})
				if diff := cmp.Diff(want, spec(joined[key]), protocmp.Transform()); diff != "" {
					t.Errorf("the spec of %s (-want +got):\n%s", key, diff)
				}
			}
		})
	}
}

func TestOnlyAVirtualMachineGetsTheDomainsSecret(t *testing.T) {
	details := map[string][]byte{"ip": []byte("10.0.0.2"), "addresses": []byte("10.0.0.2,fd00::2")}
	for file, want := range map[string]map[string][]byte{"smallest": details, "instance": nil} {
		req := newRequest(t, "testdata/new/"+file+".yaml")
		req.Observed.Resources = settled(t, run(t, req).GetDesired().GetResources())
		req.Observed.Resources["machine"].ConnectionDetails = details
		rsp := run(t, req)
		if diff := cmp.Diff(want, rsp.GetDesired().GetComposite().GetConnectionDetails()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", file, diff)
		}
		if message := rsp.GetConditions()[0].GetMessage(); !strings.HasSuffix(message, " at 10.0.0.2,fd00::2") {
			t.Errorf("%s: the message %q lacks the addresses", file, message)
		}
	}
}

func TestResourcesThatCannotBeComposedAreLeftAlone(t *testing.T) {
	for resource, reason := range map[string]string{
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: own}}`:                          "ForeignResource",
		`{apiVersion: libvirt.m.crossplane.io/v1alpha1, kind: Domain, metadata: {name: a}}`: "ForeignResource",
		`{apiVersion: libvirt.m.crossplane.io/v1alpha1, kind: Volume, metadata: {name: a}}`: "NoCatalogue",
	} {
		req := newRequest(t, "testdata/new/instance.yaml")
		req.RequiredResources, req.Observed.Resources = nil, map[string]*fnv1.Resource{"root": {Resource: parse(t, resource, &structpb.Struct{})}}
		rsp := run(t, req)
		if results := rsp.GetResults(); len(results) != 1 || results[0].GetSeverity() != fnv1.Severity_SEVERITY_FATAL || rsp.GetConditions()[0].GetReason() != reason {
			t.Errorf("%s: want a fatal result and %s, got %v", resource, reason, rsp)
		}
	}
}

func TestResourcesOfEarlierStepsAreKept(t *testing.T) {
	req := newRequest(t, "testdata/new/smallest.yaml")
	req.Desired = parse(t, "resources: {dns: {resource: {kind: Record}}}", &fnv1.State{})
	if resources := run(t, req).GetDesired().GetResources(); len(resources) != 3 || resources["dns"] == nil {
		t.Errorf("got %v", resources)
	}
}

func TestAClaimCanShortenItsTTL(t *testing.T) {
	for _, c := range []struct {
		key, value string
		want       time.Duration
	}{
		{"compute.libvirt.crossplane.io/ttl", "5s", 5 * time.Second},
		{"gotemplating.fn.crossplane.io/ttl", "3s", 3 * time.Second},
		{"compute.libvirt.crossplane.io/ttl", "1h", time.Minute},
		{"compute.libvirt.crossplane.io/ttl", "0s", time.Minute},
		{"compute.libvirt.crossplane.io/ttl", "soon", time.Minute},
	} {
		var claim compose.Claim
		claim.Annotations = map[string]string{c.key: c.value}
		if got := ttl(claim); got != c.want {
			t.Errorf("%s: %s gives %s, want %s", c.key, c.value, got, c.want)
		}
	}
}
