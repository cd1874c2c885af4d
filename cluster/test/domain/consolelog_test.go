//go:build e2e

package domain_test

import (
	"errors"
	"path"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
	"github.com/providerlibvirt/provider-libvirt/internal/consolelog"
)

func logFile(e *harness.Env, domain *v1alpha1.Domain) string {
	return e.DomainXML(domain.Name).Devices.Serials[0].Log.File
}

func wantNoLog(t *testing.T, e *harness.Env, file string) {
	t.Helper()
	folder := path.Dir(file)
	lacks(t, "the host", e.Run("ls", path.Dir(folder))+e.Virsh("pool-list", "--all"), path.Base(folder))
}

func TestTheConsoleLogShowsAGuestThatNeverGetsReady(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	lan, root := e.Network("lan"), e.Overlay("root")
	web := e.Guest("web", root, lan)
	web.Spec.ForProvider.CloudInit = harness.Script(`printf '\033[31mno network\033[0m \377\033]0;title\007here\n' >/dev/ttyS0`)
	harness.LogConsole(web)
	release := e.GuestSlots(1)
	e.Create(lan, root, web)
	lacks(t, "the log", e.WaitConsoleLog(web, "no network \uFFFDhere\n"), "\x1b", "\r")
	release()
	e.WaitReason(web, v1alpha1.ReasonWaitingForAddress)
	first, file := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: web.Namespace, Name: web.Name + "-console"}}, logFile(e, web)
	if e.Get(first); !metav1.IsControlledBy(first, web) {
		t.Errorf("the Secret has the owners %v", first.OwnerReferences)
	}

	t.Log("It has the last words of a guest that has stopped, and is written again when it is deleted.")
	e.PrintOnConsole(web.Name, "last words")
	change(e, web, func(p *spec) { p.PowerState = v1alpha1.PowerStopped })
	e.WaitConsoleLog(web, "no network", "last words")
	e.Delete(first)
	e.WaitConsoleLog(web, "no network", "last words")
	staysSettled(t, e, web)

	t.Log("Somebody else's Secret is left alone, and a former name is given up.")
	foreign, _ := secret(e, "foreign", "kept")
	e.Create(foreign)
	e.Update(web, func() { web.Spec.ForProvider.ConsoleLog.SecretName = foreign.Name })
	e.WaitReason(web, v1alpha1.ReasonInvalid, "consoleLog.secretName", "left as it is")
	e.WaitGone(first)
	change(e, web, func(p *spec) { p.ConsoleLog.SecretName = first.Name })
	e.WaitConsoleLog(web, "last words")
	e.Get(foreign)
	same(t, "the foreign Secret", foreign.Data, map[string][]byte{"password": []byte("kept")})

	t.Log("A Domain that only observes the machine gets nothing of it.")
	other := observer(e, "other", web.Name)
	harness.LogConsole(other)
	e.Create(other)
	e.WaitReason(other, v1alpha1.ReasonInvalid, "only observed")
	same(t, "an observer's log", e.WaitConsoleLog(other), "")

	e.Remove(web)
	wantNoLog(t, e, file)
	e.WaitGone(first)
}

func TestAConsoleLogComesAndGoesAtARestart(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]harness.HostOptions{"system": {}, "session": {Session: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := harness.NewOn(t, harness.NewHost(t, options))
			vm := e.Domain("vm")
			again := vm.DeepCopy()
			e.Create(vm)
			e.WaitReady(vm)
			restart := func(token string) {
				run := runID(e, vm)
				e.Update(vm, func() { vm.Spec.ForProvider.RestartToken = token })
				waitRestarted(e, vm, run)
				waitSettled(e, vm)
			}
			e.Update(vm, func() { harness.LogConsole(vm) })
			waitPending(e, vm, "consoleLog")
			restart("1")
			e.PrintOnConsole(vm.Name, "the first machine")
			e.WaitConsoleLog(vm, "the first machine")
			file, written := logFile(e, vm), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: vm.Namespace, Name: vm.Name + "-console"}}

			e.Update(vm, func() { vm.Spec.ForProvider.ConsoleLog = nil })
			waitPending(e, vm, "consoleLog")
			e.WaitGone(written)
			restart("2")
			wantNoLog(t, e, file)

			t.Log("A new Domain of that name does not show what was left behind.")
			e.Remove(vm)
			e.Run("sh", "-c", `mkdir "${0%/*}" && echo left behind | tee "$0" "$0.0" "$0.7" && chown -R --reference="${0%/*/*}" "${0%/*}"`, file)
			harness.LogConsole(again)
			e.Create(again)
			e.WaitReady(again)
			e.PrintOnConsole(again.Name, "the second machine")
			lacks(t, "the log", e.WaitConsoleLog(again, "the second machine"), "left behind", "first machine")
		})
	}
}

