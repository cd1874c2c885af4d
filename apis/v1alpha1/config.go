package v1alpha1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The kinds that name a host, and the kind that records their use.
var (
	ProviderConfigGroupVersionKind        = SchemeGroupVersion.WithKind("ProviderConfig")
	ClusterProviderConfigGroupVersionKind = SchemeGroupVersion.WithKind("ClusterProviderConfig")
	ProviderConfigUsageGroupVersionKind   = SchemeGroupVersion.WithKind("ProviderConfigUsage")
)

func init() {
	register(
		&ProviderConfig{}, &ProviderConfigList{},
		&ClusterProviderConfig{}, &ClusterProviderConfigList{},
		&ProviderConfigUsage{}, &ProviderConfigUsageList{},
	)
}

// AllNamespaces is the item of allowedNamespaces that lets every namespace use a ClusterProviderConfig.
const AllNamespaces = "*"

// CredentialsSource is where the credentials for a host come from.
// +kubebuilder:validation:Enum=None;Secret
type CredentialsSource string

// The sources of credentials.
const (
	CredentialsNone   CredentialsSource = "None"
	CredentialsSecret CredentialsSource = "Secret"
)

// HostSettings are the fields that both kinds of config have.
// +kubebuilder:validation:XValidation:rule="!has(self.jumpHost) || self.uri.matches('^qemu[+](ssh|libssh|libssh2)://')",message="jumpHost goes with an SSH uri: write qemu+ssh://user@host/system, or drop jumpHost"
type HostSettings struct {
	// URI is the libvirt daemon to manage: qemu+ssh://user@host:22/system, qemu+tls://host/system, qemu+tcp://host/system,
	// or qemu:///system for a local socket. End it in /session for a user's own daemon, and add ?socket=/path for a socket elsewhere.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.matches('^qemu([+](ssh|libssh|libssh2|tls|tcp|unix))?://[^/?#[:space:]]*/(system|session)([?][^#[:space:]]*)?$')",message="write the uri as qemu+ssh://user@host/system, qemu+tls://host/system, qemu+tcp://host/system or qemu:///system; it may end in /session instead"
	// +kubebuilder:validation:XValidation:rule="!self.matches('^[^/]*//[^/@]*:[^/]*@')",message="take the password out of the uri, and put it in the credentials Secret under the key password"
	URI string `json:"uri"`

	// JumpHost is an SSH server through which the host is reached, such as ssh://ops@bastion.example:2222.
	// The same Secret opens it, and its known_hosts must list it too.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="self.matches('^ssh://([^/?#@:[:space:]]+@)?[^/?#@[:space:]]+/?$')",message="write the jumpHost as ssh://user@host or ssh://user@host:port, with no password"
	JumpHost string `json:"jumpHost,omitempty"`

	// OwnerID marks the objects that this cluster makes on the host. Clusters that share a host need different IDs;
	// a cluster that is restored or rebuilt keeps its ID, and so finds its objects.
	// +optional
	// +kubebuilder:default=default
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self.matches('^[A-Za-z0-9][A-Za-z0-9._-]*$')",message="write the ownerID with letters, digits, dots, dashes and underscores, such as prod-eu"
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="ownerID is immutable: the objects on the host carry it; create another config for another ID"
	OwnerID string `json:"ownerID,omitempty"`

	// VirtType is the default for domains on this host: kvm, or qemu for emulation. Unset, it is kvm where the host offers it.
	// +optional
	// +kubebuilder:validation:Enum=kvm;qemu
	VirtType string `json:"virtType,omitempty"`
}

// LocalCredentials say how a ProviderConfig logs in to its host.
// +kubebuilder:validation:XValidation:rule="(self.source == 'Secret') == has(self.secretRef)",message="write source: Secret with a secretRef, or source: None without one"
type LocalCredentials struct {
	// Source is Secret, or None for a transport that needs no credentials.
	// +optional
	// +kubebuilder:default=Secret
	Source CredentialsSource `json:"source,omitempty"`

	// SecretRef names a Secret in this namespace. SSH reads its keys known_hosts, ssh-privatekey, passphrase and password;
	// TLS reads ca.crt, tls.crt and tls.key.
	// +optional
	SecretRef *LocalCredentialsSecret `json:"secretRef,omitempty"`
}

