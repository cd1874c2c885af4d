---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: snapshotschedules.libvirt.m.crossplane.io
spec:
  group: libvirt.m.crossplane.io
  names:
    categories:
    - crossplane
    - libvirt
    kind: SnapshotSchedule
    listKind: SnapshotScheduleList
    plural: snapshotschedules
    singular: snapshotschedule
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: READY
      type: string
    - jsonPath: .spec.schedule
      name: SCHEDULE
      type: string
    - jsonPath: .status.snapshots[0].takenAt
      name: LAST-GOOD
      type: date
    - jsonPath: .status.nextRun
      name: NEXT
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
        description: A SnapshotSchedule makes Snapshots at set times, and deletes
          old ones. They stay when it is deleted.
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
              keep:
                default: 7
                description: Keep is how many good Snapshots are kept. Older ones
                  are deleted, with their exports.
                format: int32
                maximum: 1000
                minimum: 1
                type: integer
              schedule:
                description: 'Schedule has cron''s five fields: minute, hour, day
                  of the month, month and day of the week. It may also be @hourly,
                  @daily, @weekly or @monthly.'
                maxLength: 128
                type: string
                x-kubernetes-validations:
                - message: write the schedule as cron's five fields, such as "0 2
                    * * *" for 02:00 each day, or as @hourly, @daily, @weekly or @monthly
                  rule: self.matches('^[[:space:]]*(@(hourly|daily|weekly|monthly)|[0-9*][^[:space:]]*([[:space:]]+[^[:space:]]+){4})[[:space:]]*$')
              suspend:
                description: Suspend stops the schedule from making and deleting Snapshots.
                type: boolean
              template:
                description: Template is the spec of each new Snapshot.
                properties:
                  forProvider:
                    description: ForProvider describes the snapshot.
                    properties:
                      disks:
                        description: Disks are the disks to copy, by their names in
                          the Domain or by their device names. The default is every
                          writable disk. Immutable.
                        items:
                          description: SnapshotDiskName is the name of a disk in its
                            Domain's spec, or else its device name, such as vda.
                          maxLength: 63
                          minLength: 1
                          type: string
                        maxItems: 64
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: set
                      domain:
                        description: Domain is the libvirt name of the machine whose
                          disks are copied. Immutable.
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
                          It may be added later. If it is dropped, what was exported
                          stays.
                        properties:
                          credentialsSecretRef:
                            description: CredentialsSecretRef names a Secret with
                              the keys that a Volume's source takes.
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
                            description: KeepLocal keeps the copies on the host once
                              they are exported.
                            type: boolean
                          url:
                            description: URL is s3://BUCKET/FOLDER or oci://REGISTRY/REPOSITORY.
                              Each snapshot gets a folder or tags of its own there.
                              A change exports the snapshot again, and leaves the
                              earlier export.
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
                        - message: an s3:// URL needs credentialsSecretRef, whose
                            Secret names the server
                          rule: '!self.url.startsWith(''s3:'') || has(self.credentialsSecretRef)'
                      pool:
                        description: Pool is the libvirt name of the pool that gets
                          the copies. It must hold files. The default is each disk's
                          own. Immutable.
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
                    - message: name the machine with exactly one of domainRef and
                        domain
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
                - message: 'managementPolicies with Create need Update too: write
                    [Observe, Create, Update]'
                  rule: '!(''Create'' in self.managementPolicies) || ''Update'' in
                    self.managementPolicies'
              timeZone:
                default: UTC
                description: TimeZone is that of the schedule, such as Europe/Berlin.
                maxLength: 64
                type: string
            required:
            - schedule
            - template
            type: object
            x-kubernetes-validations:
            - message: 'the Snapshots of a schedule cannot share one Secret: drop
                template.writeConnectionSecretToRef'
              rule: '!has(self.template.writeConnectionSecretToRef)'
          status:
            description: Status is the observed state.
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
              lastRun:
                description: LastRun is the time for which the last Snapshot was due.
                format: date-time
                type: string
              nextRun:
                description: NextRun is when the next Snapshot is due.
                format: date-time
                type: string
              snapshots:
                description: Snapshots are the good ones, newest first.
                items:
                  description: ScheduledSnapshot is a good Snapshot of a schedule.
                  properties:
                    name:
                      description: Name is the Snapshot's.
                      maxLength: 253
                      type: string
                    takenAt:
                      description: TakenAt is the instant that it shows.
                      format: date-time
                      type: string
                  required:
                  - name
                  - takenAt
                  type: object
                maxItems: 1000
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: 'the name becomes a label of the schedule''s Snapshots: shorten
            it to 63 characters'
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
