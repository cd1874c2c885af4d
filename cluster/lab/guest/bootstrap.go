package guest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
)

const rootLabel = "debian"

// bootstrap is a Debian system for mmdebstrap to install.
type bootstrap struct {
	suite, mirror, variant string
	// packages are separated by commas.
	packages string
	hooks    []string
	// mib is the size of its file system.
	mib int
}

// write installs the system in an ext4 image. The commands from finish run as root on its tree first.
func (b bootstrap) write(ctx context.Context, scratch, image string, finish func(tree string) [][]string) (err error) {
	// Made here, the image belongs to this user and not to root.
	if err := os.WriteFile(image, nil, 0o644); err != nil {
		return err
	}
	tree := filepath.Join(scratch, "tree")
	defer func() {
		err = errors.Join(err, process.Run(context.WithoutCancel(ctx), process.AsRoot("rm", "-rf", "--one-file-system", tree)...))
	}()
	install := slices.Concat([]string{
		"unshare", "--mount", "mmdebstrap", "--mode=root", "--variant=" + b.variant, "--include=" + b.packages,
		"--aptopt=Dir::Etc::Parts \"/etc/apt/apt.conf.d\"", "--dpkgopt=force-unsafe-io",
		"--dpkgopt=path-exclude=/usr/share/doc/*", "--dpkgopt=path-exclude=/usr/share/locale/*",
	}, b.hooks, []string{b.suite, tree, "deb " + b.mirror + " " + b.suite + " main"})
	pack := []string{"/sbin/mke2fs", "-q", "-F", "-t", "ext4", "-L", rootLabel, "-d", tree, image, fmt.Sprintf("%dM", b.mib)}
	for _, argv := range slices.Concat([][]string{install}, finish(tree), [][]string{pack}) {
		if err := process.Run(ctx, process.AsRoot(argv...)...); err != nil {
			return err
		}
	}
	return nil
}

// debianSource finds the machine's main Debian archive among apt's sources.
func debianSource(ctx context.Context) (suite, mirror string, err error) {
	targets, err := process.Output(process.Command(ctx, "apt-get", "indextargets", "--format", "$(CODENAME) $(REPO_URI)", "Label: Debian", "Component: main"))
	if err != nil {
		return "", "", err
	}
	for line := range strings.Lines(targets) {
		if suite, mirror, _ = strings.Cut(strings.TrimSpace(line), " "); mirror != "" && !strings.Contains(suite, "-") {
			return suite, mirror, nil
		}
	}
	return "", "", errors.New("apt has no source for Debian's main archive; run apt-get update")
}