// LocalCredentialsSecret names a Secret in the config's own namespace.
type LocalCredentialsSecret struct {
	// Name is the Secret's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
}

// ClusterCredentials say how a ClusterProviderConfig logs in to its host.
// +kubebuilder:validation:XValidation:rule="(self.source == 'Secret') == has(self.secretRef)",message="write source: Secret with a secretRef, or source: None without one"
type ClusterCredentials struct {
	// Source is Secret, or None for a transport that needs no credentials.
	// +optional
	// +kubebuilder:default=Secret
	Source CredentialsSource `json:"source,omitempty"`

	// SecretRef names a Secret in any namespace. SSH reads its keys known_hosts, ssh-privatekey, passphrase and password;
	// TLS reads ca.crt, tls.crt and tls.key.
	// +optional
	SecretRef *ClusterCredentialsSecret `json:"secretRef,omitempty"`
}

// ClusterCredentialsSecret names a Secret in any namespace.
type ClusterCredentialsSecret struct {
	// Namespace is the Secret's namespace.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace"`

	LocalCredentialsSecret `json:",inline"`
}

// ProviderConfigSpec names a remote host for the resources of one namespace.
// +kubebuilder:validation:XValidation:rule="!self.uri.matches('^[^/]*///')",message="a namespaced ProviderConfig cannot use the provider's own sockets: name a remote host in uri, or use a ClusterProviderConfig"
type ProviderConfigSpec struct {
	HostSettings `json:",inline"`

	// Credentials say how to log in. SSH and TLS need them.
	// +optional
	Credentials *LocalCredentials `json:"credentials,omitempty"`
}

// AllowedNamespace is the name of a namespace, or "*".
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:XValidation:rule="self.matches('^([*]|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$')",message="write the whole name of a namespace, or \"*\" for every namespace"
type AllowedNamespace string

// ClusterProviderConfigSpec names a host for the resources of the namespaces that it allows.
type ClusterProviderConfigSpec struct {
	HostSettings `json:",inline"`

	// Credentials say how to log in. SSH and TLS need them.
	// +optional
	Credentials *ClusterCredentials `json:"credentials,omitempty"`

	// AllowedNamespaces are the namespaces whose resources may use this host; "*" is every namespace.
	// Whoever can create a Domain in one of them is root on the host.
	// +listType=set
	// +kubebuilder:validation:MaxItems=1024
	AllowedNamespaces []AllowedNamespace `json:"allowedNamespaces"`

	// Allocatable is what a HostGroup may give out on this host.
	// +optional
	Allocatable *Allocatable `json:"allocatable,omitempty"`

	// Maintenance is Cordon, which keeps HostGroups from placing new machines here, or Drain, which also moves machines away.
	// +optional
	Maintenance Maintenance `json:"maintenance,omitempty"`

	// Migration says how machines move to and from this host.
	// +optional
	Migration *Migration `json:"migration,omitempty"`
}

// HostFacts are what a host reports about itself.
type HostFacts struct {
	// Name is the host's own name.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Name string `json:"name,omitempty"`

	// UUID is the UUID in the host's capabilities.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	UUID string `json:"uuid,omitempty"`

	// Daemon tells the host's system daemon from a session daemon.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Daemon string `json:"daemon,omitempty"`

	// LibvirtVersion is the version of the libvirt daemon.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	LibvirtVersion string `json:"libvirtVersion,omitempty"`

	// QEMUVersion is the version of QEMU.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	QEMUVersion string `json:"qemuVersion,omitempty"`

	// Arch is the host's architecture, such as x86_64.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Arch string `json:"arch,omitempty"`

	// CPUs is the number of logical CPUs.
	// +optional
	CPUs int64 `json:"cpus,omitempty"`

	// Memory is the host's total memory.
	// +optional
	Memory *resource.Quantity `json:"memory,omitempty"`
}

