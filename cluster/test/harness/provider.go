package harness

import (
	"context"
	"crypto/rand"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/product"
)

// StopProvider ends the provider cleanly. It is started again when the test ends, at the latest.
// All tests share the provider, so a test that stops it must not be parallel.
func StopProvider(t *testing.T) {
	t.Helper()
	t.Cleanup(func() { StartProvider(t) })
	Must(t, product.Provider().Stop(background(t)))
}

// KillProvider is StopProvider with no warning.
func KillProvider(t *testing.T) {
	t.Helper()
	t.Cleanup(func() { StartProvider(t) })
	Must(t, product.Provider().Kill(background(t)))
}

// StartProvider starts the provider unless it runs, and waits until it is ready.
func StartProvider(t *testing.T) {
	t.Helper()
	Must(t, product.Provider().Start(background(t)))
}

// ProviderLog is all that the provider has logged since the lab started.
func ProviderLog(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile(product.Provider().LogPath())
	Must(t, err)
	return string(text)
}

// Metrics are the provider's metrics at one moment. Counters start again with the provider.
type Metrics map[string]*dto.MetricFamily

// TryMetrics reads the provider's metrics.
func TryMetrics(ctx context.Context) (Metrics, error) {
	text, err := fetch(ctx, http.DefaultClient, "http://"+layout.ProviderMetricsAddress+"/metrics")
	if err != nil {
		return nil, err
	}
	return ParseMetrics(text)
}

// ParseMetrics reads the metrics of any program.
func ParseMetrics(text string) (Metrics, error) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	return parser.TextToMetricFamilies(strings.NewReader(text))
}

// ReadMetrics waits until the provider serves its metrics.
func ReadMetrics(t *testing.T) (metrics Metrics) {
	t.Helper()
	Eventually(t, func() (err error) {
		metrics, err = TryMetrics(background(t))
		return err
	})
	return metrics
}

// Sum adds up the series of a metric that have all the labels, each given as "name=value". A histogram counts its samples.
func (m Metrics) Sum(name string, labels ...string) float64 {
	var sum float64
	for _, series := range m[name].GetMetric() {
		var has []string
		for _, label := range series.GetLabel() {
			has = append(has, label.GetName()+"="+label.GetValue())
		}
		if !slices.ContainsFunc(labels, func(label string) bool { return !slices.Contains(has, label) }) {
			sum += series.GetCounter().GetValue() + series.GetGauge().GetValue() + float64(series.GetHistogram().GetSampleCount())
		}
	}
	return sum
}

// Calls counts the libvirt calls made through the Env's config since the provider started, with labels as for Metrics.Sum.
func (e *Env) Calls(labels ...string) int {
	e.t.Helper()
	return int(ReadMetrics(e.t).Sum("provider_libvirt_calls_total", append(labels, "config="+e.Config)...))
}

// MutatingCalls counts those of Calls that change the host.
func (e *Env) MutatingCalls() int {
	e.t.Helper()
	return e.Calls("mutating=true")
}

// Managed is a pool, volume, network or domain.
type Managed interface {
	Conditioned
	GetLastHandledReconcileAt() string
}

// Reconcile has the provider reconcile each resource n more times, one after the other.
func (e *Env) Reconcile(n int, resources ...Managed) {
	e.t.Helper()
	for range n {
		for _, resource := range resources {
			token := rand.Text()
			e.Update(resource, func() {
				meta.AddAnnotations(resource, map[string]string{meta.AnnotationKeyReconcileRequestedAt: token})
			})
			e.WaitFor(resource, "the reconcile request handled", func() bool { return resource.GetLastHandledReconcileAt() == token })
		}
	}
}
