package move

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

var (
	moves = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "provider_libvirt_moves_total",
		Help: "Moves that are over, by their kind and result.",
	}, []string{"kind", "result"})

	durations = promauto.With(metrics.Registry).NewHistogramVec(prometheus.HistogramOpts{
		Name:    "provider_libvirt_move_duration_seconds",
		Help:    "How long moves took until the machine had arrived.",
		Buckets: prometheus.ExponentialBuckets(1, 2, 14),
	}, []string{"kind"})

	downtimes = promauto.With(metrics.Registry).NewHistogramVec(prometheus.HistogramOpts{
		Name:    "provider_libvirt_move_downtime_seconds",
		Help:    "How long guests did not run during their moves. A restart's boot is not included.",
		Buckets: prometheus.ExponentialBuckets(0.025, 2, 16),
	}, []string{"kind"})
)

// Kind is live, restart or stopped.
func (s Status) Kind() string {
	switch {
	case s.Live:
		return "live"
	case s.Restarted:
		return "restart"
	default:
		return "stopped"
	}
}

func observe(s Status) {
	result := "failed"
	switch {
	case s.Arrived:
		result = "moved"
	case errors.Is(s.Failure, ErrCalledOff):
		result = "called-off"
	}
	moves.WithLabelValues(s.Kind(), result).Inc()
	if s.Duration > 0 {
		durations.WithLabelValues(s.Kind()).Observe(s.Duration.Seconds())
	}
	if s.Downtime > 0 {
		downtimes.WithLabelValues(s.Kind()).Observe(s.Downtime.Seconds())
	}
}
