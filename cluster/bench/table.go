package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"text/tabwriter"
	"time"
)

// row is one line of the result. Cells that do not apply stay empty.
type row struct {
	work, provider, bare, ratio, target, verdict string
}

type table struct{ rows []row }

// add also shows the row at once, since a whole run is long.
func (t *table) add(r row) {
	t.rows = append(t.rows, r)
	fmt.Fprintln(os.Stderr, " ", r.work+":", r.provider, r.bare, r.ratio, r.verdict)
}

// addBounded adds a figure that must not be above its limit.
func (t *table) addBounded(work, format string, figure, limit float64) {
	t.add(row{work: work, provider: fmt.Sprintf(format, figure), target: fmt.Sprintf(format, limit), verdict: met(figure <= limit)})
}

// print writes Markdown, aligned for a terminal.
func (t *table) print(to io.Writer) {
	w := tabwriter.NewWriter(to, 0, 0, 1, ' ', 0)
	heading := []row{{"Work", "Provider", "Bare libvirt", "Ratio", "Target", "Met"}, {"---", "---", "---", "---", "---", "---"}}
	for _, r := range append(heading, t.rows...) {
		fmt.Fprintf(w, "| %s\t| %s\t| %s\t| %s\t| %s\t| %s\t|\n", r.work, r.provider, r.bare, r.ratio, r.target, r.verdict)
	}
	_ = w.Flush()
}

// timed is a row that sets the provider's time beside bare libvirt's, and judges it against a limit.
func timed(work string, provider, bare time.Duration, target string, limit time.Duration) row {
	r := row{work: work, provider: seconds(provider), target: target, verdict: met(provider <= limit)}
	if bare > 0 {
		r.bare, r.ratio = seconds(bare), ratio(provider, bare)
	}
	return r
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.2f s", d.Seconds()) }

func ratio(a, b time.Duration) string { return fmt.Sprintf("%.2f", a.Seconds()/b.Seconds()) }

func mebibytes(bytes float64) string { return fmt.Sprintf("%.0f MiB", bytes/mib) }

func met(ok bool) string {
	if ok {
		return "yes"
	}
	return "NO"
}

// median takes n samples.
func median(n int, sample func(i int) (time.Duration, error)) (time.Duration, error) {
	samples := make([]time.Duration, n)
	for i := range samples {
		var err error
		if samples[i], err = sample(i); err != nil {
			return 0, err
		}
	}
	return middle(samples, func(d time.Duration) time.Duration { return d }), nil
}

// middle gives the sample whose key is the median. Of an even number it gives the higher of the middle two.
func middle[S any, K cmp.Ordered](samples []S, key func(S) K) S {
	return slices.SortedFunc(slices.Values(samples), func(a, b S) int { return cmp.Compare(key(a), key(b)) })[len(samples)/2]
}

func stopwatch(work func() error) (time.Duration, error) {
	began := time.Now()
	err := work()
	return time.Since(began), err
}
