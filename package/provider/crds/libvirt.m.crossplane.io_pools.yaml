---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: pools.libvirt.m.crossplane.io
spec:
  group: libvirt.m.crossplane.io
  names:
    categories:
    - crossplane
    - managed
    - libvirt
    kind: Pool
    listKind: PoolList
    plural: pools
    singular: pool
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Synced')].status
      name: SYNCED
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: READY
      type: string
    - jsonPath: .status.atProvider.type
      name: TYPE
      type: string
    - jsonPath: .status.atProvider.capacity
      name: CAPACITY
      type: string
    - jsonPath: .status.atProvider.available
      name: AVAILABLE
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
        description: A Pool is a place on a libvirt host that holds volumes. Deleting
          it leaves the data.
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
                description: ForProvider describes the pool.
                properties:
                  autostart:
                    description: Autostart starts the pool when the host boots. The
                      default is true; an adopted pool keeps its setting.
                    type: boolean
                  path:
                    description: Path is the pool's folder or mount point, by default
                      /var/lib/libvirt/images/NAME. For block pools it is the folder
                      of their device nodes.
                    maxLength: 1024
                    type: string
                    x-kubernetes-validations:
                    - message: write an absolute path on one line, such as /var/lib/libvirt/images/team-a
                      rule: self.matches('^/[^[:cntrl:]]+$')
                  permissions:
                    description: Permissions are the mode, owner and group of a dir
                      pool's folder.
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
                  shared:
                    description: Shared says that other hosts use the same storage.
                      The provider then asks those hosts too before it deletes or
                      grows a volume. The default is true for netfs, rbd and iscsi.
                    type: boolean
                  source:
                    description: Source is the storage behind the pool. It must exist
                      already, because the provider never formats a device.
                    properties:
                      auth:
                        description: Auth is the login to an iSCSI target (CHAP) or
                          a Ceph cluster.
                        properties:
                          passwordSecretRef:
                            description: PasswordSecretRef holds the CHAP password,
                              or the Ceph key as "ceph auth get-key" prints it.
                            properties:
                              key:
                                description: Key is the key that holds the value.
                                maxLength: 253
                                minLength: 1
                                type: string
                              name:
                                description: Name is the name of the Secret or ConfigMap.
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          username:
                            description: Username is the CHAP user, or the Ceph user
                              without "client.".
                            maxLength: 253
                            pattern: ^[^-[:cntrl:]][^[:cntrl:]]*$
                            type: string
                        required:
                        - passwordSecretRef
                        - username
                        type: object
                      devices:
                        description: Devices are block devices on the host or, for
                          iscsi, the target's IQN.
                        items:
                          maxLength: 1024
                          pattern: ^[^-[:cntrl:]][^[:cntrl:]]*$
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                      dir:
                        description: Dir is the folder that a file server exports.
                        maxLength: 1024
                        pattern: ^[^-[:cntrl:]][^[:cntrl:]]*$
                        type: string
                      format:
                        description: Format is the file system (ext4, xfs), the protocol
                          (nfs, cifs, glusterfs) or the partition table (dos, gpt).
                        maxLength: 32
                        pattern: ^[a-z0-9+]+$
                        type: string
                      hosts:
                        description: Hosts are the file server, the iSCSI portal or
                          the Ceph monitors.
                        items:
                          description: PoolHost is a storage server.
                          properties:
                            name:
                              description: Name is the server's host name or address.
                              maxLength: 253
                              pattern: ^[A-Za-z0-9:][A-Za-z0-9:._-]*$
                              type: string
                            port:
                              description: Port is the server's port. The default
                                is the protocol's usual one.
                              format: int32
                              maximum: 65535
                              minimum: 1
                              type: integer
                          required:
                          - name
                          type: object
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: atomic
                      name:
                        description: Name is the volume group, ZFS pool or Ceph pool.
                          For logical and zfs it defaults to the pool's name.
                        maxLength: 253
                        pattern: ^[^-[:cntrl:]][^[:cntrl:]]*$
                        type: string
                    type: object
                  type:
                    description: Type is the storage backend. The default is dir;
                      an adopted pool keeps its type.
                    enum:
                    - dir
                    - fs
                    - netfs
                    - logical
                    - disk
                    - zfs
                    - iscsi
                    - rbd
                    type: string
                  xmlPatches:
                    description: XMLPatches change the pool's XML, in order. Use them
                      for settings that have no field.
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
                - message: 'type is immutable: create another Pool and clone the volumes
                    into it'
                  rule: '!has(oldSelf.type) || (has(self.type) && self.type == oldSelf.type)'
                - message: 'path is immutable, as volumes would not move with it:
                    create another Pool'
                  rule: '!has(oldSelf.path) || (has(self.path) && self.path == oldSelf.path)'
                - message: 'a dir pool has no source: write path, or set type to fs,
                    netfs, logical, disk, zfs, iscsi or rbd'
                  rule: '!has(self.source) || (has(self.type) && self.type != ''dir'')'
                - message: 'only a dir pool takes permissions: set them on the file
                    system itself, or on each Volume'
                  rule: '!has(self.permissions) || !has(self.type) || self.type ==
                    ''dir'''
                - message: 'zfs and rbd pools have no path: write source.name'
                  rule: '!has(self.path) || !has(self.type) || !(self.type in [''zfs'',
                    ''rbd''])'
                - message: 'fs and disk pools need one device: write source: {devices:
                    [/dev/sdb]}'
                  rule: '!has(self.type) || !(self.type in [''fs'', ''disk'']) ||
                    (has(self.source) && has(self.source.devices) && size(self.source.devices)
                    == 1)'
                - message: 'a netfs pool needs one host and a folder: write source:
                    {hosts: [{name: nfs.example}], dir: /export}'
                  rule: '!has(self.type) || self.type != ''netfs'' || (has(self.source)
                    && has(self.source.dir) && has(self.source.hosts) && size(self.source.hosts)
                    == 1)'
                - message: 'an iscsi pool needs one host and one target: write source:
                    {hosts: [{name: san.example}], devices: [iqn.2024-01.example:disks]}'
                  rule: '!has(self.type) || self.type != ''iscsi'' || (has(self.source)
                    && has(self.source.devices) && size(self.source.devices) == 1
                    && has(self.source.hosts) && size(self.source.hosts) == 1)'
                - message: 'an rbd pool needs monitors and a Ceph pool: write source:
                    {hosts: [{name: mon.example}], name: rbd}'
                  rule: '!has(self.type) || self.type != ''rbd'' || (has(self.source)
                    && has(self.source.name) && has(self.source.hosts) && size(self.source.hosts)
                    > 0)'
                - message: 'only iscsi and rbd pools log in: drop source.auth'
                  rule: '!has(self.source) || !has(self.source.auth) || (has(self.type)
                    && self.type in [''iscsi'', ''rbd''])'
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
                description: AtProvider is the pool as the host reports it.
                properties:
                  allocation:
                    description: Allocation is how much of the storage is used.
                    maxLength: 32
                    type: string
                  autostart:
                    description: Autostart says whether the pool starts when the host
                      boots.
                    type: boolean
                  available:
                    description: Available is how much of the storage is free.
                    maxLength: 32
                    type: string
                  capacity:
                    description: Capacity is the size of the storage, as libvirt last
                      measured it.
                    maxLength: 32
                    type: string
                  host:
                    description: Host is the provider config of the host that these
                      figures are from.
                    maxLength: 253
                    type: string
                  path:
                    description: Path is where the pool's volumes appear on the host.
                    maxLength: 4096
                    type: string
                  state:
                    description: State is Active or Inactive.
                    maxLength: 16
                    type: string
                  type:
                    description: Type is the storage backend.
                    maxLength: 32
                    type: string
                  uuid:
                    description: UUID is the pool's UUID in libvirt.
                    maxLength: 36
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
    served: true
    storage: true
    subresources:
      status: {}