func TestWhatAGuestPrintsIsNeverTakenForAnImage(t *testing.T) {
	t.Parallel()
	e := harness.NewOn(t, harness.NewHost(t, harness.HostOptions{}))
	base, vm := rawVolume(e, "base"), e.Domain("vm")
	harness.LogConsole(vm)
	e.Create(base, vm)
	e.WaitReady(base, vm)
	file := logFile(e, vm)
	change(e, vm, func(p *spec) { p.PowerState = v1alpha1.PowerStopped })
	// rotate does what virtlogd does after 2 MiB, for a guest that then prints the header of an overlay, and a line.
	rotate := func(backing, line string) {
		e.Run("sh", "-ec", `mv "$0" "$0.0"; qemu-img create -q -u -f qcow2 -F raw -b "$1" "$0.new" 1T; head -c 1024 "$0.new" >"$0"; rm "$0.new"; echo "$2" >>"$0"`, file, backing, line)
	}
	e.Run("sh", "-c", `seq 400000 >"$0"`, file)
	rotate(base.Status.AtProvider.Path, "after the rotation")
	change(e, vm, func(p *spec) { p.PowerState = v1alpha1.PowerRunning })
	if log := e.WaitConsoleLog(vm, "\n399999\n400000\nQFI", "after the rotation"); len(log) != consolelog.MaxText && len(log) != consolelog.MaxText-1 {
		t.Errorf("the log has %d bytes", len(log))
	}
	lacks(t, "libvirt's view of the log", e.Virsh("vol-dumpxml", file), "qcow2", base.Name)

	t.Log("After a reboot libvirt does read the header. The provider takes no notice of it.")
	e.Reboot(false)
	e.Eventually(func() error {
		xml, err := e.TryVirsh("vol-dumpxml", file)
		return errors.Join(err, harness.Contains(xml, base.Name))
	})
	e.Eventually(func() error { return harness.Contains(e.Virsh("domstate", vm.Name), "running") })
	e.PrintOnConsole(vm.Name, "after the reboot")
	e.WaitConsoleLog(vm, "after the rotation", "after the reboot")
	e.Remove(base)

	t.Log("Nor does a header that libvirt cannot put into XML.")
	change(e, vm, func(p *spec) { p.PowerState = v1alpha1.PowerStopped })
	rotate("/\x1b", "after the escape")
	e.Virsh("pool-refresh", "provider-libvirt-console-"+vm.Status.AtProvider.UUID)
	change(e, vm, func(p *spec) { p.PowerState = v1alpha1.PowerRunning })
	e.WaitConsoleLog(vm, "after the escape")
	lacks(t, "what import prints", e.Run(layout.Bin+"/provider", "import", "--uri", e.URI()), "provider-libvirt-console", "serial.log")

	t.Log("A machine starts although its log was deleted, and the log goes with a machine that was undefined by hand.")
	change(e, vm, func(p *spec) { p.PowerState = v1alpha1.PowerStopped })
	e.Run("rm", "-r", path.Dir(file))
	change(e, vm, func(p *spec) { p.PowerState = v1alpha1.PowerRunning })
	e.Update(vm, func() {
		vm.Spec.ManagementPolicies = xpv2.ManagementPolicies{xpv2.ManagementActionObserve, xpv2.ManagementActionDelete}
	})
	e.WaitReady(vm)
	e.Virsh("destroy", vm.Name)
	e.Virsh("undefine", vm.Name)
	e.Remove(vm)
	wantNoLog(t, e, file)
}
