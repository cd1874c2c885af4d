//go:build e2e

package hosts

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// germanHost is a host whose libvirtd words its errors in German.
func germanHost(t *testing.T) *harness.Host {
	t.Helper()
	const locale, definition = "de_DE.UTF-8", "/run/services/" + host.DaemonService + ".json"
	h, dir := harness.NewHost(t, harness.HostOptions{}), harness.Dir(t)
	h.Run("localedef", "--inputfile=de_DE", "--charmap=UTF-8", filepath.Join(dir, locale))
	var daemon process.Service
	harness.Must(t, json.Unmarshal([]byte(h.Run("cat", definition)), &daemon))
	daemon.Env = append(daemon.Env, "LOCPATH="+dir, "LANG="+locale, "LC_ALL="+locale)
	text, err := json.Marshal(daemon)
	harness.Must(t, err)
	h.StopDaemon()
	h.Run("sh", "-c", `printf %s "$1" >"$0"`, definition, string(text))
	h.StartDaemon()

	h.Virsh("pool-define-as", "a", "dir", "--target", dir)
	_, err = h.TryVirsh("pool-destroy", "a")
	harness.Must(t, harness.Contains(fmt.Sprint(err), "nicht"))
	h.Virsh("pool-undefine", "a")
	return h
}

func TestErrorsAreToldApartInAnyLanguage(t *testing.T) {
	t.Parallel()
	e := harness.NewOn(t, germanHost(t))
	pool, twin, vm := e.Pool("pool"), e.Pool("twin"), e.Domain("vm")
	e.Create(pool, vm)
	e.WaitReady(pool, vm)

	t.Run("a pool on the folder of another", func(t *testing.T) {
		twin.Spec.ForProvider.Path = pool.Spec.ForProvider.Path
		e.For(t).Create(twin)
		e.For(t).WaitReason(twin, v1alpha1.ReasonConflict)
	})
	t.Run("a file that libvirt has not listed", func(t *testing.T) {
		volume := e.Volume("taken", v1alpha1.VolumeParameters{PoolRef: harness.Ref(pool), Capacity: harness.Quantity("1Mi")})
		harness.Must(t, os.WriteFile(filepath.Join(pool.Spec.ForProvider.Path, volume.Name), []byte("theirs"), 0o600))
		e.For(t).Create(volume)
		e.For(t).WaitReason(volume, v1alpha1.ReasonConflict)
	})
	t.Run("more disks than the running machine has room for", func(t *testing.T) {
		dir := harness.Dir(t)
		var disks []v1alpha1.Disk
		for i := range 10 {
			file := filepath.Join(dir, fmt.Sprint(i))
			harness.Must(t, os.WriteFile(file, make([]byte, 4096), 0o666))
			disks = append(disks, v1alpha1.Disk{Name: fmt.Sprint("d", i), File: v1alpha1.HostPath(file), Format: "raw"})
		}
		e.For(t).Update(vm, func() { vm.Spec.ForProvider.Disks = disks })
		e.For(t).WaitCondition(vm, v1alpha1.TypeRestartRequired, corev1.ConditionTrue, "disks[d9]")
		e.For(t).WaitReady(vm)
	})
}
