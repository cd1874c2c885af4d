package hosts

import (
	"net/netip"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/netguard"
)

// The lab allows loopback, and its API server refuses a local socket before the provider sees it; so these two limits are tested here.
func TestOnlyANamespacedConfigIsKeptFromTheProvidersSurroundings(t *testing.T) {
	guard, err := netguard.Parse(netguard.Default)
	if err != nil {
		t.Fatal(err)
	}
	fleet := NewFleet(Options{DenyNetworks: guard})
	for kept, c := range map[bool]Config{
		true:  fromNamespaced(&v1alpha1.ProviderConfig{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "host"}}),
		false: fromCluster(&v1alpha1.ClusterProviderConfig{ObjectMeta: metav1.ObjectMeta{Name: "host"}}),
	} {
		settings := fleet.settings(c, &corev1.Secret{})
		denied := settings.Guard.Check(netip.IPv6Loopback()) != nil
		if denied != kept || settings.RemoteOnly != kept {
			t.Errorf("%s: kept from loopback: %t, and from local sockets: %t; want %t", Describe(c.Key()), denied, settings.RemoteOnly, kept)
		}
	}
}
