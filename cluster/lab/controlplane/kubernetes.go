// Package controlplane runs Kubernetes and Crossplane as plain processes in the lab.
package controlplane

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/pki"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
)

const loopback = "127.0.0.1"

// ServiceAddress is where pods look for the API server, at port 443.
const ServiceAddress = "10.96.0.1"

// Offsets from Cluster.BasePort.
const (
	apiPort = iota
	etcdPort
	etcdPeerPort
	functionPort
	crossplaneMetricsPort
	crossplaneHealthPort
	functionMetricsPort
)

// Cluster is one control plane. A test that needs a cluster to itself gives another one its own prefix, folder and ports.
type Cluster struct {
	// Prefix starts the names of the cluster's services and logs.
	Prefix string
	// Dir holds its data, certificates and kubeconfig.
	Dir string
	// BasePort is the API server's port on loopback. The cluster takes the next six too.
	BasePort int
	// Pods gives each pod its service account's token, for a cluster that a node joins.
	Pods bool
}

// Main is the cluster that kubectl reaches in the lab.
func Main() Cluster { return Cluster{Dir: layout.Cluster, BasePort: 6443} }

// Kubeconfig is the file with an administrator's credentials.
func (c Cluster) Kubeconfig() string { return filepath.Join(c.Dir, "kubeconfig") }

// EtcdURL is where etcd serves its clients.
func (c Cluster) EtcdURL() string { return "http://" + c.address(etcdPort) }

func (c Cluster) port(offset int) string    { return strconv.Itoa(c.BasePort + offset) }
func (c Cluster) address(offset int) string { return loopback + ":" + c.port(offset) }

func (c Cluster) pki(name ...string) string {
	return filepath.Join(c.Dir, "pki", filepath.Join(name...))
}

// Kubectl runs kubectl against the cluster with the given input, and returns its output.
func (c Cluster) Kubectl(ctx context.Context, input string, args ...string) (string, error) {
	cmd := process.Command(ctx, append([]string{"kubectl", "--kubeconfig", c.Kubeconfig()}, args...)...)
	cmd.Stdin = strings.NewReader(input)
	return process.Output(cmd)
}

// Apply applies manifests, and tries again while their kinds are not served yet.
func (c Cluster) Apply(ctx context.Context, input string, args ...string) error {
	return process.Await(ctx, func(ctx context.Context) error {
		_, err := c.Kubectl(ctx, input, append([]string{"apply", "--server-side", "--force-conflicts"}, args...)...)
		if err != nil && !strings.Contains(err.Error(), "no matches for kind") && !strings.Contains(err.Error(), "could not find the requested resource") {
			return process.Fatal(err)
		}
		return err
	})
}

// StartKubernetes starts etcd and the API server.
func (c Cluster) StartKubernetes(ctx context.Context) error {
	token := rand.Text()
	if err := c.writeCredentials(token); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return c.etcd().Start(ctx) })
	group.Go(func() error { return c.apiServer(token).Start(ctx) })
	return group.Wait()
}

const kubeconfigFormat = `apiVersion: v1
kind: Config
current-context: lab
clusters: [{name: lab, cluster: {server: "https://%s", certificate-authority: %q}}]
users: [{name: admin, user: {token: %q}}]
contexts: [{name: lab, context: {cluster: lab, user: admin}}]
`

func (c Cluster) writeCredentials(token string) error {
	if err := pki.SaveNewFor(c.pki(), []string{loopback, ServiceAddress}, "apiserver", "service-accounts", "crossplane", "function"); err != nil {
		return err
	}
	kubeconfig := fmt.Appendf(nil, kubeconfigFormat, c.address(apiPort), c.pki("apiserver", pki.CAFile), token)
	return errors.Join(
		os.WriteFile(c.pki("tokens.csv"), []byte(token+",admin,admin,system:masters\n"), 0o600),
		os.WriteFile(c.Kubeconfig(), kubeconfig, 0o600))
}

func (c Cluster) etcd() process.Service {
	peer := "http://" + c.address(etcdPeerPort)
	return process.Service{
		Name: c.Prefix + "etcd",
		Argv: []string{
			"etcd", "--data-dir=" + filepath.Join(c.Dir, "etcd"), "--unsafe-no-fsync", "--logger=zap", "--log-level=warn",
			"--listen-client-urls=" + c.EtcdURL(), "--advertise-client-urls=" + c.EtcdURL(),
			"--listen-peer-urls=" + peer, "--initial-advertise-peer-urls=" + peer, "--initial-cluster=default=" + peer,
		},
		Ready: process.Answers(c.EtcdURL() + "/health"),
	}
}

func (c Cluster) apiServer(token string) process.Service {
	admission := "--disable-admission-plugins=ServiceAccount"
	if c.Pods {
		admission = "--enable-admission-plugins=ServiceAccount"
	}
	return process.Service{
		Name: c.Prefix + "kube-apiserver",
		Argv: []string{
			"kube-apiserver", "--etcd-servers=" + c.EtcdURL(),
			"--bind-address=" + loopback, "--advertise-address=" + loopback, "--secure-port=" + c.port(apiPort),
			"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/24",
			"--tls-cert-file=" + c.pki("apiserver", pki.CertFile), "--tls-private-key-file=" + c.pki("apiserver", pki.KeyFile),
			"--token-auth-file=" + c.pki("tokens.csv"), "--authorization-mode=RBAC",
			"--service-account-issuer=https://kubernetes.default.svc",
			"--service-account-key-file=" + c.pki("service-accounts", pki.CertFile),
			"--service-account-signing-key-file=" + c.pki("service-accounts", pki.KeyFile),
			admission,
		},
		Ready: process.Answers("https://"+c.address(apiPort)+"/readyz",
			"--cacert", c.pki("apiserver", pki.CAFile), "--header", "Authorization: Bearer "+token),
	}
}

// StartControllers starts the controllers that delete dependents and namespaces, and that merge
// cluster roles. The garbage collector notices a later kind only after up to 30 s, so start it last.
func (c Cluster) StartControllers(ctx context.Context) error {
	return c.controllers("kube-controller-manager", "garbagecollector,namespace,clusterrole-aggregation").Start(ctx)
}

// StartPodControllers starts the controllers that turn a Deployment into pods which trust the API server.
func (c Cluster) StartPodControllers(ctx context.Context) error {
	return c.controllers("pod-controllers", "deployment,replicaset,root-ca-cert-publisher").Start(ctx)
}

func (c Cluster) controllers(service, names string) process.Service {
	return process.Service{
		Name: c.Prefix + service,
		Argv: []string{
			"kube-controller-manager", "--kubeconfig=" + c.Kubeconfig(), "--leader-elect=false", "--secure-port=0",
			"--controllers=" + names, "--root-ca-file=" + c.pki("apiserver", pki.CAFile), "--kube-api-qps=1000", "--kube-api-burst=2000",
		},
	}
}

// Kill ends all of the cluster's services.
func (c Cluster) Kill(ctx context.Context) error {
	var err error
	for _, name := range slices.Backward([]string{"etcd", "kube-apiserver", "kube-controller-manager", "pod-controllers", "crossplane", functionService}) {
		err = errors.Join(err, process.Service{Name: c.Prefix + name}.Kill(ctx))
	}
	return err
}
