package hypervisor

import (
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

const (
	labelConfig = "config"
	labelCall   = "call"
)

var (
	calls = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "provider_libvirt_calls_total",
		Help: "Calls made to libvirt.",
	}, []string{labelConfig, labelCall, "mutating"})

	callErrors = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "provider_libvirt_call_errors_total",
		Help: "Calls to libvirt that failed. The answer that an object does not exist is not a failure.",
	}, []string{labelConfig, labelCall})

	callDuration = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "provider_libvirt_call_duration_seconds",
		Help:    "How long calls to libvirt took.",
		Buckets: prometheus.ExponentialBuckets(0.001, 4, 9),
	}, []string{labelConfig, labelCall})

	connected = prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "provider_libvirt_host_connected",
		Help: "1 while the config's host is connected, else 0.",
	}, []string{labelConfig})
)

// Collectors are the metrics of calls and connections.
func Collectors() []prometheus.Collector {
	return []prometheus.Collector{calls, callErrors, callDuration, connected}
}

// meter writes one config's series until it is ended. Work that still holds a connection then cannot bring them back.
// A nil meter writes nothing.
type meter struct {
	config string

	mu    sync.RWMutex
	ended bool
}

func (m *meter) write(series func()) {
	if m == nil {
		return
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	if !m.ended {
		series()
	}
}

func (m *meter) countCall(name string, mutating bool) {
	m.write(func() { calls.WithLabelValues(m.config, name, strconv.FormatBool(mutating)).Inc() })
}

func (m *meter) observeCall(name string, start time.Time, err error) {
	m.write(func() {
		callDuration.WithLabelValues(m.config, name).Observe(time.Since(start).Seconds())
		if err != nil && !IsNotFound(err) {
			callErrors.WithLabelValues(m.config, name).Inc()
		}
	})
}

func (m *meter) setConnected(up bool) {
	value := 0.0
	if up {
		value = 1
	}
	m.write(func() { connected.WithLabelValues(m.config).Set(value) })
}

// end removes the config's series.
func (m *meter) end() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.ended = true
	labels := prometheus.Labels{labelConfig: m.config}
	calls.DeletePartialMatch(labels)
	callErrors.DeletePartialMatch(labels)
	callDuration.DeletePartialMatch(labels)
	connected.DeletePartialMatch(labels)
}
