package hosts

import (
	"context"
	"fmt"
	"slices"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
)

// User is a resource that refers to a config.
type User interface {
	GetNamespace() string
	GetProviderConfigReference() *xpv2.ProviderConfigReference
	GetBinding() *v1alpha1.Binding
	GetHost() string
}

// GroupOf names the HostGroup that a resource refers to. It is empty for a resource that names its host.
func GroupOf(u User) string {
	if ref := u.GetProviderConfigReference(); ref != nil && ref.Kind == v1alpha1.HostGroupGroupVersionKind.Kind {
		return ref.Name
	}
	return ""
}

// Uses says whether a resource names the config, or has a place on its host through a group.
func Uses(u User, config string) bool {
	if GroupOf(u) != "" {
		return u.GetHost() == config || u.GetBinding().Replica(config) != nil
	}
	ref := u.GetProviderConfigReference()
	return ref != nil && ConfigName(u.GetNamespace(), *ref) == config
}

// Ref refers to a host of a group.
func Ref(host string) xpv2.ProviderConfigReference {
	return xpv2.ProviderConfigReference{Kind: v1alpha1.ClusterProviderConfigGroupVersionKind.Kind, Name: host}
}

// Group is a HostGroup with its members. It holds the cache's own objects; do not change them. wake.Group announces a change.
type Group struct {
	*v1alpha1.HostGroup
	// Members are in the order in which they joined.
	Members []Member
}

// Member is one host of a group.
type Member struct {
	Name string
	// Config is nil if it does not exist.
	Config *v1alpha1.ClusterProviderConfig
	// Leaving is true for a host that is no longer listed, and still has machines or disks.
	Leaving bool
	// Problem is the state that keeps the host from acting as a member. What is on the host already is still served.
	Problem error
}

// Allows says whether the host is open to a namespace.
func (m Member) Allows(namespace string) bool {
	return m.Config != nil && fromCluster(m.Config).allows(namespace)
}

// Member finds a member by its name.
func (g Group) Member(name string) (Member, bool) {
	i := slices.IndexFunc(g.Members, func(m Member) bool { return m.Name == name })
	if i < 0 {
		return Member{}, false
	}
	return g.Members[i], true
}

// Includes says whether a host is a member, without reading any config.
func Includes(group *v1alpha1.HostGroup, host string) bool {
	return slices.Contains(group.Spec.Hosts, v1alpha1.HostName(host)) ||
		slices.ContainsFunc(group.Status.Hosts, func(h v1alpha1.GroupHost) bool { return h.Name == host })
}

// HostGroup reads a group from the cache. It fails with a state to wait in if there is none.
func (f *Fleet) HostGroup(ctx context.Context, name string) (*v1alpha1.HostGroup, error) {
	group := &v1alpha1.HostGroup{}
	switch err := f.Kube.Get(ctx, client.ObjectKey{Name: name}, group, client.UnsafeDisableDeepCopy); {
	case kerrors.IsNotFound(err):
		return nil, notready.Waiting("HostGroup %.253q does not exist; create it", name)
	case apimeta.IsNoMatchError(err):
		return nil, notready.Waiting("the kind HostGroup is not active; list hostgroups.%s in a ManagedResourceActivationPolicy", v1alpha1.Group)
	case err != nil:
		return nil, fmt.Errorf("read HostGroup %q: %w", name, err)
	}
	return group, nil
}

// Group reads the configs of a group's hosts from the cache. It asks no host.
func (f *Fleet) Group(ctx context.Context, group *v1alpha1.HostGroup) (Group, error) {
	members := membersOf(group)
	for i := range members {
		config := &v1alpha1.ClusterProviderConfig{}
		err := f.Kube.Get(ctx, client.ObjectKey{Name: members[i].Name}, config, client.UnsafeDisableDeepCopy)
		if err == nil {
			members[i].Config = config
		} else if !kerrors.IsNotFound(err) {
			return Group{}, fmt.Errorf("read ClusterProviderConfig %q: %w", members[i].Name, err)
		}
	}
	findProblems(members)
	return Group{HostGroup: group, Members: members}, nil
}

// ConnectMember gives the host of a member, whichever namespaces it allows.
func (f *Fleet) ConnectMember(ctx context.Context, m Member) (Host, error) {
	if m.Problem != nil {
		return Host{}, m.Problem
	}
	return f.connect(ctx, fromCluster(m.Config))
}

// membersOf puts the hosts that status has before the new ones, so that a mistake in the list is blamed on the newcomer.
func membersOf(group *v1alpha1.HostGroup) []Member {
	isNew := make(map[string]bool, len(group.Spec.Hosts))
	for _, name := range group.Spec.Hosts {
		isNew[string(name)] = true
	}
	var members []Member
	for _, host := range group.Status.Hosts {
		members = append(members, Member{Name: host.Name, Leaving: !isNew[host.Name]})
		delete(isNew, host.Name)
	}
	for _, name := range group.Spec.Hosts {
		if isNew[string(name)] {
			members = append(members, Member{Name: string(name)})
		}
	}
	return members
}

// daemonKey is what two configs that lead to one daemon have in common.
type daemonKey struct {
	uuid, hostname, daemon string
	// uri tells the session daemons of one host apart.
	uri string
}

func findProblems(members []Member) {
	var first *v1alpha1.ClusterProviderConfig
	byDaemon := map[daemonKey]string{}
	for i := range members {
		m := &members[i]
		if m.Config == nil {
			m.Problem = notready.Waiting("ClusterProviderConfig %q does not exist; create it, or take it out of the group's hosts", m.Name)
			continue
		}
		if first == nil {
			first = m.Config
		}
		facts := m.Config.Status.Host
		switch {
		case m.Config.Spec.OwnerID != first.Spec.OwnerID:
			m.Problem = notready.Invalid("%s has the ownerID %q, and %s has %q; a group's hosts need one ownerID, so take one of them out of its hosts",
				m.Name, m.Config.Spec.OwnerID, first.Name, first.Spec.OwnerID)
			continue
		case facts == nil || m.Config.Status.SurveyedFor != m.Config.UID:
			m.Problem = notready.Waiting("%s has not been read by this cluster yet; see the status of its ClusterProviderConfig, or take it out of the group's hosts", m.Name)
			continue
		}
		key := daemonKey{uuid: facts.UUID, hostname: facts.Name, daemon: facts.Daemon}
		if facts.Daemon == hypervisor.DaemonSession {
			key.uri = m.Config.Spec.URI
		}
		if other, taken := byDaemon[key]; taken {
			m.Problem = notready.Invalid("%s and %s are one host, %s; take %[1]s out of the group's hosts", m.Name, other, facts.Name)
		} else {
			byDaemon[key] = m.Name
		}
	}
}
