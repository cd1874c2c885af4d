---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: volumes.libvirt.m.crossplane.io
spec:
  group: libvirt.m.crossplane.io
  names:
    categories:
    - crossplane
    - managed
    - libvirt
    kind: Volume
    listKind: VolumeList
    plural: volumes
    singular: volume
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
    - jsonPath: .status.atProvider.pool
      name: POOL
      type: string
    - jsonPath: .status.atProvider.format
      name: FORMAT
      type: string
    - jsonPath: .status.atProvider.capacity
      name: CAPACITY
      type: string
    - jsonPath: .status.atProvider.progress
      name: PROGRESS
      type: string
    - jsonPath: .status.atProvider.path
      name: PATH
      priority: 1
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
        description: 'A Volume is a disk in a libvirt pool: blank, imported, an overlay
          or a clone.'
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
                description: ForProvider describes the volume.
                properties:
                  backingStore:
                    description: BackingStore makes the volume a copy-on-write overlay
                      of another. Immutable.
                    properties:
                      snapshotRef:
                        description: SnapshotRef names a disk of a Snapshot, which
                          may be on any host. Only cloneFrom takes it.
                        properties:
                          disk:
                            description: Disk is the disk's name in the Snapshot's
                              status. It defaults to the Snapshot's only disk.
                            maxLength: 63
                            minLength: 1
                            type: string
                          name:
                            description: Name is the Snapshot's metadata.name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      volume:
                        description: Volume names any volume on the host.
                        properties:
                          name:
                            description: Name is the libvirt name of the volume.
                            maxLength: 255
                            minLength: 1
                            type: string
                          pool:
                            description: Pool is the libvirt name of the volume's
                              pool.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        - pool
                        type: object
                      volumeRef:
                        description: VolumeRef names a Volume.
                        properties:
                          name:
                            description: Name is the resource's metadata.name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      volumeSelector:
                        description: VolumeSelector picks a Volume.
                        properties:
                          matchControllerRef:
                            description: MatchControllerRef requires the resource
                              to have the same controller, such as a composite, as
                              this one.
                            type: boolean
                          matchLabels:
                            additionalProperties:
                              description: LabelValue is the value of a Kubernetes
                                label.
                              maxLength: 63
                              type: string
                            description: MatchLabels are labels that the resource
                              must have.
                            maxProperties: 32
                            type: object
                        type: object
                        x-kubernetes-validations:
                        - message: 'a selector needs matchLabels, or matchControllerRef:
                            true'
                          rule: (has(self.matchLabels) && size(self.matchLabels) >
                            0) || (has(self.matchControllerRef) && self.matchControllerRef)
                    type: object
                    x-kubernetes-validations:
                    - message: name the volume with exactly one of volumeRef, volumeSelector
                        and volume, or in cloneFrom with snapshotRef alone
                      rule: '[has(self.volumeRef), has(self.volumeSelector), has(self.volume),
                        has(self.snapshotRef)].exists_one(x, x)'
                  capacity:
                    anyOf:
                    - type: integer
                    - type: string
                    description: Capacity is the size that a guest sees, such as 20Gi.
                      It grows in place and never shrinks. It defaults to the size
                      of the content.
                    maxLength: 32
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: 'capacity is in bytes unless it has a unit: write it
                        like 20Gi'
                      rule: '!quantity(string(self)).isLessThan(quantity(string(self).endsWith(''Ki'')
                        || string(self).endsWith(''k'') ? ''1k'' : ''1M''))'
                    - message: capacity is at most 1Pi
                      rule: '!quantity(string(self)).isGreaterThan(quantity(''1Pi''))'
                    - message: 'capacity cannot be lowered, as shrinking destroys
                        data: keep it, or create a smaller Volume'
                      rule: '!quantity(string(self)).isLessThan(quantity(string(oldSelf)))'
                  cloneFrom:
                    description: CloneFrom makes the volume a full, independent copy
                      of another, or of a disk in a Snapshot. Immutable.
                    properties:
                      snapshotRef:
                        description: SnapshotRef names a disk of a Snapshot, which
                          may be on any host. Only cloneFrom takes it.
                        properties:
                          disk:
                            description: Disk is the disk's name in the Snapshot's
                              status. It defaults to the Snapshot's only disk.
                            maxLength: 63
                            minLength: 1
                            type: string
                          name:
                            description: Name is the Snapshot's metadata.name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      volume:
                        description: Volume names any volume on the host.
                        properties:
                          name:
                            description: Name is the libvirt name of the volume.
                            maxLength: 255
                            minLength: 1
                            type: string
                          pool:
                            description: Pool is the libvirt name of the volume's
                              pool.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        - pool
                        type: object
                      volumeRef:
                        description: VolumeRef names a Volume.
                        properties:
                          name:
                            description: Name is the resource's metadata.name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      volumeSelector:
                        description: VolumeSelector picks a Volume.
                        properties:
                          matchControllerRef:
                            description: MatchControllerRef requires the resource
                              to have the same controller, such as a composite, as
                              this one.
                            type: boolean
                          matchLabels:
                            additionalProperties:
                              description: LabelValue is the value of a Kubernetes
                                label.
                              maxLength: 63
                              type: string
                            description: MatchLabels are labels that the resource
                              must have.
                            maxProperties: 32
                            type: object
                        type: object
                        x-kubernetes-validations:
                        - message: 'a selector needs matchLabels, or matchControllerRef:
                            true'
                          rule: (has(self.matchLabels) && size(self.matchLabels) >
                            0) || (has(self.matchControllerRef) && self.matchControllerRef)
                    type: object
                    x-kubernetes-validations:
                    - message: name the volume with exactly one of volumeRef, volumeSelector
                        and volume, or in cloneFrom with snapshotRef alone
                      rule: '[has(self.volumeRef), has(self.volumeSelector), has(self.volume),
                        has(self.snapshotRef)].exists_one(x, x)'
                  cloneIfNoOverlay:
                    description: CloneIfNoOverlay makes a full copy of backingStore's
                      volume where the pool has no overlays, as with LVM and Ceph.
                    type: boolean
                  format:
                    description: Format defaults to that of content in raw or iso,
                      else to qcow2 in a pool of files and to raw in any other. Content
                      in another format is converted. Immutable.
                    enum:
                    - qcow2
                    - raw
                    - iso
                    type: string
                  permissions:
                    description: Permissions are those that the volume is created
                      with. The mode defaults to "0600". Immutable.
                    properties:
                      group:
                        description: Group is the numeric group ID.
                        format: int64
                        maximum: 4294967294
                        minimum: 0
                        type: integer
                      mode:
                        description: Mode is the octal file mode, in quotes, such
                          as "0640".
                        maxLength: 8
                        type: string
                        x-kubernetes-validations:
                        - message: write the mode as three octal digits in quotes,
                            such as "0640"
                          rule: self.matches('^0?[0-7]{3}$')
                      owner:
                        description: Owner is the numeric user ID.
                        format: int64
                        maximum: 4294967294
                        minimum: 0
                        type: integer
                    type: object
                  pool:
                    description: Pool is the libvirt name of the pool that holds the
                      volume. Immutable.
                    maxLength: 253
                    minLength: 1
                    type: string
                  poolRef:
                    description: PoolRef names the Pool that holds the volume. Immutable.
                    properties:
                      name:
                        description: Name is the resource's metadata.name.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  poolSelector:
                    description: PoolSelector picks the Pool that holds the volume.
                      Immutable.
                    properties:
                      matchControllerRef:
                        description: MatchControllerRef requires the resource to have
                          the same controller, such as a composite, as this one.
                        type: boolean
                      matchLabels:
                        additionalProperties:
                          description: LabelValue is the value of a Kubernetes label.
                          maxLength: 63
                          type: string
                        description: MatchLabels are labels that the resource must
                          have.
                        maxProperties: 32
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: 'a selector needs matchLabels, or matchControllerRef:
                        true'
                      rule: (has(self.matchLabels) && size(self.matchLabels) > 0)
                        || (has(self.matchControllerRef) && self.matchControllerRef)
                  replicated:
                    description: Replicated puts the volume on every host of its HostGroup,
                      with the same bytes, or once in a shared pool. It can then never
                      grow or be a writable disk.
                    type: boolean
                  source:
                    description: Source is an image to fill the volume with, once.
                    properties:
                      checksum:
                        description: Checksum is sha256:HEX or sha512:HEX of the bytes
                          as served; for a containerDisk, of the file in /disk. Immutable.
                        maxLength: 256
                        type: string
                        x-kubernetes-validations:
                        - message: 'write the checksum as sha256: and 64 hex digits,
                            or sha512: and 128'
                          rule: self.matches('^(sha256:[0-9a-fA-F]{64}|sha512:[0-9a-fA-F]{128})$')
                      checksumURL:
                        description: 'ChecksumURL is where the image''s checksum is
                          published: a list such as SHA256SUMS, in GNU or BSD form,
                          or a digest alone. Its signature is not checked.'
                        maxLength: 8192
                        type: string
                        x-kubernetes-validations:
                        - message: write a URL that starts with http://, https://
                            or file:///, or with s3://
                          rule: self.matches('^((https?|s3)://[^/[:space:]]|file:///)[^[:cntrl:]]*$')
                      credentialsSecretRef:
                        description: CredentialsSecretRef names a Secret with any
                          of username and password, token, ca.crt and .dockerconfigjson;
                          for s3://, with endpoint, region, accessKeyID, secretAccessKey
                          and ca.crt.
                        properties:
                          name:
                            description: Name is the resource's metadata.name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      member:
                        description: Member is the path of the disk inside a tar archive,
                          OVA or Vagrant box. It defaults to the archive's only disk.
                        maxLength: 1024
                        minLength: 1
                        type: string
                        x-kubernetes-validations:
                        - message: 'member is a path inside the archive, such as box.img:
                            write it without a leading / and without ..'
                          rule: '!self.matches(''^/|(^|/)[.][.](/|$)'')'
                      url:
                        description: URL is http://, https://, s3://BUCKET/KEY, oci://
                          (a containerDisk) or file:// (under the provider's --image-dir).
                          Changing it retries a failed import and never repeats a
                          finished one.
                        maxLength: 8192
                        type: string
                        x-kubernetes-validations:
                        - message: write a URL that starts with http://, https://,
                            oci:// or file:///, or with s3://
                          rule: self.matches('^((https?|oci|s3)://[^/[:space:]]|file:///)[^[:cntrl:]]*$')
                      verbatim:
                        description: Verbatim stores the bytes as they are served,
                          as for an initrd. They are not unpacked or converted, and
                          need not be a disk.
                        type: boolean
                    required:
                    - url
                    type: object
                    x-kubernetes-validations:
                    - message: write at most one of checksum and checksumURL
                      rule: '!has(self.checksum) || !has(self.checksumURL)'
                    - message: 'verbatim stores the whole archive: drop member or
                        verbatim'
                      rule: '!has(self.member) || !has(self.verbatim) || !self.verbatim'
                    - message: 'source.checksum is immutable: a new image is a new
                        Volume'
                      rule: '(has(self.checksum) ? has(oldSelf.checksum) && self.checksum
                        == oldSelf.checksum : !has(oldSelf.checksum))'
                  wipe:
                    description: Wipe overwrites the volume with zeros before it is
                      deleted. It defaults to true for a volume that the provider
                      makes in a logical or disk pool.
                    type: boolean
                  xmlPatches:
                    description: XMLPatches change the volume's XML in order, at creation
                      only.
                    items:
                      description: XMLPatch changes the rendered libvirt XML, for
                        what has no field. Removing a patch reverts it.
                      properties:
                        op:
                          description: Op is Add (a child), Set (replace, or add if
                            absent), Replace or Remove.
                          enum:
                          - Add
                          - Set
                          - Replace
                          - Remove
                          type: string
                        optional:
                          description: Optional lets the path match nothing. Otherwise
                            no match makes the resource Invalid.
                          type: boolean
                        path:
                          description: Path selects elements from the root, such as
                            /domain/devices/disk[@device='cdrom'], or their attribute
                            when it ends in /@name. The patch applies to every match.
                          maxLength: 1024
                          type: string
                          x-kubernetes-validations:
                          - message: write the path from the root element, such as
                              /domain/devices
                            rule: self.startsWith('/')
                        value:
                          description: Value is the new value of an attribute, or
                            the new text of an element.
                          maxLength: 4096
                          type: string
                        xml:
                          description: XML is the element to add or to put in place
                            of the match.
                          maxLength: 16384
                          minLength: 1
                          type: string
                      required:
                      - op
                      - path
                      type: object
                      x-kubernetes-validations:
                      - message: op Add takes xml, the element to add, and no value
                        rule: self.op != 'Add' || (has(self.xml) && !has(self.value))
                      - message: 'op Remove takes only a path: drop xml and value'
                        rule: self.op != 'Remove' || (!has(self.xml) && !has(self.value))
                      - message: op Set and Replace take either xml, for an element,
                          or value, for an attribute or text
                        rule: '!(self.op in [''Set'', ''Replace'']) || has(self.xml)
                          != has(self.value)'
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
                x-kubernetes-validations:
                - message: name the pool with exactly one of poolRef, poolSelector
                    and pool
                  rule: '[has(self.poolRef), has(self.poolSelector), has(self.pool)].exists_one(x,
                    x)'
                - message: write at most one of source, backingStore and cloneFrom
                  rule: size([has(self.source), has(self.backingStore), has(self.cloneFrom)].filter(x,
                    x)) <= 1
                - message: 'an overlay is always qcow2: drop format, or use cloneFrom
                    for a full copy'
                  rule: '!has(self.backingStore) || !has(self.format) || self.format
                    == ''qcow2'''
                - message: 'the pool is immutable: create a Volume in the other pool
                    with cloneFrom'
                  rule: '(has(self.poolRef) ? has(oldSelf.poolRef) && self.poolRef
                    == oldSelf.poolRef : !has(oldSelf.poolRef)) && (has(self.poolSelector)
                    ? has(oldSelf.poolSelector) && self.poolSelector == oldSelf.poolSelector
                    : !has(oldSelf.poolSelector)) && (has(self.pool) ? has(oldSelf.pool)
                    && self.pool == oldSelf.pool : !has(oldSelf.pool))'
                - message: 'format is immutable: create a Volume with cloneFrom and
                    the other format'
                  rule: '(has(self.format) ? has(oldSelf.format) && self.format ==
                    oldSelf.format : !has(oldSelf.format))'
                - message: 'backingStore is immutable: create a new Volume on the
                    new base'
                  rule: '(has(self.backingStore) ? has(oldSelf.backingStore) && self.backingStore
                    == oldSelf.backingStore : !has(oldSelf.backingStore))'
                - message: 'cloneFrom is immutable: create a new Volume'
                  rule: '(has(self.cloneFrom) ? has(oldSelf.cloneFrom) && self.cloneFrom
                    == oldSelf.cloneFrom : !has(oldSelf.cloneFrom))'
                - message: 'source cannot be added or removed, as a volume is filled
                    only once: create a new Volume'
                  rule: has(self.source) == has(oldSelf.source)
                - message: 'permissions are immutable, as libvirt sets them only at
                    creation: change them on the host'
                  rule: '(has(self.permissions) ? has(oldSelf.permissions) && self.permissions
                    == oldSelf.permissions : !has(oldSelf.permissions))'
                - message: 'a replicated volume is never written to, so it needs content:
                    write source or cloneFrom'
                  rule: '!has(self.replicated) || !self.replicated || has(self.source)
                    || has(self.cloneFrom)'
                - message: 'replicated cannot be turned off, as every host may have
                    overlays of the volume: create a Volume with cloneFrom'
                  rule: '!has(oldSelf.replicated) || !oldSelf.replicated || (has(self.replicated)
                    && self.replicated)'
                - message: 'a snapshot is never the base of an overlay: restore it
                    with cloneFrom'
                  rule: '!has(self.backingStore) || !has(self.backingStore.snapshotRef)'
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
            - message: 'providerConfigRef is immutable, except from a ClusterProviderConfig
                to a HostGroup that lists it: an object cannot move to another host;
                create a new resource there'
              rule: self.providerConfigRef == oldSelf.providerConfigRef || (oldSelf.providerConfigRef.kind
                == 'ClusterProviderConfig' && self.providerConfigRef.kind == 'HostGroup')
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
                description: AtProvider is the volume as the host reports it.
                properties:
                  allocation:
                    description: Allocation is the space that the volume takes on
                      the host.
                    maxLength: 32
                    type: string
                  backingStore:
                    description: BackingStore is the path of the volume that this
                      one overlays.
                    maxLength: 4096
                    type: string
                  capacity:
                    description: Capacity is the size that a guest sees.
                    maxLength: 32
                    type: string
                  contentID:
                    description: ContentID names the bytes that a replicated volume
                      has on every host. Once it is set, the source is never read
                      again.
                    maxLength: 64
                    type: string
                  format:
                    description: Format is the format in which domains are given the
                      volume.
                    maxLength: 32
                    type: string
                  host:
                    description: Host is the provider config of the volume's host.
                      For a replicated volume, it is the host that these figures are
                      from.
                    maxLength: 253
                    type: string
                  path:
                    description: Path is the volume's file or device on the host,
                      or its name on the storage server.
                    maxLength: 4096
                    type: string
                  pool:
                    description: Pool is the libvirt name of the volume's pool.
                    maxLength: 1024
                    type: string
                  progress:
                    description: 'Progress is how far an import has come: a percentage
                      or, when the server sends no length, the amount received.'
                    maxLength: 32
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
        - message: 'a replicated volume cannot grow, as its copies must stay alike:
            give its overlays the capacity, or create a new Volume'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.atProvider) || !has(oldSelf.status.atProvider.contentID)
            || !has(self.spec.forProvider.capacity) || (has(oldSelf.spec.forProvider.capacity)
            && !quantity(string(self.spec.forProvider.capacity)).isGreaterThan(quantity(string(oldSelf.spec.forProvider.capacity))))'
    served: true
    storage: true
    subresources:
      status: {}
