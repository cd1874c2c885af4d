package schedule

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Why a host cannot take a machine. Each follows the host's name in a message, and some are followed by a detail.
// None has a figure, so a waiting machine's status is not written again whenever a neighbour changes.
const (
	CauseMemory      = "has too little memory left"
	CauseVCPUs       = "has too few vCPUs left"
	CauseStorage     = "has too little storage left"
	CauseSpreadGroup = "has another machine of the spread group"
	CauseSelector    = "does not match the hostSelector"

	// The caller finds the rest, and puts them in Host.Closed.
	CauseDown      = "cannot be reached"
	CauseCordoned  = "is cordoned"
	CauseLeaving   = "is leaving the group"
	CauseNamespace = "is not open to the namespace"
	CausePin       = "is not placement.host"
	CauseDisks     = "does not have the machine's disks"
	CauseName      = "has another domain of that name"
	CauseOwnHost   = "has the machine now"
	CauseLacks     = "lacks"
)

// Measure is something that a quota limits. It is the name of the quota's field.
type Measure string

// The measures of a quota.
const (
	Machines Measure = "machines"
	VCPUs    Measure = "vcpus"
	Memory   Measure = "memory"
	Storage  Measure = "storage"
)

// Excess is one limit of a quota that a request would break.
type Excess struct {
	Of                 Measure
	Limit, Used, Asked int64
}

func (e Excess) String() string {
	amount := func(n int64) string {
		if e.Of == Memory || e.Of == Storage {
			return resource.NewQuantity(n, resource.BinarySI).String()
		}
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s: %s of %s in use, and %s more asked for", e.Of, amount(e.Used), amount(e.Limit), amount(e.Asked))
}

// Cause is why one host cannot meet a request.
type Cause struct {
	Host, Why string
}

// Refusal is why a request cannot be met. It has either the limits that it would break, or each host's cause.
type Refusal struct {
	Quota []Excess
	Hosts []Cause
}

// remedies are for the causes that keep a machine from moving.
var remedies = []struct{ cause, remedy string }{
	{CauseMemory, "make room, or raise allocatable or overcommit"},
	{CauseVCPUs, "make room, or raise allocatable or overcommit"},
	{CauseStorage, "make room, or raise overcommit"},
	{CauseSpreadGroup, "add a host, or drop spreadGroup"},
	{CauseSelector, "label it, or change the selector"},
	{CauseCordoned, "unset its maintenance"},
	{CauseNamespace, "add that to its allowedNamespaces"},
	{CauseName, "remove that one"},
}

// WithRemedies gives a refusal whose causes say what to do about them.
func (r *Refusal) WithRemedies() *Refusal {
	explained := &Refusal{Quota: r.Quota, Hosts: slices.Clone(r.Hosts)}
	for i, cause := range r.Hosts {
		for _, known := range remedies {
			if cause.Why == known.cause || strings.HasPrefix(cause.Why, known.cause+" in pool ") {
				explained.Hosts[i].Why += " (" + known.remedy + ")"
			}
		}
	}
	return explained
}

// String lists the limits, or the causes. Hosts that have the same cause are named together.
func (r *Refusal) String() string {
	const namedHosts = 12
	var parts []string
	for _, excess := range r.Quota {
		parts = append(parts, excess.String())
	}
	var causes []string
	hostsBy := map[string][]string{}
	for _, cause := range r.Hosts {
		if hostsBy[cause.Why] == nil {
			causes = append(causes, cause.Why)
		}
		hostsBy[cause.Why] = append(hostsBy[cause.Why], cause.Host)
	}
	for _, why := range causes {
		switch hosts := hostsBy[why]; {
		case len(hosts) == 1:
			parts = append(parts, hosts[0]+" "+why)
		case len(hosts) <= namedHosts:
			parts = append(parts, fmt.Sprintf("each of %s %s", strings.Join(hosts, ", "), why))
		default:
			parts = append(parts, fmt.Sprintf("each of %s and %d more %s", strings.Join(hosts[:namedHosts], ", "), len(hosts)-namedHosts, why))
		}
	}
	return strings.Join(parts, "; ")
}
