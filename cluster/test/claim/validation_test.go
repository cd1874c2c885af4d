//go:build e2e

package claim_test

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// tryApply creates a machine that Crossplane leaves alone.
func tryApply(t *testing.T, e *harness.Env, k kind, spec string, options ...client.CreateOption) (*machine, error) {
	t.Helper()
	m := &machine{t: t, team: e, object: object(k.GroupVersionKind, e.Namespace, "web")}
	m.object.SetAnnotations(map[string]string{"crossplane.io/paused": "true"})
	m.object.Object["spec"] = parse(t, spec)
	return m, e.Client.Create(t.Context(), m.object, append(options, client.FieldValidation("Strict"))...)
}

func TestWrongClaimsAreRefusedAtApply(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	for fields, message := range map[string]string{
		`memory: 2048`:                          "such as 2048Mi",
		`memory: 2GB`:                           "such as 2048Mi",
		`memory: 512m`:                          "such as 2048Mi",
		`cpus: 0`:                               "greater than or equal to 1",
		`diskSize: 20`:                          "such as 20Gi",
		`diskSize: 20 GiB`:                      "such as 20Gi",
		`dataDisks: [{name: data, size: "50"}]`: "such as 20Gi",
		`dataDisks: [{name: ../../etc, size: 1Gi}]`:                     "lower-case letters",
		`dataDisks: [{name: a, size: 1Gi, file: /}]`:                    "unknown field",
		`dataDisks: [{name: a, size: 1Gi}, {name: a, size: 2Gi}]`:       "Duplicate value",
		`address: 192.168.150.10/24`:                                    "no prefix length",
		`address: 127.0.0.1`:                                            "unicast address",
		`sshAuthorizedKeys: ["~/.ssh/id_ed25519.pub"]`:                  "as in a .pub file",
		`sshAuthorizedKeys: ["ssh-rsa AAAA1\nssh-rsa AAAA2"]`:           "one public key an item",
		`userData: "a\u0085b"`:                                          "control characters",
		`hostname: shop-web-8e4678d3`:                                   "another machine's default",
		`hostname: 1st`:                                                 "starts with a letter",
		`hostname: wpad`:                                                "reserved",
		`serviceName: other/web`:                                        "lower-case letters",
		`consoleLogSecretName: other/web`:                               "a Secret in this namespace",
		`extraNetworks: [{name: default}]`:                              "only other networks",
		`extraNetworks: [{name: eth0}]`:                                 "eth0 is the first interface",
		`firewall: {ingress: }`:                                         "write ingress or egress as a list",
		`firewall: {ingress: [{ports: ["22"]}]}`:                        "ports need protocol",
		`firewall: {egress: [{cidrs: [10.0.0.1]}]}`:                     "prefix length",
		`firewall: {egress: [{protocol: tcp, ports: ["90-80"]}]}`:       "lowest and highest",
		`firewall: {egress: [{protocol: tcp, ports: ["65536"]}]}`:       "from 1 to 65535",
		`userData: a, userDataFrom: {secretKeyRef: {name: a, key: b}}`:  "only one of",
		`userDataFrom: {secretKeyRef: {namespace: a, name: a, key: b}}`: "unknown field",
		`powerState: Unmanaged`:                                         `"Running", "Stopped"`,
		`xmlPatches: []`:                                                "unknown field",
		`userData: ` + strings.Repeat("x", 65537):                       "65536",
	} {
		for _, k := range []kind{virtualMachine, instance} {
			t.Run(fmt.Sprintf("%s %.40s", k.Kind, fields), func(t *testing.T) {
				_, err := tryApply(t, e, k, "{image: tiny, "+fields+"}", client.DryRunAll)
				e.For(t).WantError(err, message)
			})
		}
	}
}

func TestKeysAreAcceptedAsPeoplePasteThem(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	for _, key := range []string{
		`ssh-ed25519 AAAAC3Nz`,
		`ssh-rsa AAAAB3Nz me@host\n`,
		`ecdsa-sha2-nistp256 AAAAE2Vj me@host\r\n`,
		`sk-ssh-ed25519@openssh.com AAAAGnNr`,
		`from=\"10.0.0.0/8\" ssh-ed25519 AAAAC3Nz my laptop`,
	} {
		if _, err := tryApply(t, e, virtualMachine, `{image: tiny, sshAuthorizedKeys: ["`+key+`"]}`, client.DryRunAll); err != nil {
			t.Error(err)
		}
	}
}

func TestEditsThatWouldLoseDataAreRefused(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	for _, k := range []kind{virtualMachine, instance} {
		m, err := tryApply(t, e, k, "{image: tiny, diskSize: 2Gi, dataDisks: [{name: data, size: 2Gi}]}")
		harness.Must(t, err)
		for fields, message := range map[string]string{
			"{image: other}":                         "image is immutable",
			"{location: other}":                      "location is immutable",
			"{diskSize: 2G}":                         "cannot shrink",
			"{diskSize: null}":                       "cannot be removed",
			"{dataDisks: [{name: data, size: 1Gi}]}": "cannot shrink",
		} {
			e.WantError(m.tryEdit(fields), message)
		}
		m.edit("{diskSize: 2048Mi, dataDisks: [{name: small, size: 1Mi}, {name: data, size: 3Gi}]}")
	}
}
