package releases

import (
	"strings"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
)

func TestACloneWithoutTheReleaseIsToldToFetchIt(t *testing.T) {
	checkout := t.TempDir()
	if err := process.Run(t.Context(), "git", "init", checkout); err != nil {
		t.Fatal(err)
	}
	err := All()[0].build(t.Context(), checkout, t.TempDir())
	if err == nil || !strings.Contains(err.Error(), "git fetch --unshallow") {
		t.Errorf("got %v, want the advice to fetch the history", err)
	}
}
