package tools

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
)

// GoTool is a program that a module under cluster/tools pins. Each has a module to itself, because their dependencies conflict.
type GoTool struct {
	folder   string
	packages []string
	// upstream is the module that the program comes from.
	upstream string
	// versionVariable is set to upstream's version when the program is linked.
	versionVariable string
	// data is a folder of upstream that the program needs at run time.
	data string
}

// Crossplane is Crossplane's core, with its CRDs in the folder crds. It must know its version to install a package that asks for one.
func Crossplane() GoTool {
	return GoTool{
		folder:          "crossplane",
		packages:        []string{"github.com/crossplane/crossplane/v2/cmd/crossplane"},
		upstream:        "github.com/crossplane/crossplane/v2",
		versionVariable: "github.com/crossplane/crossplane-runtime/v2/pkg/version.version",
		data:            "cluster/crds",
	}
}

// Function is function-go-templating, which the Compositions of an earlier release call.
func Function() GoTool {
	return GoTool{folder: "function-go-templating", packages: []string{"github.com/crossplane-contrib/function-go-templating"}}
}

// Generators are controller-gen and angryjet.
func Generators() GoTool {
	return GoTool{folder: "codegen", packages: []string{
		"sigs.k8s.io/controller-tools/cmd/controller-gen", "github.com/crossplane/crossplane-tools/cmd/angryjet",
	}}
}

var goDirective = regexp.MustCompile(`(?m)^go (\S+)$`)

// Install builds the tool unless this version of its module is cached, links its programs into bin, and returns its folder.
func (t GoTool) Install(ctx context.Context, cache Cache, checkout, bin string) (string, error) {
	source := filepath.Join(checkout, "cluster", "tools", t.folder)
	goMod, err := os.ReadFile(filepath.Join(source, "go.mod"))
	if err != nil {
		return "", err
	}
	version := goDirective.FindSubmatch(goMod)
	if version == nil {
		return "", fmt.Errorf("%s/go.mod names no Go version", source)
	}
	runGo := func(args ...string) (string, error) {
		cmd := goBuilder(ctx, args...)
		cmd.Dir, cmd.Env = source, append(cmd.Env, "GOTOOLCHAIN=go"+string(version[1]))
		out, err := process.Output(cmd)
		return strings.TrimSpace(out), err
	}
	digest := sha256.Sum256(append(goMod, t.versionVariable...))
	dir, err := cache.Ensure(fmt.Sprintf("%s-%x", t.folder, digest[:6]), func(dir string) error { return t.build(runGo, dir) })
	if err != nil {
		return "", err
	}
	for _, pkg := range t.packages {
		if err := Link(filepath.Join(dir, path.Base(pkg)), filepath.Join(bin, path.Base(pkg))); err != nil {
			return "", err
		}
	}
	return dir, nil
}

// building lets one tool be built at a time. The tools have many packages in common, which concurrent builds would each compile.
var building sync.Mutex

func (t GoTool) build(runGo func(args ...string) (string, error), dir string) error {
	building.Lock()
	defer building.Unlock()
	build := []string{"build", "-o", dir + "/"}
	if t.versionVariable != "" {
		version, err := runGo("list", "-m", "-f={{.Version}}", t.upstream)
		if err != nil {
			return err
		}
		build = append(build, "-ldflags=-s -X="+t.versionVariable+"="+version)
	}
	if _, err := runGo(append(build, t.packages...)...); err != nil || t.data == "" {
		return err
	}
	root, err := runGo("list", "-m", "-f={{.Dir}}", t.upstream)
	if err != nil {
		return err
	}
	return os.CopyFS(filepath.Join(dir, path.Base(t.data)), os.DirFS(filepath.Join(root, t.data)))
}

// goBuilder runs go for a tool that nobody will debug. Without debug data, and with less garbage collection, it builds much sooner.
func goBuilder(ctx context.Context, args ...string) *exec.Cmd {
	cmd := process.Command(ctx, append([]string{"go"}, args...)...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOGC=400", "GOWORK=off",
		"GOFLAGS=-buildvcs=false -trimpath -gcflags=all=-dwarf=false -ldflags=-s")
	return cmd
}
