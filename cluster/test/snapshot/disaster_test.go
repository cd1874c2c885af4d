//go:build e2e

package snapshot

import (
	"os"
	"path"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/s3"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness/install"
)

// survivors is all that the second cluster gets from the first: the bucket's files, and what the guest is to show.
const survivors = layout.State + "/disaster"

// The claim as it is in git. Its guest notes the ID of its very first boot on its data disk, and leaves that in its cache.
const claimInGit = `apiVersion: compute.libvirt.crossplane.io/v1alpha1
kind: VirtualMachine
metadata: {name: db, namespace: default}
spec:
  image: tiny
  memory: 192Mi
  dataDisks: [{name: data, size: 16Mi}]
  backups: {schedule: "@monthly"}
  userData: |
    #!/bin/sh
    mkdir /www/data
    mount /dev/vdb /www/data || { mke2fs /dev/vdb; mount /dev/vdb /www/data; cp /www/boot-id /www/data/first-boot; }
    lab-acpi; lab-httpd; lab-agent; lab-dhcp
`

// rebuild takes the steps of docs/backups.md up to the claims, on an empty cluster with an empty host.
func rebuild(t *testing.T, c *install.Cluster) {
	t.Helper()
	store := s3.Service(survivors + "/bucket")
	store.Name = c.Prefix + store.Name
	harness.Must(t, s3.Serve(t.Context(), store))

	packages := c.Publish(layout.Packages)
	c.AllowHostSocket()
	// Under another name, Crossplane installs a second provider whenever it gets to the Configuration first.
	c.SetProvider(install.ProviderName, packages.Provider)
	c.SetConfiguration(packages.Configuration)
	c.AwaitConfiguration()
	c.ApplyFile("examples/platform/00-namespace.yaml")
	c.ApplyText(`apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: ClusterProviderConfig
metadata: {name: default}
spec: {uri: "qemu:///system", allowedNamespaces: [libvirt-machines], virtType: qemu}`)
	c.ApplyFile("examples/platform")
	c.ApplyText(s3.Secret("libvirt-machines"))
	c.Do("patch", "environmentconfig", "libvirt-catalogue", "--type=merge", "--patch",
		`{"data": {"locations": {"default": {"backups": {"url": "s3://lab", "credentialsSecretRef": {"name": "s3"}}}}}}`)
}

func firstBoot(c *install.Cluster) string {
	c.Await("Ready", "virtualmachine/db")
	return c.Fetch("http://" + c.Do("get", "virtualmachine/db", "--output=jsonpath={.status.ip}") + "/data/first-boot")
}

// Each half runs on a host of its own, with a cluster on it. Both end with that half, and nothing is shut down or deleted first.
func TestClaimComesBackFromGitAndTheBucketAlone(t *testing.T) {
	t.Parallel()
	t.Run("before", func(t *testing.T) {
		install.Run(t, install.Options{}, func(c *install.Cluster) {
			harness.Must(t, os.RemoveAll(survivors))
			rebuild(t, c)
			c.ApplyText(claimInGit)
			harness.Must(t, os.WriteFile(survivors+"/first-boot", []byte(firstBoot(c)), 0o600))
			schedule := c.Do("get", "snapshotschedules", "--namespace=libvirt-machines", "--output=name")
			c.Do("patch", schedule, "--namespace=libvirt-machines", "--subresource=status", "--type=merge", "--patch", `{"status": {"lastRun": "2020-01-01T00:00:00Z"}}`)
			c.Do("wait", "virtualmachine/db", "--timeout=4m", "--for=jsonpath={.status.backups[0].name}")
		})
	})
	t.Run("after", func(t *testing.T) {
		install.Run(t, install.Options{}, func(c *install.Cluster) {
			rebuild(t, c)
			store, err := s3.Client()
			harness.Must(t, err)
			var backup string
			for object := range store.ListObjects(t.Context(), s3.Bucket, minio.ListObjectsOptions{Prefix: "default/default-db-", Recursive: true}) {
				if harness.Must(t, object.Err); strings.HasSuffix(object.Key, "/SHA256SUMS") {
					backup = path.Base(path.Dir(object.Key))
				}
			}
			c.ApplyText(claimInGit + "  restoreFrom: {backup: " + backup + "}")
			noted, err := os.ReadFile(survivors + "/first-boot")
			harness.Must(t, err)
			want(t, "the first boot on the data disk", firstBoot(c), string(noted))
		})
	})
}
