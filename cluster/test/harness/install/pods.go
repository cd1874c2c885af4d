package install

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	pkgv1 "github.com/crossplane/crossplane/apis/v2/pkg/v1"
	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// Pod is a package's program, run as a kubelet would run it: in the image's own file system, which is
// read-only, as the pod's user, and with only the pod's variables, volumes and service account.
type Pod struct {
	process.Service

	// Entrypoint runs the image's program in that way.
	Entrypoint []string
	// MetricsURL is where a provider serves its metrics.
	MetricsURL string

	image      string
	generation int64
}

// Pod returns the running pod of a package, by the package's reference.
func (c *Cluster) Pod(reference string) Pod {
	c.t.Helper()
	for _, pod := range c.pods {
		if pod.image == reference {
			return pod
		}
	}
	c.t.Fatalf("no pod runs %s", reference)
	return Pod{}
}

// syncPods stops the pods whose Deployment is gone or has changed, and starts those that are missing.
// It returns the Deployments.
func (c *Cluster) syncPods() []appsv1.Deployment {
	c.t.Helper()
	var list appsv1.DeploymentList
	harness.Must(c.t, c.Client.List(c.t.Context(), &list, client.InNamespace(Namespace)))
	maps.DeleteFunc(c.pods, func(name string, pod Pod) bool {
		wanted := slices.ContainsFunc(list.Items, func(d appsv1.Deployment) bool { return d.Name == name && d.Generation == pod.generation })
		if !wanted {
			harness.Must(c.t, pod.Stop(c.t.Context()))
		}
		return !wanted
	})
	for _, deployment := range list.Items {
		if _, runs := c.pods[deployment.Name]; !runs && !c.Pods && *deployment.Spec.Replicas > 0 {
			c.pods[deployment.Name] = c.startPod(&deployment)
		}
	}
	return list.Items
}

func (c *Cluster) startPod(deployment *appsv1.Deployment) Pod {
	c.t.Helper()
	spec, revision := deployment.Spec.Template.Spec, deployment.OwnerReferences[0]
	pod := Pod{Entrypoint: c.createContainer(spec), image: spec.Containers[0].Image, generation: deployment.Generation}
	pod.Name = c.Prefix + deployment.Name
	pod.Argv = slices.Concat(pod.Entrypoint, spec.Containers[0].Args)

	// Pods share the host's network here, so each listens on a loopback address of its own.
	c.addresses++
	ip := "127.0.2." + strconv.Itoa(c.addresses)
	if revision.Kind == pkgv1.FunctionRevisionKind {
		pod.Argv = append(pod.Argv, "--address="+ip+":9443")
		pod.Ready = []string{"bash", "-c", ": </dev/tcp/" + ip + "/9443"}
		c.Resolve(deployment.Spec.Template.Labels[pkgv1.LabelFunction], ip)
	} else {
		pod.Argv = append(pod.Argv, "--leader-election", "--deny-networks=link-local", "--metrics-bind-address="+ip+":8890", "--health-probe-bind-address="+ip+":8891")
		pod.Ready, pod.MetricsURL = process.Answers("http://"+ip+":8891/readyz"), "http://"+ip+":8890/metrics"
		harness.Eventually(c.t, func() error {
			return c.Client.Get(c.t.Context(), client.ObjectKey{Name: "crossplane:provider:" + revision.Name + ":system"}, &rbacv1.ClusterRoleBinding{})
		})
	}
	harness.Must(c.t, pod.Start(c.t.Context()))
	handle, err := pod.Handle()
	harness.Must(c.t, err)
	// Nothing restarts a pod here, so a crash shows first as a wait that fails.
	c.t.Cleanup(func() {
		if c.t.Failed() && !handle.Alive() {
			c.t.Logf("%s has ended:\n%s", pod.Name, process.Tail(pod.LogPath()))
		}
	})
	c.Do("patch", "deployment", deployment.Name, "--namespace", Namespace, "--subresource=status",
		"--patch", `{"status": {"conditions": [{"type": "Available", "status": "True"}]}}`)
	return pod
}

