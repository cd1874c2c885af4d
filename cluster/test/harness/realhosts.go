package harness

import (
	"os"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
)

// failedHosts has the error of each lasting host that did not start, so that not every test waits for it again.
var failedHosts sync.Map

// StockHost is a whole Debian 13 machine with its stock settings, LVM, NFS and iSCSI; the package host names them.
// NewOn connects to it over SSH as an ordinary user. It boots on first use, and all tests share it.
func StockHost(t *testing.T) *Host {
	t.Helper()
	return lastingHost(t, "stock", HostOptions{Stock: true})
}

// CephHost has Debian 13's libvirt and QEMU, and a Ceph pool. It starts on first use, and all tests share it.
func CephHost(t *testing.T) *Host {
	t.Helper()
	return lastingHost(t, "ceph", HostOptions{Debian: host.DebianRelease, Ceph: true})
}

// lastingHost is created once, and lasts as long as the lab.
func lastingHost(t *testing.T, name string, options HostOptions) *Host {
	t.Helper()
	defer lock(t, "host-"+name).Close()
	if err, failed := failedHosts.Load(name); failed {
		t.Fatal(err)
	}
	machine, err := host.Find(name)
	if err != nil {
		if machine, err = host.Create(background(t), name, options); err != nil {
			failedHosts.Store(name, err)
			t.Fatal(err)
		}
	}
	return &Host{Machine: machine, t: t}
}

// CephKey is the key of host.CephUser on a host with Ceph, in base64 as Ceph prints it.
func (h *Host) CephKey() string {
	h.t.Helper()
	key, err := h.Machine.CephKey(background(h.t))
	Must(h.t, err)
	return key
}

// Dir makes a folder on the host that every user can write. It is the function Dir, except on a stock host, which has none of the lab's folders.
func (h *Host) Dir() string {
	h.t.Helper()
	if !h.Machine.Stock {
		return Dir(h.t)
	}
	dir := "/var/lib/libvirt/images/" + uniqueName("d")
	h.Run("mkdir", "--mode=777", dir)
	return dir
}

// Put copies a file of the lab to a path on the host.
func (h *Host) Put(file, path string) {
	h.t.Helper()
	source, err := os.Open(file)
	Must(h.t, err)
	defer source.Close()
	argv, err := h.Machine.Argv("dd", "bs=1M", "of="+path)
	Must(h.t, err)
	cmd := process.Command(background(h.t), argv...)
	cmd.Stdin = source
	_, err = process.Output(cmd)
	Must(h.t, err)
}

// logInAsUser makes a config reach a stock host as the install page says: over SSH, with a key and the host's own key in a Secret.
func (e *Env) logInAsUser(config *v1alpha1.ClusterProviderConfig) {
	e.t.Helper()
	secret := &corev1.Secret{ObjectMeta: e.Meta("ssh"), Data: map[string][]byte{}}
	for key, file := range map[string]string{"ssh-privatekey": e.Machine.SSHKeyFile(), "known_hosts": e.Machine.KnownHostsFile()} {
		text, err := os.ReadFile(file)
		Must(e.t, err)
		secret.Data[key] = text
	}
	e.Create(secret)
	config.Spec.URI = e.Machine.SSHURI()
	config.Spec.Credentials = &v1alpha1.ClusterCredentials{SecretRef: &v1alpha1.ClusterCredentialsSecret{
		Namespace: secret.Namespace, LocalCredentialsSecret: v1alpha1.LocalCredentialsSecret{Name: secret.Name},
	}}
}
