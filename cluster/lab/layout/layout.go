// Package layout names the lab's folders and addresses.
package layout

import (
	"os"
	"path/filepath"
)

// Paths inside the lab. The checkout's .lab folder is mounted at Root, so sockets have short
// paths and every user can reach the files, wherever the checkout is.
const (
	Root       = "/run/lab"
	Bin        = Root + "/bin"
	Log        = Root + "/log"
	WWW        = Root + "/www"
	State      = Root + "/state"
	Cluster    = State + "/cluster"
	Kubeconfig = Cluster + "/kubeconfig"
	Hosts      = State + "/hosts"
	Shared     = State + "/shared"
	Lab        = Bin + "/lab"

	// Checkout links to the source tree.
	Checkout = Root + "/checkout"
	// Cache links to the folder of tools and guests that all checkouts share.
	Cache = Root + "/cache"
	// CrossplaneCRDs links to the CRDs of the Crossplane version that the lab runs.
	CrossplaneCRDs = Root + "/crossplane-crds"
	// Packages holds the checkout's packages, as make e2e builds them for RegistryPath.
	Packages = Root + "/xpkg"
	// Releases has a link to the packages of each earlier release, by version.
	Releases = Root + "/releases"
	// Runtime links to the unpacked packages of containerd, runc and the CNI plugins.
	Runtime = Root + "/runtime"
)

// Addresses inside the lab.
const (
	WWWAddress             = "127.0.0.1:8880"
	WWWURL                 = "http://" + WWWAddress
	ProviderMetricsAddress = "127.0.0.1:8890"
	ProviderHealthAddress  = "127.0.0.1:8891"

	// RegistryAddress is where a test that installs packages serves them.
	RegistryAddress = "127.0.0.1:5000"
	// RegistryPath starts the reference of each of the project's packages there.
	RegistryPath = RegistryAddress + "/lab"
)

// Inside reports whether this process runs in the lab or on one of its hosts.
func Inside() bool {
	_, err := os.Stat(Lab)
	return err == nil
}

// Dir is a checkout's .lab folder, as seen from outside the lab.
type Dir string

// Checkout is the source tree that holds the folder.
func (d Dir) Checkout() string { return filepath.Dir(string(d)) }

// Path gives the outside name of a path under Root.
func (d Dir) Path(inside string) string { return string(d) + inside[len(Root):] }

// Env is what every program in the lab needs in its environment, with the lab's tools before path.
func Env(path string) []string {
	return []string{
		"PATH=" + Bin + ":" + path + ":/usr/sbin:/sbin",
		"KUBECONFIG=" + Kubeconfig,
		"KUBECACHEDIR=" + Cluster + "/kubectl-cache",
		"LIBVIRT_DEFAULT_URI=qemu:///system",
		"NO_PROXY=*",
		"no_proxy=*",
	}
}
