---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clusterproviderconfigs.libvirt.m.crossplane.io
spec:
  group: libvirt.m.crossplane.io
  names:
    categories:
    - crossplane
    - provider
    - libvirt
    kind: ClusterProviderConfig
    listKind: ClusterProviderConfigList
    plural: clusterproviderconfigs
    singular: clusterproviderconfig
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: READY
      type: string
    - jsonPath: .spec.uri
      name: URI
      type: string
    - jsonPath: .status.host.name
      name: HOST
      type: string
    - jsonPath: .status.host.libvirtVersion
      name: LIBVIRT
      type: string
    - jsonPath: .status.users
      name: USERS
      type: integer
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: REASON
      type: string
    - jsonPath: .spec.maintenance
      name: MAINTENANCE
      type: string
    - jsonPath: .status.drain.remaining
      name: REMAINING
      type: integer
    - jsonPath: .status.unclaimedCount
      name: UNCLAIMED
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A ClusterProviderConfig names a libvirt host for the resources
          of the namespaces that it allows.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec says where the host is, how to log in and who may use
              it.
            properties:
              allocatable:
                description: Allocatable is what a HostGroup may give out on this
                  host.
                properties:
                  cpus:
                    description: CPUs defaults to the host's number of logical CPUs.
                    format: int64
                    maximum: 1000000
                    minimum: 0
                    type: integer
                  memory:
                    anyOf:
                    - type: integer
                    - type: string
                    description: Memory defaults to the host's memory less 1Gi.
                    maxLength: 32
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: 'a bare number is bytes: write a unit, such as 240Gi,
                        and at most 1Pi'
                      rule: isQuantity(string(self)) && (string(self) == '0' || !quantity(string(self)).isLessThan(quantity('1Mi')))
                        && !quantity(string(self)).isGreaterThan(quantity('1Pi'))
                type: object
              allowedNamespaces:
                description: |-
                  AllowedNamespaces are the namespaces whose resources may use this host; "*" is every namespace.
                  Whoever can create a Domain in one of them is root on the host.
                items:
                  description: AllowedNamespace is the name of a namespace, or "*".
                  maxLength: 63
                  type: string
                  x-kubernetes-validations:
                  - message: write the whole name of a namespace, or "*" for every
                      namespace
                    rule: self.matches('^([*]|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$')
                maxItems: 1024
                type: array
                x-kubernetes-list-type: set
              credentials:
                description: Credentials say how to log in. SSH and TLS need them.
                properties:
                  secretRef:
                    description: |-
                      SecretRef names a Secret in any namespace. SSH reads its keys known_hosts, ssh-privatekey, passphrase and password;
                      TLS reads ca.crt, tls.crt and tls.key.
                    properties:
                      name:
                        description: Name is the Secret's name.
                        maxLength: 253
                        minLength: 1
                        type: string
                      namespace:
                        description: Namespace is the Secret's namespace.
                        maxLength: 63
                        minLength: 1
                        type: string
                    required:
                    - name
                    - namespace
                    type: object
                  source:
                    default: Secret
                    description: Source is Secret, or None for a transport that needs
                      no credentials.
                    enum:
                    - None
                    - Secret
                    type: string
                type: object
                x-kubernetes-validations:
                - message: 'write source: Secret with a secretRef, or source: None
                    without one'
                  rule: (self.source == 'Secret') == has(self.secretRef)
              jumpHost:
                description: |-
                  JumpHost is an SSH server through which the host is reached, such as ssh://ops@bastion.example:2222.
                  The same Secret opens it, and its known_hosts must list it too.
                maxLength: 1024
                type: string
                x-kubernetes-validations:
                - message: write the jumpHost as ssh://user@host or ssh://user@host:port,
                    with no password
                  rule: self.matches('^ssh://([^/?#@:[:space:]]+@)?[^/?#@[:space:]]+/?$')
              maintenance:
                description: Maintenance is Cordon, which keeps HostGroups from placing
                  new machines here, or Drain, which also moves machines away.
                enum:
                - Cordon
                - Drain
                type: string
              migration:
                description: Migration says how machines move to and from this host.
                properties:
                  address:
                    description: Address is where other hosts send running guests
                      to this one, on TCP ports from 49152. Without it, none moves
                      here live.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: write an IP address or a host name by which the other
                        hosts reach this one, without a scheme or a port
                      rule: 'isIP(self) ? !ip(self).isUnspecified() && !ip(self).isLoopback()
                        : self.matches(''^[A-Za-z0-9]([-A-Za-z0-9.]*[A-Za-z0-9])?$'')
                        && !self.matches(''^[0-9.]*$'')'
                  bytesPerSecond:
                    anyOf:
                    - type: integer
                    - type: string
                    description: 'BytesPerSecond bounds a live move from this host:
                      its memory, and each of its disks. The default is no bound.'
                    maxLength: 32
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: 'a bare number is bytes: write from 1Mi to 1Ti, such
                        as 500Mi'
                      rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('1Mi'))
                        && !quantity(string(self)).isGreaterThan(quantity('1Ti'))
                  convergeTimeout:
                    description: ConvergeTimeout is how long a live move from this
                      host may go on once it has sent everything once, or sends nothing.
                      The default is 3m.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: write a duration of at least 1s, such as 90s or 10m
                      rule: self.matches('^([0-9]{1,5}(s|m|h))+$') && duration(self)
                        >= duration('1s')
                  maxParallel:
                    description: MaxParallel is how many machines move to or from
                      this host at a time. The default is 2.
                    format: int32
                    maximum: 32
                    minimum: 1
                    type: integer
                  tls:
                    description: TLS encrypts every live move to or from this host.
                      Both hosts then need certificates in /etc/pki/qemu.
                    type: boolean
                  tlsName:
                    description: TLSName is the name in this host's certificate. It
                      defaults to address if that is a name, and else to the host's
                      own name.
                    maxLength: 253
                    minLength: 1
                    type: string
                type: object
                x-kubernetes-validations:
                - message: 'tlsName needs tls: true'
                  rule: '!has(self.tlsName) || (has(self.tls) && self.tls)'
              ownerID:
                default: default
                description: |-
                  OwnerID marks the objects that this cluster makes on the host. Clusters that share a host need different IDs;
                  a cluster that is restored or rebuilt keeps its ID, and so finds its objects.
                maxLength: 63
                type: string
                x-kubernetes-validations:
                - message: write the ownerID with letters, digits, dots, dashes and
                    underscores, such as prod-eu
                  rule: self.matches('^[A-Za-z0-9][A-Za-z0-9._-]*$')
                - message: 'ownerID is immutable: the objects on the host carry it;
                    create another config for another ID'
                  rule: self == oldSelf
              uri:
                description: |-
                  URI is the libvirt daemon to manage: qemu+ssh://user@host:22/system, qemu+tls://host/system, qemu+tcp://host/system,
                  or qemu:///system for a local socket. End it in /session for a user's own daemon, and add ?socket=/path for a socket elsewhere.
                maxLength: 2048
                type: string
                x-kubernetes-validations:
                - message: write the uri as qemu+ssh://user@host/system, qemu+tls://host/system,
                    qemu+tcp://host/system or qemu:///system; it may end in /session
                    instead
                  rule: self.matches('^qemu([+](ssh|libssh|libssh2|tls|tcp|unix))?://[^/?#[:space:]]*/(system|session)([?][^#[:space:]]*)?$')
                - message: take the password out of the uri, and put it in the credentials
                    Secret under the key password
                  rule: '!self.matches(''^[^/]*//[^/@]*:[^/]*@'')'
              virtType:
                description: 'VirtType is the default for domains on this host: kvm,
                  or qemu for emulation. Unset, it is kvm where the host offers it.'
                enum:
                - kvm
                - qemu
                type: string
            required:
            - allowedNamespaces
            - uri
            type: object
            x-kubernetes-validations:
            - message: 'jumpHost goes with an SSH uri: write qemu+ssh://user@host/system,
                or drop jumpHost'
              rule: '!has(self.jumpHost) || self.uri.matches(''^qemu[+](ssh|libssh|libssh2)://'')'
          status:
            description: Status says whether the host is connected, and what it is.
            properties:
              conditions:
                description: Conditions of the resource.
                items:
                  description: A Condition that may apply to a resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        LastTransitionTime is the last time this condition transitioned from one
                        status to another.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        A Message containing details about this condition's last transition from
                        one status to another, if any.
                      type: string
                    observedGeneration:
                      description: |-
                        ObservedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: A Reason for this condition's last transition from
                        one status to another.
                      type: string
                    status:
                      description: Status of this condition; is it currently True,
                        False, or Unknown?
                      type: string
                    type:
                      description: |-
                        Type of this condition. At most one of each condition type may apply to
                        a resource at any point in time.
                      type: string
                  required:
                  - lastTransitionTime
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              drain:
                description: Drain is kept for a ClusterProviderConfig that is under
                  maintenance.
                properties:
                  blocked:
                    description: Blocked are those that cannot move.
                    items:
                      description: BlockedMachine is a Domain that cannot leave its
                        host.
                      properties:
                        message:
                          description: Message gives the causes and their remedies.
                          maxLength: 2048
                          type: string
                        name:
                          description: Name is that of the Domain.
                          maxLength: 253
                          type: string
                        namespace:
                          description: Namespace is that of the Domain.
                          maxLength: 63
                          type: string
                      required:
                      - message
                      - name
                      - namespace
                      type: object
                    maxItems: 128
                    type: array
                    x-kubernetes-list-type: atomic
                  remaining:
                    description: Remaining counts the machines that are on the host,
                      or are moving to or from it.
                    format: int64
                    type: integer
                required:
                - remaining
                type: object
              heldSecret:
                description: HeldSecret is the credentials Secret on which the config
                  keeps a finalizer, so that its resources can always be deleted.
                properties:
                  name:
                    description: Name is the Secret's name.
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: Namespace is the Secret's namespace.
                    maxLength: 63
                    minLength: 1
                    type: string
                required:
                - name
                - namespace
                type: object
              host:
                description: Host holds the host's facts, as of the last connection.
                properties:
                  arch:
                    description: Arch is the host's architecture, such as x86_64.
                    maxLength: 64
                    type: string
                  cpus:
                    description: CPUs is the number of logical CPUs.
                    format: int64
                    type: integer
                  daemon:
                    description: Daemon tells the host's system daemon from a session
                      daemon.
                    maxLength: 64
                    type: string
                  libvirtVersion:
                    description: LibvirtVersion is the version of the libvirt daemon.
                    maxLength: 64
                    type: string
                  memory:
                    anyOf:
                    - type: integer
                    - type: string
                    description: Memory is the host's total memory.
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                  name:
                    description: Name is the host's own name.
                    maxLength: 1024
                    type: string
                  qemuVersion:
                    description: QEMUVersion is the version of QEMU.
                    maxLength: 64
                    type: string
                  uuid:
                    description: UUID is the UUID in the host's capabilities.
                    maxLength: 64
                    type: string
                type: object
              surveyedFor:
                description: SurveyedFor is this config's UID, once this cluster has
                  read what is on the host. A status restored from a backup has another.
                maxLength: 64
                type: string
              unclaimed:
                description: 'Unclaimed are the objects that have a record with this
                  ownerID and no resource: kept disks, or the machines of a lost cluster.'
                items:
                  description: UnclaimedObject is an object on a host, and the resource
                    that its record names.
                  properties:
                    addresses:
                      description: Addresses are those that a domain was assigned,
                        separated by spaces. No other machine gets them.
                      maxLength: 4096
                      type: string
                    externalName:
                      description: ExternalName is the object's name in libvirt.
                      maxLength: 1024
                      type: string
                    kind:
                      description: Kind is Domain, Volume, Network, Pool or Snapshot.
                      maxLength: 63
                      type: string
                    name:
                      description: Name is that of the resource. A resource of this
                        kind, namespace and name takes the object back.
                      maxLength: 253
                      type: string
                    namespace:
                      description: Namespace is that of the resource.
                      maxLength: 63
                      type: string
                    pool:
                      description: Pool is the libvirt name of a volume's pool.
                      maxLength: 1024
                      type: string
                  required:
                  - externalName
                  - kind
                  - name
                  - namespace
                  type: object
                maxItems: 2048
                type: array
                x-kubernetes-list-type: atomic
              unclaimedCount:
                description: UnclaimedCount is their number, which is larger than
                  the list if that was cut.
                format: int64
                type: integer
              users:
                description: Users of this provider configuration.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
