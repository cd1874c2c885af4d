//go:build e2e

package storage_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// manifest only observes, so that what is accepted makes nothing.
func manifest(kind, name, forProvider string) string {
	return fmt.Sprintf("{apiVersion: $API, kind: %s, metadata: {name: $NS-%s}, spec: {providerConfigRef: $CONFIG, managementPolicies: [Observe], forProvider: {%s}}}",
		kind, name, forProvider)
}

func TestWrongManifestsAreRefusedWithTheRemedy(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	for _, c := range []struct{ kind, forProvider, phrase string }{
		{"Volume", "capacity: 1Gi", "exactly one of poolRef, poolSelector and pool"},
		{"Volume", "pool: a, poolRef: {name: a}", "exactly one of poolRef, poolSelector and pool"},
		{"Volume", "pool: a, capacity: 20", "write it like 20Gi"},
		{"Volume", "pool: a, capacity: 500m", "write it like 20Gi"},
		{"Volume", "pool: a, capacity: 2Ei", "at most 1Pi"},
		{"Volume", "pool: a, source: {url: 'http://a/b'}, cloneFrom: {volumeRef: {name: b}}", "at most one of source, backingStore and cloneFrom"},
		{"Volume", "pool: a, format: raw, backingStore: {volumeRef: {name: b}}", "an overlay is always qcow2"},
		{"Volume", "pool: a, backingStore: {}", "exactly one of volumeRef, volumeSelector and volume"},
		{"Volume", "pool: a, source: {url: /images/a.qcow2}", "starts with http://, https://, oci:// or file:///"},
		{"Volume", "pool: a, source: {url: 'http://a/b', checksum: 'md5:00'}", "sha256: and 64 hex digits"},
		{"Volume", "pool: a, source: {url: 'http://a/b', checksumURL: 'http://a/c', checksum: 'sha256:" + strings.Repeat("0", 64) + "'}", "at most one of checksum and checksumURL"},
		{"Volume", "pool: a, source: {url: 'http://a/b', checksumURL: SHA256SUMS}", "starts with http://, https:// or file:///"},
		{"Volume", "pool: a, source: {url: 'http://a/b', member: a/../../b}", "a path inside the archive"},
		{"Volume", "pool: a, source: {url: 'http://a/b', member: box.img, verbatim: true}", "drop member or verbatim"},
		{"Pool", "path: images", "write an absolute path"},
		{"Pool", "source: {name: vg0}", "a dir pool has no source"},
		{"Pool", "type: fs", "need one device"},
		{"Pool", "type: netfs, source: {dir: /export}", "one host and a folder"},
		{"Pool", "type: iscsi, source: {hosts: [{name: a}]}", "one host and one target"},
		{"Pool", "type: rbd, source: {name: rbd}", "needs monitors"},
		{"Pool", "type: zfs, path: /tank", "have no path"},
		{"Pool", "type: logical, permissions: {mode: '0700'}", "only a dir pool takes permissions"},
		{"Pool", "type: logical, source: {auth: {username: a, passwordSecretRef: {name: a, key: a}}}", "only iscsi and rbd pools log in"},
	} {
		e.Refused(manifest(c.kind, "wrong", c.forProvider), c.phrase)
	}
}

func TestImmutableFieldsCannotChange(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	for i, c := range []struct{ kind, before, after, phrase string }{
		{"Volume", "pool: a", "pool: b", "the pool is immutable"},
		{"Volume", "poolRef: {name: a}", "pool: a", "the pool is immutable"},
		{"Volume", "pool: a, capacity: 2Gi", "pool: a, capacity: 2G", "capacity cannot be lowered"},
		{"Volume", "pool: a", "pool: a, format: raw", "format is immutable"},
		{"Volume", "pool: a, backingStore: {volumeRef: {name: a}}", "pool: a, backingStore: {volumeRef: {name: b}}", "backingStore is immutable"},
		{"Volume", "pool: a, cloneFrom: {volumeRef: {name: a}}", "pool: a", "cloneFrom is immutable"},
		{"Volume", "pool: a", "pool: a, source: {url: 'http://a/b'}", "filled only once"},
		{"Volume", "pool: a, source: {url: 'http://a/b'}", "pool: a, source: {url: 'http://a/b', checksum: 'sha256:" + strings.Repeat("0", 64) + "'}", "a new image is a new Volume"},
		{"Volume", "pool: a", "pool: a, permissions: {mode: '0644'}", "only at creation"},
		{"Pool", "type: zfs", "type: logical", "type is immutable"},
		{"Pool", "path: /a", "path: /b", "path is immutable"},
	} {
		name := fmt.Sprint("fixed", i)
		e.Apply(manifest(c.kind, name, c.before))
		e.Refused(manifest(c.kind, name, c.after), c.phrase)
	}
}
