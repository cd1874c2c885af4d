//go:build e2e

package domain_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

const operations = layout.Checkout + "/examples/operations/"

// prometheus is a server that scrapes the provider, and has the rule files of the examples.
type prometheus struct {
	promv1.API
	t *testing.T
}

func startPrometheus(t *testing.T) prometheus {
	t.Helper()
	const address = "127.0.0.1:9090"
	dir := harness.Dir(t)
	config := filepath.Join(dir, "prometheus.yml")
	harness.Must(t, os.WriteFile(config, fmt.Appendf(nil, `
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [%s*.rules.yml]
scrape_configs: [{job_name: provider, static_configs: [{targets: [%q]}]}]
`, operations, layout.ProviderMetricsAddress), 0o644))
	server := process.Service{
		Name:  "prometheus",
		Argv:  []string{layout.Bin + "/prometheus", "--config.file", config, "--storage.tsdb.path", dir + "/data", "--web.listen-address", address},
		Ready: process.Answers("http://" + address + "/-/ready"),
	}
	t.Cleanup(func() { harness.Must(t, server.Kill(context.WithoutCancel(t.Context()))) })
	harness.Must(t, server.Start(t.Context()))
	client, err := api.NewClient(api.Config{Address: "http://" + address})
	harness.Must(t, err)
	return prometheus{promv1.NewAPI(client), t}
}

// waitFor waits until a query has a result.
func (p prometheus) waitFor(query string) {
	p.t.Helper()
	harness.Eventually(p.t, func() error {
		result, _, _, err := p.Query(p.t.Context(), query, time.Time{})
		if vector, _ := result.(model.Vector); len(vector) == 0 {
			return errors.Join(fmt.Errorf("%s has no result", query), err)
		}
		return nil
	})
}

// labelsIn finds the labels that a legend or an annotation shows.
var labelsIn = regexp.MustCompile(`\{\{ *(?:\\.)?(\w+) *\}\}`)

// waitShown waits until a query has a result with all the labels that a text shows.
func (p prometheus) waitShown(query, text string) {
	p.t.Helper()
	for _, label := range labelsIn.FindAllStringSubmatch(text, -1) {
		// The constant has no labels, so it matches the series that lack this one.
		query = fmt.Sprintf(`(%s) unless on (%s) vector(1)`, query, label[1])
	}
	p.waitFor(query)
}

// wantDashboardFilled runs the dashboard's queries, with the values that its variables offer.
func (p prometheus) wantDashboardFilled(variables map[string]string) {
	p.t.Helper()
	var dashboard struct {
		Templating struct {
			List []struct{ Name, Type, Query string }
		}
		Panels []struct {
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	text, err := os.ReadFile(operations + "machines.dashboard.json")
	harness.Must(p.t, err)
	harness.Must(p.t, json.Unmarshal(text, &dashboard))
	expand := func(query string) string {
		return os.Expand(query, func(name string) string { return variables[name] })
	}
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			parts := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`).FindStringSubmatch(expand(variable.Query))
			p.waitFor(fmt.Sprintf(`%s and on (%s) label_replace(vector(1), %[2]q, %q, "", "")`, parts[1], parts[2], variables[variable.Name]))
		}
	}
	queries := 0
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			p.waitShown(expand(target.Expr), target.LegendFormat)
			queries++
		}
	}
	if queries == 0 {
		p.t.Error("the dashboard has no query")
	}
}

// wantAlertsFed checks that each alert about machines has something to compare with its threshold.
func (p prometheus) wantAlertsFed() {
	p.t.Helper()
	rules, err := p.Rules(p.t.Context(), nil)
	harness.Must(p.t, err)
	alerts := 0
	for _, group := range rules.Groups {
		for _, rule := range group.Rules {
			if alert, _ := rule.(promv1.AlertingRule); strings.HasPrefix(alert.Name, "LibvirtMachine") {
				p.waitShown(regexp.MustCompile(` (>|==) [\d.]+$`).ReplaceAllString(alert.Query, ""), string(alert.Annotations["summary"])+"{{tenant}}{{claim}}")
				alerts++
			} else if alert.LastError != "" {
				p.t.Errorf("%s fails: %s", alert.Name, alert.LastError)
			}
		}
	}
	if alerts == 0 {
		p.t.Error("Prometheus has no alert about machines")
	}
}
