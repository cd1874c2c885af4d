---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: hostgroups.libvirt.m.crossplane.io
spec:
  group: libvirt.m.crossplane.io
  names:
    categories:
    - crossplane
    - provider
    - libvirt
    kind: HostGroup
    listKind: HostGroupList
    plural: hostgroups
    singular: hostgroup
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: READY
      type: string
    - jsonPath: .status.openHosts
      name: OPEN-HOSTS
      type: string
    - jsonPath: .status.machines
      name: MACHINES
      type: integer
    - jsonPath: .status.vcpus.room
      name: VCPUS
      type: integer
    - jsonPath: .status.vcpus.free
      name: FREE-VCPUS
      type: integer
    - jsonPath: .status.memory.room
      name: MEMORY
      type: string
    - jsonPath: .status.memory.free
      name: FREE-MEMORY
      type: string
    - jsonPath: .status.users
      name: USERS
      priority: 1
      type: integer
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: REASON
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          A HostGroup is a provider config for several hosts that act as one. Its Pools, Networks and replicated Volumes are on every host,
          and each of its Domains is placed on one.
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
            description: Spec lists the hosts and the quotas.
            properties:
              cpuModel:
                description: CPUModel is the CPU, such as EPYC-Rome, of each new domain
                  that has the hosts' architecture and names no CPU of its own.
                maxLength: 64
                minLength: 1
                type: string
              hosts:
                description: Hosts are ClusterProviderConfigs with one ownerID. Each
                  one's allowedNamespaces still holds.
                items:
                  description: HostName is the name of a ClusterProviderConfig.
                  maxLength: 253
                  type: string
                  x-kubernetes-validations:
                  - message: write the metadata.name of a ClusterProviderConfig, such
                      as kvm1
                    rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                maxItems: 1024
                minItems: 1
                type: array
                x-kubernetes-list-type: set
              overcommit:
                default: {}
                description: Overcommit is how many times over a host's room may be
                  given out.
                properties:
                  cpu:
                    anyOf:
                    - type: integer
                    - type: string
                    default: "4"
                    description: CPU is the number of vCPUs for each of a host's CPUs.
                    maxLength: 32
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: write a factor above 0 and up to 1000, such as "1.5"
                      rule: isQuantity(string(self)) && quantity(string(self)).isGreaterThan(quantity('0'))
                        && !quantity(string(self)).isGreaterThan(quantity('1000'))
                  memory:
                    anyOf:
                    - type: integer
                    - type: string
                    default: "1"
                    description: Memory is the factor for a host's memory.
                    maxLength: 32
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: write a factor above 0 and up to 1000, such as "1.5"
                      rule: isQuantity(string(self)) && quantity(string(self)).isGreaterThan(quantity('0'))
                        && !quantity(string(self)).isGreaterThan(quantity('1000'))
                  storage:
                    anyOf:
                    - type: integer
                    - type: string
                    default: "2"
                    description: Storage is the factor for a pool's capacity. LVM
                      and partitions are never overcommitted, since their volumes
                      take all their room at once.
                    maxLength: 32
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: write a factor above 0 and up to 1000, such as "1.5"
                      rule: isQuantity(string(self)) && quantity(string(self)).isGreaterThan(quantity('0'))
                        && !quantity(string(self)).isGreaterThan(quantity('1000'))
                type: object
              quotas:
                description: Quotas limit what each tenant may have on the group.
                  A tenant without one has no limit.
                items:
                  description: Quota is the most that a tenant may have on a group.
                    What is left out has no limit. Lowering a quota stops nothing.
                  properties:
                    machines:
                      description: Machines is the number of Domains, running or not.
                      format: int64
                      minimum: 0
                      type: integer
                    memory:
                      anyOf:
                      - type: integer
                      - type: string
                      description: Memory is the sum of their memory, such as 128Gi.
                      maxLength: 32
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: 'a bare number is bytes: write a unit, such as 128Gi,
                          and at most 1Ei'
                        rule: isQuantity(string(self)) && (string(self) == '0' ||
                          !quantity(string(self)).isLessThan(quantity('1Mi'))) &&
                          !quantity(string(self)).isGreaterThan(quantity('1Ei'))
                    storage:
                      anyOf:
                      - type: integer
                      - type: string
                      description: Storage is the sum of the capacities of the Volumes
                        that are not replicated, such as 2Ti.
                      maxLength: 32
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: 'a bare number is bytes: write a unit, such as 2Ti,
                          and at most 1Ei'
                        rule: isQuantity(string(self)) && (string(self) == '0' ||
                          !quantity(string(self)).isLessThan(quantity('1Mi'))) &&
                          !quantity(string(self)).isGreaterThan(quantity('1Ei'))
                    tenant:
                      description: Tenant is a namespace or a value of the label libvirt.m.crossplane.io/tenant.
                        "*" is each tenant that is not listed.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: write the whole name of a tenant, or "*" for each
                          tenant that is not listed
                        rule: self.matches('^([*]|[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)$')
                    vcpus:
                      description: VCPUs is the sum of their vCPUs.
                      format: int64
                      minimum: 0
                      type: integer
                  required:
                  - tenant
                  type: object
                maxItems: 1024
                type: array
                x-kubernetes-list-map-keys:
                - tenant
                x-kubernetes-list-type: map
            required:
            - hosts
            type: object
          status:
            description: Status shows each host's room and each tenant's use.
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
              hosts:
                description: Hosts are the listed hosts, and those that were taken
                  off the list and still have machines or disks. The oldest members
                  come first.
                items:
                  description: GroupHost is one host of a group.
                  properties:
                    machines:
                      description: Machines are the domains that are defined or have
                        been promised a place, running or not, ours or foreign.
                      format: int64
                      type: integer
                    memory:
                      description: Memory is the room for their memory.
                      properties:
                        committed:
                          anyOf:
                          - type: integer
                          - type: string
                          description: Committed is what has been given out. It can
                            exceed the room, as when somebody makes a domain or volume
                            by hand.
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        free:
                          anyOf:
                          - type: integer
                          - type: string
                          description: Free is what is left for new machines. A host
                            that is not Open has nothing free.
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        room:
                          anyOf:
                          - type: integer
                          - type: string
                          description: Room is what may be given out, overcommit included.
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                      required:
                      - committed
                      - free
                      - room
                      type: object
                    message:
                      description: Message says why the host is not Open.
                      maxLength: 512
                      type: string
                    name:
                      description: Name is the host's ClusterProviderConfig.
                      maxLength: 253
                      type: string
                    pools:
                      description: Pools are those of the group's Pools that are active
                        on the host. A very large group shows only the first few.
                      items:
                        description: GroupPool is the room in a pool on one host.
                        properties:
                          committed:
                            anyOf:
                            - type: integer
                            - type: string
                            description: Committed is what has been given out. It
                              can exceed the room, as when somebody makes a domain
                              or volume by hand.
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          free:
                            anyOf:
                            - type: integer
                            - type: string
                            description: Free is what is left for new machines. A
                              host that is not Open has nothing free.
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          name:
                            description: Name is the pool's name in libvirt.
                            maxLength: 1024
                            type: string
                          room:
                            anyOf:
                            - type: integer
                            - type: string
                            description: Room is what may be given out, overcommit
                              included.
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                        required:
                        - committed
                        - free
                        - name
                        - room
                        type: object
                      maxItems: 32
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    state:
                      description: State is Open for a host that takes new machines.
                        Otherwise it is Cordoned, Leaving, Down or Unusable.
                      maxLength: 32
                      type: string
                    vcpus:
                      description: VCPUs is the room for their vCPUs.
                      properties:
                        committed:
                          description: Committed is what has been given out. It can
                            exceed the room, as when somebody defines a domain by
                            hand.
                          format: int64
                          type: integer
                        free:
                          description: Free is what is left for new machines. A host
                            that is not Open has nothing free.
                          format: int64
                          type: integer
                        room:
                          description: Room is what may be given out, overcommit included.
                          format: int64
                          type: integer
                      required:
                      - committed
                      - free
                      - room
                      type: object
                  required:
                  - name
                  type: object
                maxItems: 2048
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              machines:
                description: Machines are the domains that are defined or have been
                  promised a place, running or not, ours or foreign.
                format: int64
                type: integer
              memory:
                description: Memory is the room for their memory.
                properties:
                  committed:
                    anyOf:
                    - type: integer
                    - type: string
                    description: Committed is what has been given out. It can exceed
                      the room, as when somebody makes a domain or volume by hand.
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                  free:
                    anyOf:
                    - type: integer
                    - type: string
                    description: Free is what is left for new machines. A host that
                      is not Open has nothing free.
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                  room:
                    anyOf:
                    - type: integer
                    - type: string
                    description: Room is what may be given out, overcommit included.
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                required:
                - committed
                - free
                - room
                type: object
              openHosts:
                description: OpenHosts is how many of the hosts take new machines,
                  such as 2/3.
                maxLength: 16
                type: string
              tenants:
                description: Tenants are those who have a quota of their own, and
                  then all others who use the group.
                items:
                  description: Tenant is what one tenant has on a group, beside its
                    quota.
                  properties:
                    name:
                      description: Name is a namespace, or a value of the label libvirt.m.crossplane.io/tenant.
                      maxLength: 63
                      type: string
                    quota:
                      description: Quota is the tenant's own, or else that of "*".
                        What is left out has no limit.
                      properties:
                        machines:
                          description: Machines is the number of Domains, running
                            or not.
                          format: int64
                          type: integer
                        memory:
                          anyOf:
                          - type: integer
                          - type: string
                          description: Memory is the sum of their memory.
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        storage:
                          anyOf:
                          - type: integer
                          - type: string
                          description: Storage is the sum of the capacities of the
                            Volumes that are not replicated.
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        vcpus:
                          description: VCPUs is the sum of their vCPUs.
                          format: int64
                          type: integer
                      type: object
                    used:
                      description: Used is what counts toward the quota.
                      properties:
                        machines:
                          description: Machines is the number of Domains, running
                            or not.
                          format: int64
                          type: integer
                        memory:
                          anyOf:
                          - type: integer
                          - type: string
                          description: Memory is the sum of their memory.
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        storage:
                          anyOf:
                          - type: integer
                          - type: string
                          description: Storage is the sum of the capacities of the
                            Volumes that are not replicated.
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        vcpus:
                          description: VCPUs is the sum of their vCPUs.
                          format: int64
                          type: integer
                      type: object
                  required:
                  - name
                  - used
                  type: object
                maxItems: 2048
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              users:
                description: Users of this provider configuration.
                format: int64
                type: integer
              vcpus:
                description: VCPUs is the room for their vCPUs.
                properties:
                  committed:
                    description: Committed is what has been given out. It can exceed
                      the room, as when somebody defines a domain by hand.
                    format: int64
                    type: integer
                  free:
                    description: Free is what is left for new machines. A host that
                      is not Open has nothing free.
                    format: int64
                    type: integer
                  room:
                    description: Room is what may be given out, overcommit included.
                    format: int64
                    type: integer
                required:
                - committed
                - free
                - room
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
