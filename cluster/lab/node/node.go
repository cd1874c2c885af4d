// Package node runs a real kubelet with containerd, on a lab host that has a cluster of its own.
// It changes none of the machine's kernel settings.
package node

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/controlplane"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/sandbox"
)

const (
	// Name is the node's name. There is no scheduler, so a pod must ask for it.
	Name = "node"
	// Address is where pods reach the host.
	Address = "10.245.0.1"
	// PodLogs has a folder for each pod, and in it one for each container.
	PodLogs = layout.Log + "/pods"
	// Untouched is what a StandIn holds until the kubelet writes to it.
	Untouched = "-7\n"
)

// KernelSettings are the files under /proc/sys that every kubelet writes when it starts.
func KernelSettings() []string {
	return []string{
		"vm/overcommit_memory", "vm/panic_on_oom", "kernel/panic", "kernel/panic_on_oops", "kernel/keys/root_maxkeys", "kernel/keys/root_maxbytes",
	}
}

//go:embed node.sh
var script string

const containerdFormat = `version = 2
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = %q
disable_cgroup = true
disable_apparmor = true
restrict_oom_score_adj = true
containerd.snapshotter = "native"
cni = {bin_dir = %q, conf_dir = %q}
`

const kubeletConfig = `apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
address: 127.0.0.1
authentication: {webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
localStorageCapacityIsolation: false
evictionHard: {memory.available: "0%"}
makeIPTablesUtilChains: false
oomScoreAdj: 0
volumePluginDir: /var/lib/kubelet/volume-plugins
podLogsDir: ` + PodLogs + "\n"

const podNetwork = `{"cniVersion": "1.0.0", "name": "pods", "plugins": [
  {"type": "bridge", "bridge": "pods0", "isDefaultGateway": true, "ipam": {"type": "host-local", "subnet": "10.244.0.0/24"}}
]}`

// Node is a kubelet that has joined a cluster with Pods.
type Node struct {
	Cluster controlplane.Cluster
	// PauseImage is the image that holds each pod's namespaces.
	PauseImage string

	cgroup string
}

func (n *Node) path(name ...string) string {
	return filepath.Join(n.Cluster.Dir, "node", filepath.Join(name...))
}

// StandIn is the file that the kubelet sees in the place of one of the KernelSettings.
func (n *Node) StandIn(setting string) string { return n.path("sysctl", setting) }

// Start returns when the node is Ready. Call Stop even if it fails.
func (n *Node) Start(ctx context.Context) error {
	n.cgroup = "/sys/fs/cgroup/lab-node-" + rand.Text()[:8]
	files := map[string]string{
		n.path("node.sh"):              script,
		n.path("kubelet.yaml"):         kubeletConfig,
		n.path("cni", "pods.conflist"): podNetwork,
		n.path("containerd.toml"):      fmt.Sprintf(containerdFormat, n.PauseImage, layout.Runtime+"/usr/lib/cni", n.path("cni")),
	}
	for _, setting := range KernelSettings() {
		files[n.StandIn(setting)] = Untouched
	}
	if err := errors.Join(sandbox.WriteFiles(files), os.MkdirAll(PodLogs, 0o755)); err != nil {
		return err
	}
	if err := process.Run(ctx, "ip", "address", "add", Address+"/32", "dev", "lo"); err != nil {
		return err
	}
	// The node sees only a new, empty cgroup, and takes that for the machine's whole tree.
	enter := n.withCgroups(`mkdir "$0"; echo $$ >"$0/cgroup.procs"; umount /sys/fs/cgroup; exec unshare --cgroup "$@"`)
	return process.Service{
		Name: n.Cluster.Prefix + "kubelet",
		Argv: append(append(enter, "sh", n.path("node.sh"), n.path()), KernelSettings()...),
		Env: []string{
			"KUBECONFIG=" + n.Cluster.Kubeconfig(), "NODE_NAME=" + Name, "NODE_IP=" + Address,
			"PATH=" + strings.Join([]string{layout.Runtime + "/usr/bin", layout.Runtime + "/usr/sbin", layout.Bin, "/usr/sbin:/usr/bin:/sbin:/bin"}, ":"),
		},
		Ready: []string{"kubectl", "--kubeconfig", n.Cluster.Kubeconfig(), "wait", "node/" + Name, "--for=condition=Ready", "--timeout=5s"},
	}.Start(ctx)
}

// Stop ends the node with its pods, and removes its cgroup, which would outlast the lab.
func (n *Node) Stop(ctx context.Context) error {
	return process.Await(ctx, func(ctx context.Context) error {
		return process.Run(ctx, n.withCgroups(`[ -d "$0" ] || exit 0; echo 1 >"$0/cgroup.kill"; find "$0" -depth -type d -delete`)...)
	})
}

// withCgroups runs shell commands with the node's cgroup as $0. It mounts the tree in a new cgroup
// namespace, because a mount in the machine's own would reset the options of the machine's mount.
func (n *Node) withCgroups(commands string) []string {
	return []string{"unshare", "--mount", "--cgroup", "sh", "-ec", "mount --types cgroup2 none /sys/fs/cgroup; " + commands, n.cgroup}
}