// ProviderConfigStatus is the state of the connection to a host. The config is Ready while it is connected.
type ProviderConfigStatus struct {
	xpv2.ProviderConfigStatus `json:",inline"`

	// Host holds the host's facts, as of the last connection.
	// +optional
	Host *HostFacts `json:"host,omitempty"`

	// HeldSecret is the credentials Secret on which the config keeps a finalizer, so that its resources can always be deleted.
	// +optional
	HeldSecret *ClusterCredentialsSecret `json:"heldSecret,omitempty"`

	// Drain is kept for a ClusterProviderConfig that is under maintenance.
	// +optional
	Drain *DrainStatus `json:"drain,omitempty"`

	// HostSurvey is kept for a ClusterProviderConfig only.
	HostSurvey `json:",inline"`
}

// A ProviderConfig names a remote libvirt host for the resources of its own namespace. It reads Secrets of that namespace only,
// and cannot reach the provider's own sockets, its image folder or the denied networks.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Namespaced,categories={crossplane,provider,libvirt}
// +kubebuilder:printcolumn:name="READY",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="URI",type="string",JSONPath=".spec.uri"
// +kubebuilder:printcolumn:name="HOST",type="string",JSONPath=".status.host.name"
// +kubebuilder:printcolumn:name="LIBVIRT",type="string",JSONPath=".status.host.libvirtVersion"
// +kubebuilder:printcolumn:name="USERS",type="integer",JSONPath=".status.users"
// +kubebuilder:printcolumn:name="REASON",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].reason"
// +kubebuilder:printcolumn:name="AGE",type="date",JSONPath=".metadata.creationTimestamp"
type ProviderConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says where the host is and how to log in.
	Spec ProviderConfigSpec `json:"spec"`

	// Status says whether the host is connected, and what it is.
	// +optional
	Status ProviderConfigStatus `json:"status,omitempty"`
}

// ProviderConfigList is a list of ProviderConfigs.
// +kubebuilder:object:root=true
type ProviderConfigList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ProviderConfig `json:"items"`
}

// A ClusterProviderConfig names a libvirt host for the resources of the namespaces that it allows.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories={crossplane,provider,libvirt}
// +kubebuilder:printcolumn:name="READY",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="URI",type="string",JSONPath=".spec.uri"
// +kubebuilder:printcolumn:name="HOST",type="string",JSONPath=".status.host.name"
// +kubebuilder:printcolumn:name="LIBVIRT",type="string",JSONPath=".status.host.libvirtVersion"
// +kubebuilder:printcolumn:name="USERS",type="integer",JSONPath=".status.users"
// +kubebuilder:printcolumn:name="REASON",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].reason"
// +kubebuilder:printcolumn:name="MAINTENANCE",type="string",JSONPath=".spec.maintenance"
// +kubebuilder:printcolumn:name="REMAINING",type="integer",JSONPath=".status.drain.remaining"
// +kubebuilder:printcolumn:name="UNCLAIMED",type="integer",JSONPath=".status.unclaimedCount"
// +kubebuilder:printcolumn:name="AGE",type="date",JSONPath=".metadata.creationTimestamp"
type ClusterProviderConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says where the host is, how to log in and who may use it.
	Spec ClusterProviderConfigSpec `json:"spec"`

	// Status says whether the host is connected, and what it is.
	// +optional
	Status ProviderConfigStatus `json:"status,omitempty"`
}

// ClusterProviderConfigList is a list of ClusterProviderConfigs.
// +kubebuilder:object:root=true
type ClusterProviderConfigList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterProviderConfig `json:"items"`
}

// A ProviderConfigUsage records that a resource uses a config of either kind. The provider makes and removes them.
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Namespaced,categories={crossplane,provider}
// +kubebuilder:printcolumn:name="CONFIG-KIND",type="string",JSONPath=".providerConfigRef.kind"
// +kubebuilder:printcolumn:name="CONFIG-NAME",type="string",JSONPath=".providerConfigRef.name"
// +kubebuilder:printcolumn:name="RESOURCE-KIND",type="string",JSONPath=".resourceRef.kind"
// +kubebuilder:printcolumn:name="RESOURCE-NAME",type="string",JSONPath=".resourceRef.name"
// +kubebuilder:printcolumn:name="AGE",type="date",JSONPath=".metadata.creationTimestamp"
type ProviderConfigUsage struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	xpv2.TypedProviderConfigUsage `json:",inline"`
}

// ProviderConfigUsageList is a list of ProviderConfigUsages.
// +kubebuilder:object:root=true
type ProviderConfigUsageList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ProviderConfigUsage `json:"items"`
}
