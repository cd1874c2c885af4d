//go:build e2e

package upgrade_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// snapshot is all that an upgrade must leave as it is, by what each part describes.
type snapshot map[string]string

// runningGuests is how many machines of testdata run.
const runningGuests = 3

func (s *site) snapshot() snapshot {
	s.t.Helper()
	shot := snapshot{}
	s.recordHost(shot)
	s.recordResources(shot)
	s.recordSecrets(shot)
	return shot
}

// usage matches the parts of a pool's or a volume's XML that change whenever anything writes to the disk.
var usage = regexp.MustCompile(`(?m)^ *<(allocation|available|physical|[abcm]time)\b.*\n`)

func (s *site) recordHost(shot snapshot) {
	s.t.Helper()
	for _, prefix := range []string{"", "net-", "pool-"} {
		shot[prefix+"list"] = s.virsh(prefix+"list", "--all")
		shot[prefix+"list --autostart"] = s.virsh(prefix+"list", "--all", "--autostart")
		for _, name := range s.names(prefix+"list", "--all") {
			shot[prefix+"dumpxml "+name] = usage.ReplaceAllString(s.virsh(prefix+"dumpxml", name), "")
			shot[prefix+"dumpxml --inactive "+name] = usage.ReplaceAllString(s.virsh(prefix+"dumpxml", "--inactive", name), "")
		}
	}
	for _, volume := range strings.Fields(s.Output("ls", poolDir)) {
		shot["vol-dumpxml "+volume] = usage.ReplaceAllString(s.virsh("vol-dumpxml", poolDir+"/"+volume), "")
		shot["inode and birth of "+volume] = s.fileIdentity(volume)
	}
	// The records of pools and volumes may gain optional fields, so only their UUIDs are compared.
	shot["records"] = s.virsh("secret-list")
	shot["dnsmasq's process"] = s.Output("cat", "/run/libvirt/network/lan.pid")
}

// fileIdentity tells a file of the pool from another one of the same name.
func (s *site) fileIdentity(volume string) string {
	s.t.Helper()
	return s.Output("stat", "--format=%i %w", poolDir+"/"+volume)
}

func (s *site) recordResources(shot snapshot) {
	s.t.Helper()
	for _, o := range s.List(managedKinds...) {
		spec, err := yaml.JSONToYAML(o.Spec)
		harness.Must(s.t, err)
		shot[o.String()] = fmt.Sprintf("UID %s, generation %d, deleted %v", o.UID, o.Generation, o.DeletionTimestamp)
		shot[o.String()+" spec"] = string(spec)
		if owner := metav1.GetControllerOf(&o); owner != nil {
			shot[o.String()+" owner"] = string(owner.UID)
		}
		for _, key := range []string{"crossplane.io/external-name", "crossplane.io/composition-resource-name", "compute.libvirt.crossplane.io/placement"} {
			shot[o.String()+" "+key] = o.Annotations[key]
		}
	}
	for _, o := range s.List(compositeKinds...) {
		var composed []string
		for _, reference := range s.fieldsOf(o).Resources {
			composed = append(composed, reference.Kind+" "+reference.Name)
		}
		slices.Sort(composed)
		shot[o.String()] = fmt.Sprintf("UID %s, composed of %q", o.UID, composed)
	}
	shot["status of claims"] = s.Do("get", "virtualmachines,instances", "--all-namespaces",
		"--output=custom-columns=NAME:.metadata.name,STATE:.status.state,IP:.status.ip,RESTART:.status.restartRequired")
}

// recordSecrets records each connection secret, and the boot ID of the guest at its address.
func (s *site) recordSecrets(shot snapshot) {
	s.t.Helper()
	var secrets corev1.SecretList
	harness.Must(s.t, s.Client.List(s.t.Context(), &secrets, client.MatchingFields{"type": "connection.crossplane.io/v1alpha1"}))
	guests := map[string]bool{}
	for _, secret := range secrets.Items {
		name := "Secret " + secret.Namespace + "/" + secret.Name
		shot[name] = string(secret.UID)
		for key, value := range secret.Data {
			shot[name+" "+key] = string(value)
		}
		if ip := string(secret.Data["ip"]); ip != "" {
			guests[ip] = true
			shot[bootID+ip] = s.Fetch("http://" + ip + "/boot-id")
		}
	}
	if len(guests) != runningGuests {
		s.t.Fatalf("the connection secrets have the addresses %v, want %d", guests, runningGuests)
	}
}

// bootID starts the key of a guest's boot ID, which ends in its address.
const bootID = "boot ID at "
