package compose

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// Some fields need objects in the claim's own namespace. The provider's package claims writes those, and not Crossplane, which
// would take over an object that exists, show a Secret's values to the function, and compose again for each line of a console log.

// The annotations of a Domain through which the function and the provider talk.
const (
	// AnnotationTasks wakes the provider. That believes only the composite, since whoever can write a Domain can write this.
	AnnotationTasks = "compute.libvirt.crossplane.io/tasks"
	// AnnotationReport holds the provider's Report.
	AnnotationReport = "compute.libvirt.crossplane.io/report"
)

// Tasks are the fields of a claim that the provider carries out in the cluster.
type Tasks struct {
	UserDataFrom         UserDataFrom `json:"userDataFrom,omitzero"`
	ConsoleLogSecretName string       `json:"consoleLogSecretName,omitempty"`
	ServiceName          string       `json:"serviceName,omitempty"`
	DeletionProtection   bool         `json:"deletionProtection,omitempty"`
}

// Tasks leaves out the Secrets of an Instance, whose Domain is in their namespace and so uses them itself.
func (c Claim) Tasks() Tasks {
	if c.IsInstance() {
		return Tasks{ServiceName: c.Spec.ServiceName, DeletionProtection: c.Spec.DeletionProtection}
	}
	return c.Spec.Tasks
}

// Has says whether a Domain is the claim's own. An owner reference proves nothing, as whoever can write a Domain can write one.
// An Instance leads only into the Domain's own namespace, and no team can write the resourceRefs of a VirtualMachine's composite.
func (c Claim) Has(domain *v1alpha1.Domain) bool {
	if c.IsInstance() {
		name, _ := names(c)
		return domain.Namespace == c.Namespace && domain.Name == name
	}
	return slices.ContainsFunc(c.Spec.ResourceRefs, func(ref corev1.ObjectReference) bool {
		return ref.Kind == v1alpha1.DomainGroupVersionKind.Kind && ref.Namespace == domain.Namespace && ref.Name == domain.Name
	})
}

// Fields names the tasks that are asked for, as a message begins.
func (t Tasks) Fields() string {
	var fields []string
	for field, set := range map[string]bool{
		"userDataFrom": t.UserDataFrom.IsSet(), "consoleLogSecretName": t.ConsoleLogSecretName != "", "serviceName": t.ServiceName != "", "deletionProtection": t.DeletionProtection,
	} {
		if set {
			fields = append(fields, field)
		}
	}
	slices.Sort(fields)
	return strings.Join(fields, ", ")
}

// UserDataFrom is where a claim's user-data is.
type UserDataFrom struct {
	SecretKeyRef v1alpha1.KeyReference `json:"secretKeyRef"`
}

// IsSet says whether the claim has the field.
func (u UserDataFrom) IsSet() bool {
	return u != UserDataFrom{}
}

// Copy is where a VirtualMachine's Domain reads the user-data. The name follows the source, so that no guest starts with the copy of an earlier one.
// Its ending keeps it apart from the connection secrets, which have their Domains' names.
func (u UserDataFrom) Copy(domain string) v1alpha1.KeyReference {
	return v1alpha1.KeyReference{Name: domain + "-" + digest(sortedJSON(u))[:8] + "-user-data", Key: "user-data"}
}

// Missing says that the user-data is not there.
func (u UserDataFrom) Missing() string {
	return fmt.Sprintf("this namespace has no Secret %q with the key %q; create it, or name another", u.SecretKeyRef.Name, u.SecretKeyRef.Key)
}

// ConsoleLogSource is the Secret to which a VirtualMachine's Domain writes its console log.
func ConsoleLogSource(domain string) string {
	return domain + "-console"
}

// Report says which tasks the provider has last worked on, and which of them it could not do.
type Report struct {
	Tasks Tasks `json:"tasks"`
	// Addresses are those that the Service leads to.
	Addresses []netip.Addr `json:"addresses,omitempty"`
	Problems  []Condition  `json:"problems,omitempty"`
}

// ReadReport gives an empty report for a Domain that has none.
func ReadReport(annotations map[string]string) (report Report) {
	if json.Unmarshal([]byte(annotations[AnnotationReport]), &report) != nil {
		return Report{}
	}
	return report
}

// ServiceAddresses are the first address of each family in the claim's network, if it has a Service.
func (t Tasks) ServiceAddresses(domain v1alpha1.DomainStatus) (addresses []netip.Addr) {
	for _, nic := range domain.AtProvider.Interfaces {
		if nic.Name != interfaceName || t.ServiceName == "" {
			continue
		}
		for _, text := range nic.Addresses {
			ip, err := netip.ParseAddr(text)
			if err == nil && ip.IsGlobalUnicast() && !slices.ContainsFunc(addresses, func(other netip.Addr) bool { return other.Is4() == ip.Is4() }) {
				addresses = append(addresses, ip)
			}
		}
	}
	return addresses
}

// waitsForTasks gives what the provider could not do, and what it has yet to do.
func (m machine) waitsForTasks() (problem, wait *Condition) {
	tasks, domain := m.claim.Tasks(), m.observed.Domain
	if tasks == (Tasks{}) || domain == nil {
		return nil, nil
	}
	report := ReadReport(domain.Annotations)
	if report.Tasks != tasks || !slices.Equal(report.Addresses, tasks.ServiceAddresses(domain.Status)) {
		wait = because(ReasonUpdating, "%s: a change is being applied", tasks.Fields())
	}
	if report.Tasks == tasks {
		for _, reported := range report.Problems {
			problem = combine(problem, &reported)
		}
	}
	return problem, wait
}