// Resolve does the cluster DNS's work for a function: it points the name of its Service at its pod.
func (c *Cluster) Resolve(function, ip string) {
	c.t.Helper()
	// This host has an /etc of its own.
	text, err := os.ReadFile("/etc/hosts")
	harness.Must(c.t, err)
	entry := " " + function + "." + Namespace + "\n"
	lines := slices.DeleteFunc(slices.Collect(strings.Lines(string(text))), func(line string) bool { return strings.HasSuffix(line, entry) })
	harness.Must(c.t, os.WriteFile("/etc/hosts", []byte(strings.Join(lines, "")+ip+entry), 0o644))
}

// createContainer prepares the root folder of a pod's only container, and returns the command that runs its program there.
func (c *Cluster) createContainer(spec corev1.PodSpec) []string {
	c.t.Helper()
	container, user, root := spec.Containers[0], spec.SecurityContext, harness.Dir(c.t)
	if *user.RunAsUser == 0 {
		c.t.Fatalf("the pod of %s runs as root", container.Image)
	}
	program := c.unpack(container.Image, root)
	env := c.mountServiceAccount(spec.ServiceAccountName, root)
	for _, variable := range container.Env {
		if variable.ValueFrom == nil {
			env = append(env, variable.Name+"="+variable.Value)
		}
	}
	for _, mount := range container.VolumeMounts {
		volume := spec.Volumes[slices.IndexFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })]
		c.mountVolume(volume, root+mount.MountPath)
	}
	c.Output("mount", "--no-mtab", "--rbind", "--options=ro", root, root)

	var groups []string
	for _, group := range user.SupplementalGroups {
		groups = append(groups, strconv.FormatInt(group, 10))
	}
	return slices.Concat([]string{"env", "--ignore-environment"}, env, []string{
		"/usr/sbin/chroot", fmt.Sprintf("--userspec=+%d:+%d", *user.RunAsUser, *user.RunAsGroup), "--groups=" + strings.Join(groups, ","), root,
	}, program)
}

// unpack pulls an image into a folder and returns its entrypoint.
func (c *Cluster) unpack(reference, root string) []string {
	c.t.Helper()
	image, err := crane.Pull(reference)
	harness.Must(c.t, err)
	tar := process.Command(c.t.Context(), "tar", "--extract", "--directory", root)
	tar.Stdin = mutate.Extract(image)
	_, err = process.Output(tar)
	harness.Must(c.t, err)
	harness.Must(c.t, os.Chmod(root, 0o755))
	config, err := image.ConfigFile()
	harness.Must(c.t, err)
	return config.Config.Entrypoint
}

func (c *Cluster) mountVolume(volume corev1.Volume, target string) {
	c.t.Helper()
	harness.Must(c.t, os.MkdirAll(target, 0o755))
	switch {
	case volume.HostPath != nil:
		c.Output("mount", "--no-mtab", "--bind", volume.HostPath.Path, target)
	case volume.Secret != nil:
		c.writeSecret(volume.Secret.SecretName, target)
	default:
		c.t.Fatalf("volume %s is neither a host path nor a Secret", volume.Name)
	}
}

// writeSecret writes each key of a Secret in Crossplane's namespace to a file in dir.
func (c *Cluster) writeSecret(name, dir string) {
	c.t.Helper()
	var secret corev1.Secret
	harness.Must(c.t, c.Client.Get(c.t.Context(), client.ObjectKey{Namespace: Namespace, Name: name}, &secret))
	for key, value := range secret.Data {
		harness.Must(c.t, os.WriteFile(filepath.Join(dir, key), value, 0o644))
	}
}

// mountServiceAccount writes a pod's credentials, and returns the variables by which it finds the API server.
func (c *Cluster) mountServiceAccount(name, root string) []string {
	c.t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", c.Kubeconfig())
	harness.Must(c.t, err)
	ca, err := os.ReadFile(config.CAFile)
	harness.Must(c.t, err)
	dir := root + "/var/run/secrets/kubernetes.io/serviceaccount"
	harness.Must(c.t, os.MkdirAll(dir, 0o755))
	for file, text := range map[string]string{
		"ca.crt":    string(ca),
		"namespace": Namespace,
		"token":     c.Do("create", "token", name, "--namespace", Namespace),
	} {
		harness.Must(c.t, os.WriteFile(filepath.Join(dir, file), []byte(text), 0o644))
	}
	return []string{"KUBERNETES_SERVICE_HOST=127.0.0.1", "KUBERNETES_SERVICE_PORT=" + strconv.Itoa(c.BasePort)}
}
