---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: snapshots.libvirt.m.crossplane.io
spec:
  group: libvirt.m.crossplane.io
  names:
    categories:
    - crossplane
    - managed
    - libvirt
    kind: Snapshot
    listKind: SnapshotList
    plural: snapshots
    singular: snapshot
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Synced')].status
      name: SYNCED
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: READY
      type: string
    - jsonPath: .status.atProvider.host
      name: HOST
      type: string
    - jsonPath: .status.atProvider.domain
      name: DOMAIN
      type: string
    - jsonPath: .status.atProvider.takenAt
      name: TAKEN
      type: string
    - jsonPath: .status.atProvider.consistency
      name: CONSISTENCY
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: REASON
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A Snapshot is a full copy of a machine's disks at one instant.
          It is taken once, and outlives the machine.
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
            description: Spec is the desired state.
            properties:
              forProvider:
                description: ForProvider describes the snapshot.
                properties:
                  disks:
                    description: Disks are the disks to copy, by their names in the
                      Domain or by their device names. The default is every writable
                      disk. Immutable.
                    items:
                      description: SnapshotDiskName is the name of a disk in its Domain's
                        spec, or else its device name, such as vda.
                      maxLength: 63
                      minLength: 1
                      type: string
                    maxItems: 64
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: set
                  domain:
                    description: Domain is the libvirt name of the machine whose disks
                      are copied. Immutable.
                    maxLength: 253
                    minLength: 1
                    type: string
                  domainRef:
                    description: DomainRef names the Domain whose disks are copied.
                      Immutable.
                    properties:
                      name:
                        description: Name is the resource's metadata.name.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  export:
                    description: Export sends the copies to S3 or an OCI registry.
                      It may be added later. If it is dropped, what was exported stays.
                    properties:
                      credentialsSecretRef:
                        description: CredentialsSecretRef names a Secret with the
                          keys that a Volume's source takes.
                        properties:
                          name:
                            description: Name is the resource's metadata.name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      keepLocal:
                        default: true
                        description: KeepLocal keeps the copies on the host once they
                          are exported.
                        type: boolean
                      url:
                        description: URL is s3://BUCKET/FOLDER or oci://REGISTRY/REPOSITORY.
                          Each snapshot gets a folder or tags of its own there. A
                          change exports the snapshot again, and leaves the earlier
                          export.
                        maxLength: 512
                        type: string
                        x-kubernetes-validations:
                        - message: write the URL like s3://bucket/folder or oci://registry.example/repository,
                            with no login or tag
                          rule: self.matches('^(s3://[A-Za-z0-9._-]+(/[A-Za-z0-9._-]+)*|oci://[^/@?#[:space:]]+(/[a-z0-9._-]+)+)/?$')
                    required:
                    - url
                    type: object
                    x-kubernetes-validations:
                    - message: an s3:// URL needs credentialsSecretRef, whose Secret
                        names the server
                      rule: '!self.url.startsWith(''s3:'') || has(self.credentialsSecretRef)'
                  pool:
                    description: Pool is the libvirt name of the pool that gets the
                      copies. It must hold files. The default is each disk's own.
                      Immutable.
                    maxLength: 253
                    minLength: 1
                    type: string
                  quiesce:
                    default: IfPossible
                    description: 'Quiesce says whether the guest''s agent freezes
                      its file systems first: IfPossible, Required or Never. Immutable.'
                    enum:
                    - IfPossible
                    - Required
                    - Never
                    type: string
                type: object
                x-kubernetes-validations:
                - message: name the machine with exactly one of domainRef and domain
                  rule: has(self.domainRef) != has(self.domain)
              managementPolicies:
                default:
                - '*'
                description: |-
                  THIS IS A BETA FIELD. It is on by default but can be opted out
                  through a Crossplane feature flag.
                  ManagementPolicies specify the array of actions Crossplane is allowed to
                  take on the managed and external resources.
                  See the design doc for more information: https://github.com/crossplane/crossplane/blob/499895a25d1a1a0ba1604944ef98ac7a1a71f197/design/design-doc-observe-only-resources.md?plain=1#L223
                  and this one: https://github.com/crossplane/crossplane/blob/444267e84783136daa93568b364a5f01228cacbe/design/one-pager-ignore-changes.md
                items:
                  description: |-
                    A ManagementAction represents an action that the Crossplane controllers
                    can take on an external resource.
                  enum:
                  - Observe
                  - Create
                  - Update
                  - Delete
                  - LateInitialize
                  - '*'
                  type: string
                type: array
              providerConfigRef:
                default:
                  kind: ClusterProviderConfig
                  name: default
                description: |-
                  ProviderConfigReference specifies how the provider that will be used to
                  create, observe, update, and delete this managed resource should be
                  configured.
                properties:
                  kind:
                    description: Kind of the referenced object.
                    type: string
                  name:
                    description: Name of the referenced object.
                    type: string
                required:
                - kind
                - name
                type: object
              writeConnectionSecretToRef:
                description: |-
                  WriteConnectionSecretToReference specifies the namespace and name of a
                  Secret to which any connection details for this managed resource should
                  be written. Connection details frequently include the endpoint, username,
                  and password required to connect to the managed resource.
                properties:
                  name:
                    description: Name of the secret.
                    type: string
                required:
                - name
                type: object
            required:
            - forProvider
            type: object
            x-kubernetes-validations:
            - message: 'managementPolicies with Create need Update too: write [Observe,
                Create, Update]'
              rule: '!(''Create'' in self.managementPolicies) || ''Update'' in self.managementPolicies'
          status:
            description: Status is the observed state.
            properties:
              adoptUsed:
                description: AdoptUsed is true once the resource has owned its object
                  while it had the adopt annotation. The annotation then takes nothing
                  more, until it is removed and added again.
                type: boolean
              atProvider:
                description: AtProvider is the snapshot as its host records it.
                properties:
                  consistency:
                    description: Consistency is FileSystem if the guest's file systems
                      were frozen, Stopped if the machine was off, and else Crash.
                    maxLength: 32
                    type: string
                  disks:
                    description: Disks are the copies.
                    items:
                      description: SnapshotDisk is the copy of one disk, in qcow2.
                      properties:
                        capacity:
                          description: Capacity is the size that a guest sees.
                          maxLength: 32
                          type: string
                        checksum:
                          description: Checksum is that of the exported copy, as a
                            Volume's source.checksum takes it.
                          maxLength: 256
                          type: string
                        name:
                          description: Name is the disk's name in its Domain, or else
                            its device name.
                          maxLength: 253
                          type: string
                        pool:
                          description: Pool is the libvirt name of the copy's pool.
                            It is empty once only the export is kept.
                          maxLength: 1024
                          type: string
                        url:
                          description: URL is where the export has the copy, as a
                            Volume's source.url takes it.
                          maxLength: 1024
                          type: string
                        volume:
                          description: Volume is the libvirt name of the copy. It
                            is empty once only the export is kept.
                          maxLength: 255
                          type: string
                      required:
                      - capacity
                      - name
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  domain:
                    description: Domain is the libvirt name of the machine.
                    maxLength: 1024
                    type: string
                  host:
                    description: Host is the provider config of the snapshot's host.
                    maxLength: 253
                    type: string
                  takenAt:
                    description: TakenAt is the instant that the copies show. It is
                      set once they are complete, and never changes.
                    format: date-time
                    type: string
                type: object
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
              connectionSecret:
                description: ConnectionSecret names the Secret that was last written.
                  It is deleted when writeConnectionSecretToRef names another, or
                  none.
                maxLength: 253
                type: string
              hosts:
                description: Hosts has the state on each host of a HostGroup, for
                  a Pool, a Network or a replicated Volume.
                items:
                  description: Replica is the state, on one host, of a resource that
                    is on every host of a group.
                  properties:
                    adoptUsed:
                      description: AdoptUsed is true once the adopt annotation has
                        acted on this host.
                      type: boolean
                    identity:
                      description: Identity is where the resource found its object.
                      properties:
                        address:
                          description: Address is where the provider reached the host.
                          maxLength: 4096
                          type: string
                        daemon:
                          description: Daemon tells the host's system daemon from
                            a session daemon.
                          maxLength: 1024
                          type: string
                        hostUUID:
                          description: HostUUID is the UUID in the host's capabilities.
                          maxLength: 64
                          type: string
                        hostname:
                          description: Hostname is the name that the host gives itself.
                          maxLength: 1024
                          type: string
                        name:
                          description: Name is the object's name in libvirt.
                          maxLength: 1024
                          type: string
                      required:
                      - name
                      type: object
                    message:
                      description: Message gives the cause and the remedy.
                      maxLength: 1024
                      type: string
                    name:
                      description: Name is the host's ClusterProviderConfig.
                      maxLength: 253
                      type: string
                    observedGeneration:
                      description: ObservedGeneration is the generation that Ready
                        is about.
                      format: int64
                      type: integer
                    ready:
                      description: Ready is true if the host has the object as declared.
                      type: boolean
                    reason:
                      description: Reason is that of a Ready condition.
                      maxLength: 64
                      type: string
                  required:
                  - name
                  - ready
                  type: object
                maxItems: 2048
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              identity:
                description: Identity is where this resource found its object. A later
                  change of name or host is refused.
                properties:
                  address:
                    description: Address is where the provider reached the host.
                    maxLength: 4096
                    type: string
                  daemon:
                    description: Daemon tells the host's system daemon from a session
                      daemon.
                    maxLength: 1024
                    type: string
                  hostUUID:
                    description: HostUUID is the UUID in the host's capabilities.
                    maxLength: 64
                    type: string
                  hostname:
                    description: Hostname is the name that the host gives itself.
                    maxLength: 1024
                    type: string
                  name:
                    description: Name is the object's name in libvirt.
                    maxLength: 1024
                    type: string
                required:
                - name
                type: object
              lastHandledReconcileAt:
                description: |-
                  LastHandledReconcileAt holds the value of the most recent
                  reconcile-requested-at annotation token that the controller has
                  processed. Users can compare this to the annotation to determine
                  whether a reconcile request has been handled.
                type: string
              observedGeneration:
                description: |-
                  ObservedGeneration is the latest metadata.generation
                  which resulted in either a ready state, or stalled due to error
                  it can not recover from without human intervention.
                format: int64
                type: integer
              selections:
                description: Selections are the choices that selectors made. Each
                  holds until its selector changes.
                items:
                  description: Selection is the resource that a selector chose.
                  properties:
                    field:
                      description: Field is the selector's place in spec.forProvider.
                      maxLength: 512
                      type: string
                    name:
                      description: Name is the chosen resource.
                      maxLength: 253
                      type: string
                    selector:
                      description: Selector is a digest of the selector that made
                        the choice.
                      maxLength: 64
                      type: string
                  required:
                  - field
                  - name
                  - selector
                  type: object
                maxItems: 1024
                type: array
                x-kubernetes-list-map-keys:
                - field
                x-kubernetes-list-type: map
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: 'providerConfigRef is immutable, except from a ClusterProviderConfig
            to a HostGroup that lists it: an object cannot move to another host; create
            a new resource there'
          rule: self.spec.providerConfigRef == oldSelf.spec.providerConfigRef || (oldSelf.spec.providerConfigRef.kind
            == 'ClusterProviderConfig' && self.spec.providerConfigRef.kind == 'HostGroup')
        - message: 'the machine, disks, pool and quiesce are immutable, as a snapshot
            is taken once: create a new Snapshot'
          rule: '(has(self.spec.forProvider.domainRef) ? has(oldSelf.spec.forProvider.domainRef)
            && self.spec.forProvider.domainRef == oldSelf.spec.forProvider.domainRef
            : !has(oldSelf.spec.forProvider.domainRef)) && (has(self.spec.forProvider.domain)
            ? has(oldSelf.spec.forProvider.domain) && self.spec.forProvider.domain
            == oldSelf.spec.forProvider.domain : !has(oldSelf.spec.forProvider.domain))
            && (has(self.spec.forProvider.disks) ? has(oldSelf.spec.forProvider.disks)
            && self.spec.forProvider.disks == oldSelf.spec.forProvider.disks : !has(oldSelf.spec.forProvider.disks))
            && (has(self.spec.forProvider.pool) ? has(oldSelf.spec.forProvider.pool)
            && self.spec.forProvider.pool == oldSelf.spec.forProvider.pool : !has(oldSelf.spec.forProvider.pool))
            && self.spec.forProvider.quiesce == oldSelf.spec.forProvider.quiesce'
    served: true
    storage: true
    subresources:
      status: {}
