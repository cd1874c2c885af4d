package harness

import (
	"testing"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/product"
)

// RestartProviderWith runs the provider with more flags until the test ends. The test must not be parallel.
func RestartProviderWith(t *testing.T, flags ...string) {
	t.Helper()
	KillProvider(t)
	provider := product.Provider()
	provider.Argv = append(provider.Argv, flags...)
	t.Cleanup(func() { Must(t, provider.Kill(background(t))) })
	Must(t, provider.Start(t.Context()))
}
