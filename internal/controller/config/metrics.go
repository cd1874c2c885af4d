package config

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// collectWait is how long a scrape waits for the cache of a provider that has just started.
const collectWait = time.Second

var (
	hostLabels   = []string{"group", "config", "resource", "pool"}
	tenantLabels = []string{"group", "tenant", "resource"}

	roomMetric      = prometheus.NewDesc("provider_libvirt_group_room", "What a host of a group may give out: vCPUs, or bytes of memory or of a pool.", hostLabels, nil)
	committedMetric = prometheus.NewDesc("provider_libvirt_group_committed", "What a host of a group has given out.", hostLabels, nil)
	freeMetric      = prometheus.NewDesc("provider_libvirt_group_free", "What a host of a group has left for new machines.", hostLabels, nil)
	quotaMetric     = prometheus.NewDesc("provider_libvirt_tenant_quota", "The most that a tenant may have on a group: machines, vCPUs, or bytes of memory or storage.", tenantLabels, nil)
	usedMetric      = prometheus.NewDesc("provider_libvirt_tenant_used", "What a tenant has on a group.", tenantLabels, nil)
	unclaimedMetric = prometheus.NewDesc("provider_libvirt_unclaimed_objects", "Objects on a host that have its config's ownerID and no resource.", []string{"config"}, nil)
)

// The collectors serve figures from status in the cache. So a series goes with its config, group, host or tenant.
type (
	configCollector struct{ kube client.Reader }
	groupCollector  struct{ kube client.Reader }
)

// listCached leaves the list empty while the cache is not ready, since an error would cost the scrape all other metrics.
func listCached(kube client.Reader, list client.ObjectList) {
	ctx, cancel := context.WithTimeout(context.Background(), collectWait)
	defer cancel()
	_ = kube.List(ctx, list, client.UnsafeDisableDeepCopy)
}

func (configCollector) Describe(out chan<- *prometheus.Desc) { out <- unclaimedMetric }

func (c configCollector) Collect(out chan<- prometheus.Metric) {
	var configs v1alpha1.ClusterProviderConfigList
	listCached(c.kube, &configs)
	for i := range configs.Items {
		if config := &configs.Items[i]; config.Status.SurveyedFor == config.UID {
			gauges(out).set(unclaimedMetric, float64(config.Status.UnclaimedCount), config.Name)
		}
	}
}

func (groupCollector) Describe(out chan<- *prometheus.Desc) {
	for _, metric := range []*prometheus.Desc{roomMetric, committedMetric, freeMetric, quotaMetric, usedMetric} {
		out <- metric
	}
}

func (c groupCollector) Collect(out chan<- prometheus.Metric) {
	var groups v1alpha1.HostGroupList
	listCached(c.kube, &groups)
	g := gauges(out)
	for i := range groups.Items {
		group := &groups.Items[i]
		for _, host := range group.Status.Hosts {
			g.host(group.Name, host)
		}
		for _, tenant := range group.Status.Tenants {
			g.amounts(quotaMetric, tenant.Quota, group.Name, tenant.Name)
			g.amounts(usedMetric, tenant.Used, group.Name, tenant.Name)
		}
	}
}

type gauges chan<- prometheus.Metric

func (g gauges) set(metric *prometheus.Desc, value float64, labels ...string) {
	g <- prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, value, labels...)
}

func (g gauges) host(group string, host v1alpha1.GroupHost) {
	tally := func(resource, pool string, room, committed, free float64) {
		g.set(roomMetric, room, group, host.Name, resource, pool)
		g.set(committedMetric, committed, group, host.Name, resource, pool)
		g.set(freeMetric, free, group, host.Name, resource, pool)
	}
	bytes := func(resource, pool string, b v1alpha1.Bytes) {
		tally(resource, pool, b.Room.AsApproximateFloat64(), b.Committed.AsApproximateFloat64(), b.Free.AsApproximateFloat64())
	}
	if vcpus := host.VCPUs; vcpus != nil {
		tally("vcpus", "", float64(vcpus.Room), float64(vcpus.Committed), float64(vcpus.Free))
	}
	if host.Memory != nil {
		bytes("memory", "", *host.Memory)
	}
	for _, pool := range host.Pools {
		bytes("storage", pool.Name, pool.Bytes)
	}
}

func (g gauges) amounts(metric *prometheus.Desc, a v1alpha1.Amounts, group, tenant string) {
	if a.Machines != nil {
		g.set(metric, float64(*a.Machines), group, tenant, "machines")
	}
	if a.VCPUs != nil {
		g.set(metric, float64(*a.VCPUs), group, tenant, "vcpus")
	}
	if a.Memory != nil {
		g.set(metric, a.Memory.AsApproximateFloat64(), group, tenant, "memory")
	}
	if a.Storage != nil {
		g.set(metric, a.Storage.AsApproximateFloat64(), group, tenant, "storage")
	}
}
