package host

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/sandbox"
)

// What a host with Options.Ceph has: a cluster on its loopback, with a pool and a cephx user for it.
const (
	CephMonitor = "127.0.0.1"
	CephPool    = "vms"
	CephUser    = "libvirt"

	// CephMonitorService and CephOSDService are the cluster's daemons among the host's services.
	CephMonitorService = "ceph-mon"
	CephOSDService     = "ceph-osd"
)

// The cluster lives in memory, so each boot makes an empty one. Its settings are not in /etc/ceph,
// where libvirt would find them: libvirt must manage with what the provider gives it.
const (
	cephDir  = "/run/lab-ceph"
	cephConf = cephDir + "/ceph.conf"
)

const cephConfFormat = `[global]
fsid = %[1]s
mon host = [v2:%[2]s:3300,v1:%[2]s:6789]
public addr = %[2]s
cluster addr = %[2]s
keyring = %[3]s
run dir = %[4]s
mon data = %[4]s/mon
osd data = %[4]s/osd
log to file = false
mon cluster log to file = false
osd objectstore = memstore
memstore device bytes = 4294967296
osd pool default size = 1
osd crush chooseleaf type = 0
paxos propose interval = 0.1
`

func (h *Host) cephKeyring() string { return h.path("ceph.keyring") }

// CephKey is the key of CephUser, in base64 as Ceph prints it. It stays the same through reboots.
func (h *Host) CephKey(ctx context.Context) (string, error) {
	argv, err := h.Argv("ceph-authtool", h.cephKeyring(), "--print-key", "--name=client."+CephUser)
	if err != nil {
		return "", err
	}
	key, err := process.Output(process.Command(ctx, argv...))
	return strings.TrimSpace(key), err
}

// startCeph runs on the host, and returns when the pool can be written to.
func (h *Host) startCeph(ctx context.Context) error {
	if err := sandbox.WriteFiles(map[string]string{cephConf: fmt.Sprintf(cephConfFormat, h.UUID, CephMonitor, h.cephKeyring(), cephDir)}); err != nil {
		return err
	}
	if err := h.makeCephKeys(ctx); err != nil {
		return err
	}
	ceph := func(program string, args ...string) []string {
		return append([]string{program, "--conf", cephConf}, args...)
	}
	err := process.RunAll(ctx,
		[]string{"mkdir", cephDir + "/mon", cephDir + "/osd"},
		[]string{"monmaptool", "--create", "--fsid", h.UUID, "--addv", "a", fmt.Sprintf("[v2:%[1]s:3300,v1:%[1]s:6789]", CephMonitor), cephDir + "/monmap"},
		ceph("ceph-mon", "--id=a", "--mkfs", "--monmap", cephDir+"/monmap"),
	)
	if err != nil {
		return err
	}
	monitor := h.service(CephMonitorService, ceph("ceph-mon", "--id=a", "-d")...)
	monitor.Ready = ceph("rados", "lspools")
	if err := monitor.Start(ctx); err != nil {
		return err
	}
	err = process.RunAll(ctx,
		ceph("ceph", "osd", "new", h.UUID),
		ceph("ceph", "osd", "pool", "create", CephPool, "8"),
		ceph("ceph-osd", "--id=0", "--mkfs", "--osd-uuid", h.UUID),
	)
	if err != nil {
		return err
	}
	osd := h.service(CephOSDService, ceph("ceph-osd", "--id=0", "-d")...)
	osd.Ready = ceph("rbd", "pool", "init", CephPool)
	return osd.Start(ctx)
}

func (h *Host) makeCephKeys(ctx context.Context) error {
	if _, err := os.Stat(h.cephKeyring()); err == nil {
		return nil
	}
	key := func(name string, flags ...string) []string {
		return append([]string{"ceph-authtool", h.cephKeyring(), "--gen-key", "--name", name}, flags...)
	}
	return process.RunAll(ctx,
		key("mon.", "--create-keyring", "--cap", "mon", "allow *"),
		key("client.admin", "--cap", "mon", "allow *", "--cap", "osd", "allow *", "--cap", "mgr", "allow *"),
		key("osd.0", "--cap", "mon", "allow profile osd", "--cap", "osd", "allow *"),
		key("client."+CephUser, "--cap", "mon", "profile rbd", "--cap", "osd", "profile rbd pool="+CephPool),
	)
}
