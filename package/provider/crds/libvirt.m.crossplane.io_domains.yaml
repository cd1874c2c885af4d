---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: domains.libvirt.m.crossplane.io
spec:
  group: libvirt.m.crossplane.io
  names:
    categories:
    - crossplane
    - managed
    - libvirt
    kind: Domain
    listKind: DomainList
    plural: domains
    singular: domain
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Synced')].status
      name: SYNCED
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: READY
      type: string
    - jsonPath: .status.atProvider.state
      name: STATE
      type: string
    - jsonPath: .status.atProvider.ip
      name: IP
      type: string
    - jsonPath: .status.atProvider.host
      name: HOST
      type: string
    - jsonPath: .status.atProvider.vcpus
      name: VCPUS
      type: integer
    - jsonPath: .status.atProvider.memory
      name: MEMORY
      type: string
    - jsonPath: .status.conditions[?(@.type=='RestartRequired')].status
      name: RESTART-REQUIRED
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=='Moving')].reason
      name: MOVE
      priority: 1
      type: string
    - jsonPath: .status.atProvider.move.progress
      name: PROGRESS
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
        description: A Domain is a virtual machine on a libvirt host.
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
                default: {}
                description: ForProvider describes the virtual machine.
                properties:
                  arch:
                    description: Arch is the guest's architecture, by default the
                      host's. It is immutable.
                    enum:
                    - x86_64
                    - i686
                    - aarch64
                    - s390x
                    - ppc64le
                    - riscv64
                    type: string
                  autostart:
                    description: Autostart has libvirt start the domain when the host
                      boots. The default is true unless powerState is Stopped.
                    type: boolean
                  boot:
                    description: Boot is the boot order, or a kernel on the host to
                      boot directly.
                    properties:
                      cmdline:
                        description: Cmdline is the kernel's command line.
                        maxLength: 8192
                        type: string
                      initrd:
                        description: Initrd is the path on the host of the kernel's
                          initial RAM disk.
                        maxLength: 4096
                        type: string
                        x-kubernetes-validations:
                        - message: write an absolute path on the host, starting with
                            /
                          rule: self == '' || self.startsWith('/')
                      kernel:
                        description: Kernel is the path on the host of a kernel to
                          boot directly.
                        maxLength: 4096
                        type: string
                        x-kubernetes-validations:
                        - message: write an absolute path on the host, starting with
                            /
                          rule: self == '' || self.startsWith('/')
                      order:
                        description: Order are the classes of devices to try. The
                          default is hd, then cdrom, unless a device has a bootOrder.
                        items:
                          description: BootDevice is a class of devices to boot from.
                          enum:
                          - hd
                          - cdrom
                          - network
                          - fd
                          type: string
                        maxItems: 4
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                    x-kubernetes-validations:
                    - message: 'initrd and cmdline go with a kernel: set boot.kernel'
                      rule: (has(self.kernel) && size(self.kernel) > 0) || ((!has(self.initrd)
                        || size(self.initrd) == 0) && (!has(self.cmdline) || size(self.cmdline)
                        == 0))
                  clock:
                    description: Clock is how the guest's hardware clock is set.
                    properties:
                      offset:
                        description: Offset is utc (the default), or localtime as
                          Windows expects.
                        enum:
                        - utc
                        - localtime
                        type: string
                    type: object
                  cloudInit:
                    description: CloudInit gives the guest a NoCloud disk. A change
                      makes a new disk for the next boot.
                    properties:
                      configureInterfaces:
                        description: ConfigureInterfaces generates a network config
                          for every interface, as is always done on a network with
                          address pools. It gives way to networkConfig.
                        type: boolean
                      instanceID:
                        description: InstanceID makes cloud-init run first boot again
                          when it changes. The default is metaData's instance-id,
                          else the domain's UUID.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: write instanceID with letters, digits, dots, dashes
                            and underscores, such as web-1
                          rule: self.matches('^[A-Za-z0-9][A-Za-z0-9._-]*$')
                      metaData:
                        description: MetaData is a YAML mapping. instance-id and local-hostname
                          are added unless it has them.
                        properties:
                          configMapKeyRef:
                            description: ConfigMapKeyRef is a key of a ConfigMap in
                              the same namespace.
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
                          secretKeyRef:
                            description: SecretKeyRef is a key of a Secret in the
                              same namespace.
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
                          value:
                            description: Value is the text itself. Whoever can read
                              the resource can read it.
                            maxLength: 524288
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: write exactly one of value, secretKeyRef and configMapKeyRef
                          rule: '[has(self.value), has(self.secretKeyRef), has(self.configMapKeyRef)].exists_one(given,
                            given)'
                      networkConfig:
                        description: NetworkConfig is cloud-init's network configuration,
                          version 1 or 2. Without it the guest uses DHCP on its first
                          interface.
                        properties:
                          configMapKeyRef:
                            description: ConfigMapKeyRef is a key of a ConfigMap in
                              the same namespace.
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
                          secretKeyRef:
                            description: SecretKeyRef is a key of a Secret in the
                              same namespace.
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
                          value:
                            description: Value is the text itself. Whoever can read
                              the resource can read it.
                            maxLength: 524288
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: write exactly one of value, secretKeyRef and configMapKeyRef
                          rule: '[has(self.value), has(self.secretKeyRef), has(self.configMapKeyRef)].exists_one(given,
                            given)'
                      pool:
                        description: Pool is the libvirt name of the dir, fs or netfs
                          pool that holds the generated volume. The default is the
                          first such pool among those of the domain's volumes, and
                          then among those that they were cloned from.
                        maxLength: 253
                        minLength: 1
                        type: string
                      userData:
                        description: 'UserData is a #cloud-config document, a script,
                          or anything else that cloud-init takes as user-data.'
                        properties:
                          configMapKeyRef:
                            description: ConfigMapKeyRef is a key of a ConfigMap in
                              the same namespace.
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
                          secretKeyRef:
                            description: SecretKeyRef is a key of a Secret in the
                              same namespace.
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
                          value:
                            description: Value is the text itself. Whoever can read
                              the resource can read it.
                            maxLength: 524288
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: write exactly one of value, secretKeyRef and configMapKeyRef
                          rule: '[has(self.value), has(self.secretKeyRef), has(self.configMapKeyRef)].exists_one(given,
                            given)'
                      vendorData:
                        description: VendorData is like UserData, which overrides
                          it.
                        properties:
                          configMapKeyRef:
                            description: ConfigMapKeyRef is a key of a ConfigMap in
                              the same namespace.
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
                          secretKeyRef:
                            description: SecretKeyRef is a key of a Secret in the
                              same namespace.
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
                          value:
                            description: Value is the text itself. Whoever can read
                              the resource can read it.
                            maxLength: 524288
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: write exactly one of value, secretKeyRef and configMapKeyRef
                          rule: '[has(self.value), has(self.secretKeyRef), has(self.configMapKeyRef)].exists_one(given,
                            given)'
                    type: object
                  combustion:
                    description: Combustion gives an openSUSE or SUSE guest a Combustion
                      script, through fw_cfg or, on s390x and POWER, as a disk.
                    properties:
                      pool:
                        description: Pool is the libvirt name of the dir, fs or netfs
                          pool that holds the generated volume. The default is the
                          first such pool among those of the domain's volumes, and
                          then among those that they were cloned from.
                        maxLength: 253
                        minLength: 1
                        type: string
                      script:
                        description: Script is the script that Combustion runs.
                        properties:
                          configMapKeyRef:
                            description: ConfigMapKeyRef is a key of a ConfigMap in
                              the same namespace.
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
                          secretKeyRef:
                            description: SecretKeyRef is a key of a Secret in the
                              same namespace.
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
                          value:
                            description: Value is the text itself. Whoever can read
                              the resource can read it.
                            maxLength: 524288
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: write exactly one of value, secretKeyRef and configMapKeyRef
                          rule: '[has(self.value), has(self.secretKeyRef), has(self.configMapKeyRef)].exists_one(given,
                            given)'
                    required:
                    - script
                    type: object
                  consoleLog:
                    description: ConsoleLog copies the end of what the guest prints
                      on its serial console into a Secret.
                    properties:
                      secretName:
                        description: SecretName is a Secret in the Domain's namespace,
                          which the provider makes. Its key log has the last 64 KiB,
                          as text.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - secretName
                    type: object
                  consoles:
                    description: Consoles are text consoles. The default is one serial
                      console on a pty.
                    items:
                      description: Console is a text console.
                      properties:
                        path:
                          description: Path is the file on the host to which the output
                            is appended.
                          maxLength: 4096
                          type: string
                          x-kubernetes-validations:
                          - message: write an absolute path on the host, starting
                              with /
                            rule: self.matches('^/[^[:cntrl:]]*$')
                        port:
                          description: Port is the number of a serial port, by default
                            the first free one. Virtio consoles are put in the order
                            of their ports.
                          format: int32
                          maximum: 15
                          minimum: 0
                          type: integer
                        target:
                          description: 'Target is what the guest sees: serial (the
                            default) or virtio.'
                          enum:
                          - serial
                          - virtio
                          type: string
                        type:
                          description: Type is pty (the default), for virsh console,
                            or file.
                          enum:
                          - pty
                          - file
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: 'path goes with type: file, and type: file needs
                          a path'
                        rule: (has(self.type) && self.type == 'file') == has(self.path)
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  cpu:
                    description: CPU is the model, topology, NUMA cells, features
                      and pinning of the virtual CPUs.
                    properties:
                      features:
                        description: Features turn single CPU features on or off.
                        items:
                          description: CPUFeature turns one CPU feature on or off.
                          properties:
                            name:
                              description: Name is the feature, such as vmx.
                              maxLength: 64
                              pattern: ^[A-Za-z0-9_.-]+$
                              type: string
                            policy:
                              description: Policy is require (the default), force,
                                optional, disable or forbid.
                              enum:
                              - require
                              - force
                              - optional
                              - disable
                              - forbid
                              type: string
                          required:
                          - name
                          type: object
                        maxItems: 256
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      mode:
                        description: Mode is host-passthrough (the default under KVM),
                          host-model, maximum (the default under emulation), or custom
                          with a model.
                        enum:
                        - host-passthrough
                        - host-model
                        - maximum
                        - custom
                        type: string
                      model:
                        description: Model is a named CPU model, such as Skylake-Server.
                          It implies mode custom.
                        maxLength: 128
                        minLength: 1
                        type: string
                      numaCells:
                        description: NUMACells are the NUMA nodes that the guest sees,
                          numbered from 0. Cells without cpus and memory, as in [{},
                          {}], share the machine evenly.
                        items:
                          description: NUMACell is a NUMA node that a guest sees.
                          properties:
                            cpus:
                              description: CPUs are the cell's virtual CPUs, such
                                as "0-3". Each one up to maxVcpus is in exactly one
                                cell. The default is an even share.
                              maxLength: 256
                              type: string
                              x-kubernetes-validations:
                              - message: write numbers and ranges in quotes, such
                                  as "2" or "0-3,8"
                                rule: self.matches('^[0-9]{1,4}(-[0-9]{1,4})?(,[0-9]{1,4}(-[0-9]{1,4})?)*$')
                            memory:
                              anyOf:
                              - type: integer
                              - type: string
                              description: Memory is the cell's part of maxMemory.
                                The default is an even share.
                              maxLength: 32
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                              x-kubernetes-validations:
                              - message: 'a cell''s memory must be between 1Mi and
                                  1Pi, and a bare number is bytes: write a unit, such
                                  as 2Gi'
                                rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('1Mi'))
                                  && !quantity(string(self)).isGreaterThan(quantity('1Pi'))
                          type: object
                        maxItems: 32
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: atomic
                        x-kubernetes-validations:
                        - message: write cpus for every cell or for none, and memory
                            likewise
                          rule: self.all(c, has(c.cpus) == has(self[0].cpus) && has(c.memory)
                            == has(self[0].memory))
                      pinning:
                        description: Pinning ties virtual CPUs to CPUs of the host.
                        items:
                          description: CPUPin ties one virtual CPU to CPUs of the
                            host.
                          properties:
                            cpuset:
                              description: CPUSet are the host's CPUs, such as "2"
                                or "4-7".
                              maxLength: 256
                              type: string
                              x-kubernetes-validations:
                              - message: write numbers and ranges in quotes, such
                                  as "2" or "0-3,8"
                                rule: self.matches('^[0-9]+(-[0-9]+)?(,(\\^[0-9]+|[0-9]+(-[0-9]+)?))*$')
                            vcpu:
                              description: VCPU is the virtual CPU, counted from 0.
                              format: int32
                              maximum: 4095
                              minimum: 0
                              type: integer
                          required:
                          - cpuset
                          - vcpu
                          type: object
                        maxItems: 1024
                        type: array
                        x-kubernetes-list-map-keys:
                        - vcpu
                        x-kubernetes-list-type: map
                      topology:
                        description: Topology arranges the CPUs. Its product is maxVcpus.
                          The default is one socket, or one for each NUMA cell.
                        properties:
                          cores:
                            default: 1
                            description: Cores is the number of cores in a socket.
                            format: int32
                            maximum: 4096
                            minimum: 1
                            type: integer
                          sockets:
                            default: 1
                            description: Sockets is the number of sockets.
                            format: int32
                            maximum: 4096
                            minimum: 1
                            type: integer
                          threads:
                            default: 1
                            description: Threads is the number of threads in a core.
                            format: int32
                            maximum: 64
                            minimum: 1
                            type: integer
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: cpu.model goes with mode custom, and mode custom needs
                        a model
                      rule: '!has(self.mode) || (self.mode == ''custom'') == has(self.model)'
                  disks:
                    description: 'Disks are keyed by name: reordering the list moves
                      no device. List the root disk first.'
                    items:
                      description: Disk is a disk or a drive of a domain. It has one
                        source; only a cdrom, or a disk of an adopted domain, may
                        have none.
                      properties:
                        block:
                          description: Block is a block device of the host.
                          maxLength: 4096
                          type: string
                          x-kubernetes-validations:
                          - message: write an absolute path on the host, starting
                              with /
                            rule: self.matches('^/[^[:cntrl:]]*$')
                        bootOrder:
                          description: BootOrder is the disk's place among the devices
                            to boot from, counted from 1.
                          format: int32
                          maximum: 1024
                          minimum: 1
                          type: integer
                        bus:
                          description: 'Bus is virtio (the default), scsi, sata, ide
                            or usb. A cdrom defaults to the machine''s own: sata on
                            q35, ide on pc, else scsi.'
                          enum:
                          - virtio
                          - scsi
                          - sata
                          - ide
                          - usb
                          type: string
                        cache:
                          description: Cache is how the host caches the disk.
                          enum:
                          - none
                          - writethrough
                          - writeback
                          - directsync
                          - unsafe
                          type: string
                        device:
                          description: Device is disk, cdrom (the default for an ISO),
                            or lun, which passes SCSI commands through.
                          enum:
                          - disk
                          - cdrom
                          - lun
                          type: string
                        discard:
                          description: Discard is unmap to pass the guest's TRIM on
                            to the storage, or ignore.
                          enum:
                          - unmap
                          - ignore
                          type: string
                        file:
                          description: File is an image file on the host.
                          maxLength: 4096
                          type: string
                          x-kubernetes-validations:
                          - message: write an absolute path on the host, starting
                              with /
                            rule: self.matches('^/[^[:cntrl:]]*$')
                        format:
                          description: Format is the format of the content. The default
                            is a volume's own, and raw for a block device, a URL and
                            an .iso file.
                          enum:
                          - raw
                          - qcow2
                          - iso
                          - qed
                          - vmdk
                          - vdi
                          - vpc
                          type: string
                        io:
                          description: IO is how QEMU submits I/O.
                          enum:
                          - threads
                          - native
                          - io_uring
                          type: string
                        name:
                          description: Name identifies the disk in this list.
                          maxLength: 63
                          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]*$
                          type: string
                        readOnly:
                          description: ReadOnly keeps the guest from writing.
                          type: boolean
                        serial:
                          description: Serial is the serial number that the guest
                            sees, as in /dev/disk/by-id.
                          maxLength: 36
                          pattern: ^[A-Za-z0-9_.+ -]+$
                          type: string
                        shareable:
                          description: Shareable lets several domains write to one
                            raw disk.
                          type: boolean
                        target:
                          description: Target is the device name, such as vda. The
                            default is the first free one, which the disk then keeps.
                          maxLength: 8
                          type: string
                          x-kubernetes-validations:
                          - message: write a device name without /dev, such as vda,
                              sdb or hdc
                            rule: self.matches('^(vd|sd|hd)[a-z]{1,3}$')
                        url:
                          description: 'URL is a disk that QEMU reads over the network:
                            nbd://host:port/export, or read-only http:// or https://.'
                          maxLength: 2048
                          type: string
                          x-kubernetes-validations:
                          - message: write an nbd://, http:// or https:// URL without
                              credentials
                            rule: self.matches('^(nbd|https?)://[^/@ ]+(/[^ ]*)?$')
                        volume:
                          description: Volume names a volume by its pool and name
                            in libvirt.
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
                          description: VolumeSelector picks a Volume by its labels.
                          properties:
                            matchControllerRef:
                              description: MatchControllerRef requires the resource
                                to have the same controller, such as a composite,
                                as this one.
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
                            rule: (has(self.matchLabels) && size(self.matchLabels)
                              > 0) || (has(self.matchControllerRef) && self.matchControllerRef)
                        wwn:
                          description: WWN is the World Wide Name, 16 hexadecimal
                            digits. A virtio disk has none.
                          maxLength: 18
                          pattern: ^(0x)?[0-9a-fA-F]{16}$
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: 'a disk has one source: keep one of volumeRef, volumeSelector,
                          volume, file, block and url'
                        rule: '[has(self.volumeRef), has(self.volumeSelector), has(self.volume),
                          has(self.file), has(self.block), has(self.url)].filter(x,
                          x).size() <= 1'
                      - message: 'a disk needs a source: write one of volumeRef, volumeSelector,
                          volume, file, block and url, or device: cdrom for an empty
                          drive'
                        rule: has(self.volumeRef) || has(self.volumeSelector) || has(self.volume)
                          || has(self.file) || has(self.block) || has(self.url) ||
                          has(self.target) || (has(self.device) && self.device ==
                          'cdrom')
                      - message: 'a file needs its format, which is never guessed
                          from the content: write format: qcow2 or format: raw'
                        rule: '!has(self.file) || has(self.format) || self.file.endsWith(''.iso'')
                          || self.file.endsWith(''.ISO'')'
                      - message: 'there is no virtio cdrom: write bus: scsi or sata,
                          or device: disk with readOnly: true'
                        rule: '!has(self.device) || self.device != ''cdrom'' || !has(self.bus)
                          || self.bus != ''virtio'''
                      - message: 'a cdrom is always read-only: leave readOnly out'
                        rule: '!has(self.device) || self.device != ''cdrom'' || !has(self.readOnly)
                          || self.readOnly'
                      - message: 'a lun is a block device on the SCSI bus: write block,
                          and bus: scsi'
                        rule: '!has(self.device) || self.device != ''lun'' || (!has(self.file)
                          && (!has(self.bus) || self.bus in [''scsi'', ''virtio'']))'
                      - message: 'a virtio or usb disk has no wwn: write bus: scsi,
                          or use serial'
                        rule: '!has(self.wwn) || (has(self.bus) && self.bus in [''scsi'',
                          ''sata'', ''ide''])'
                      - message: 'io: native needs cache: none or directsync'
                        rule: '!has(self.io) || self.io != ''native'' || (has(self.cache)
                          && self.cache in [''none'', ''directsync''])'
                      - message: 'target does not fit the bus: write vd… for virtio,
                          hd… for ide and sd… for the others'
                        rule: '!has(self.target) || !has(self.bus) || self.target.startsWith(self.bus
                          == ''virtio'' ? ''vd'' : self.bus == ''ide'' ? ''hd'' :
                          ''sd'') || self.bus != ''virtio'' && !self.target.startsWith(''vd'')'
                    maxItems: 128
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                    x-kubernetes-validations:
                    - message: 'two disks have the same target: give each its own,
                        or leave target out'
                      rule: self.all(a, !has(a.target) || self.exists_one(b, has(b.target)
                        && b.target == a.target))
                    - message: 'two disks have the same bootOrder: give each its own'
                      rule: self.all(a, !has(a.bootOrder) || self.exists_one(b, has(b.bootOrder)
                        && b.bootOrder == a.bootOrder))
                  features:
                    description: Features are hypervisor features that the guest sees.
                    properties:
                      hyperv:
                        description: HyperV turns on the Hyper-V enlightenments and
                          clock, which make Windows faster.
                        type: boolean
                      kvmHidden:
                        description: KVMHidden hides KVM's signature from the guest,
                          for drivers that refuse a virtual machine.
                        type: boolean
                    type: object
                  filesystems:
                    description: Filesystems are folders of the host that the guest
                      can mount.
                    items:
                      description: Filesystem is a folder of the host that a guest
                        can mount.
                      properties:
                        driver:
                          description: Driver is virtiofs (the default) or 9p.
                          enum:
                          - virtiofs
                          - 9p
                          type: string
                        name:
                          description: Name is the tag by which the guest mounts it.
                          maxLength: 31
                          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]*$
                          type: string
                        readOnly:
                          description: ReadOnly keeps the guest from writing. It needs
                            the 9p driver.
                          type: boolean
                        source:
                          description: Source is the folder on the host.
                          maxLength: 4096
                          type: string
                          x-kubernetes-validations:
                          - message: write an absolute path on the host, starting
                              with /
                            rule: self.matches('^/[^[:cntrl:]]*$')
                      required:
                      - name
                      - source
                      type: object
                      x-kubernetes-validations:
                      - message: 'virtiofs cannot be read-only: write driver: 9p'
                        rule: '!has(self.readOnly) || !self.readOnly || (has(self.driver)
                          && self.driver == ''9p'')'
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  firmware:
                    description: Firmware is BIOS or EFI, its files, and Secure Boot.
                    properties:
                      enrolledKeys:
                        description: EnrolledKeys starts the machine's NVRAM with
                          the vendors' keys, so that Secure Boot is enforced. The
                          default is secureBoot. An existing NVRAM is kept.
                        type: boolean
                      loader:
                        description: Loader is the firmware's file on the host, such
                          as /usr/share/OVMF/OVMF_CODE_4M.fd. By default libvirt picks
                          one.
                        maxLength: 4096
                        type: string
                        x-kubernetes-validations:
                        - message: write an absolute path on the host, starting with
                            /
                          rule: self.matches('^/[^[:cntrl:]]*$')
                      nvramTemplate:
                        description: NVRAMTemplate is the file on the host that the
                          machine's EFI variables start as a copy of. It must fit
                          the loader. An existing NVRAM is kept.
                        maxLength: 4096
                        type: string
                        x-kubernetes-validations:
                        - message: write an absolute path on the host, starting with
                            /
                          rule: self.matches('^/[^[:cntrl:]]*$')
                      secureBoot:
                        description: SecureBoot picks a firmware that can verify signatures.
                          It is off by default.
                        type: boolean
                      type:
                        description: Type is bios or efi. The default is efi on aarch64
                          and bios elsewhere. It is immutable.
                        enum:
                        - bios
                        - efi
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: 'secureBoot needs type: efi'
                      rule: '!has(self.secureBoot) || !self.secureBoot || (has(self.type)
                        && self.type == ''efi'')'
                    - message: 'enrolledKeys needs secureBoot: true'
                      rule: '!has(self.enrolledKeys) || !self.enrolledKeys || (has(self.secureBoot)
                        && self.secureBoot)'
                    - message: 'loader needs type: write efi or bios'
                      rule: '!has(self.loader) || has(self.type)'
                    - message: 'nvramTemplate needs loader and type: efi'
                      rule: '!has(self.nvramTemplate) || (has(self.loader) && has(self.type)
                        && self.type == ''efi'')'
                    - message: 'with loader, the keys are those of nvramTemplate:
                        leave enrolledKeys out'
                      rule: '!has(self.loader) || !has(self.enrolledKeys)'
                  graphics:
                    description: Graphics is a VNC or SPICE display. There is none
                      by default.
                    properties:
                      listen:
                        description: Listen is the address on the host. The default
                          is 127.0.0.1.
                        maxLength: 45
                        type: string
                        x-kubernetes-validations:
                        - message: write an IP address of the host, such as 127.0.0.1
                            or 0.0.0.0
                          rule: isIP(self)
                      passwordSecretRef:
                        description: PasswordSecretRef is the key of a Secret that
                          holds the password. VNC takes at most 8 characters.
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
                      port:
                        description: Port is the TCP port. By default libvirt picks
                          one.
                        format: int32
                        maximum: 65535
                        minimum: 5900
                        type: integer
                      type:
                        description: Type is vnc, spice or none.
                        enum:
                        - vnc
                        - spice
                        - none
                        type: string
                    required:
                    - type
                    type: object
                  guestAgent:
                    description: GuestAgent is the channel to the QEMU guest agent,
                      which is there by default.
                    properties:
                      enabled:
                        description: Enabled adds the channel. The default is true.
                        type: boolean
                    type: object
                  hostDevices:
                    description: HostDevices are PCI and USB devices of the host that
                      are handed to the guest.
                    items:
                      description: HostDevice is a device of the host that is handed
                        to a guest.
                      properties:
                        name:
                          description: Name identifies the device in this list.
                          maxLength: 63
                          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]*$
                          type: string
                        pci:
                          description: PCI is the address that lspci -D shows, such
                            as "0000:01:00.0".
                          maxLength: 16
                          type: string
                          x-kubernetes-validations:
                          - message: write the address as lspci -D shows it, such
                              as "0000:01:00.0"
                            rule: self.matches('^[0-9a-fA-F]{4}:[0-9a-fA-F]{2}:[01][0-9a-fA-F][.][0-7]$')
                        usb:
                          description: USB names a device by the IDs that lsusb shows.
                          properties:
                            product:
                              description: Product is the product ID, such as "c52b".
                              maxLength: 6
                              type: string
                              x-kubernetes-validations:
                              - message: write four hexadecimal digits in quotes,
                                  such as "046d"
                                rule: self.matches('^(0x)?[0-9a-fA-F]{4}$')
                            vendor:
                              description: Vendor is the vendor ID, such as "046d".
                              maxLength: 6
                              type: string
                              x-kubernetes-validations:
                              - message: write four hexadecimal digits in quotes,
                                  such as "046d"
                                rule: self.matches('^(0x)?[0-9a-fA-F]{4}$')
                          required:
                          - product
                          - vendor
                          type: object
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: 'a host device is either pci or usb: write one of
                          them'
                        rule: has(self.pci) != has(self.usb)
                    maxItems: 64
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  hugepages:
                    description: Hugepages backs the guest's memory with huge pages,
                      which the host must have reserved.
                    properties:
                      pageSize:
                        anyOf:
                        - type: integer
                        - type: string
                        description: PageSize is the size of a page, such as 2Mi or
                          1Gi. The default is the host's.
                        maxLength: 32
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: write pageSize with a unit, such as 2Mi or 1Gi
                          rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('64Ki'))
                            && !quantity(string(self)).isGreaterThan(quantity('16Gi'))
                    type: object
                  ignition:
                    description: Ignition gives the guest an Ignition config, through
                      fw_cfg or, on s390x and POWER, as a disk.
                    properties:
                      config:
                        description: Config is the Ignition config, in JSON. Translate
                          Butane YAML first.
                        properties:
                          configMapKeyRef:
                            description: ConfigMapKeyRef is a key of a ConfigMap in
                              the same namespace.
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
                          secretKeyRef:
                            description: SecretKeyRef is a key of a Secret in the
                              same namespace.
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
                          value:
                            description: Value is the text itself. Whoever can read
                              the resource can read it.
                            maxLength: 524288
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: write exactly one of value, secretKeyRef and configMapKeyRef
                          rule: '[has(self.value), has(self.secretKeyRef), has(self.configMapKeyRef)].exists_one(given,
                            given)'
                      fwCfgName:
                        description: FwCfgName is the fw_cfg entry that holds the
                          config. The default is opt/com.coreos/config; Flatcar reads
                          opt/org.flatcar-linux/config.
                        maxLength: 55
                        type: string
                        x-kubernetes-validations:
                        - message: write fwCfgName as opt/VENDOR/NAME, such as opt/org.flatcar-linux/config;
                            opt/ovmf/ and opt/org.qemu/ are reserved
                          rule: self.matches('^opt/[A-Za-z0-9._/-]+$') && !self.startsWith('opt/ovmf/')
                            && !self.startsWith('opt/org.qemu/')
                      pool:
                        description: Pool is the libvirt name of the dir, fs or netfs
                          pool that holds the generated volume. The default is the
                          first such pool among those of the domain's volumes, and
                          then among those that they were cloned from.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - config
                    type: object
                  interfaces:
                    description: Interfaces are keyed by name. The primary one is
                      the first whose waitFor is not None.
                    items:
                      description: Interface is a network card of a domain.
                      properties:
                        addresses:
                          description: Addresses are reserved in the network's DHCP
                            before the guest starts, one for each family. Where libvirt
                            serves no DHCP they are published as declared, and the
                            guest must configure them itself.
                          items:
                            description: IPAddress is an IPv4 or IPv6 address.
                            maxLength: 45
                            type: string
                            x-kubernetes-validations:
                            - message: write an IP address with no prefix length,
                                such as 192.168.100.4 or fd00::4
                              rule: isIP(self)
                          maxItems: 16
                          type: array
                          x-kubernetes-list-type: set
                          x-kubernetes-validations:
                          - message: 'write an address that others can reach: not
                              loopback, link-local, multicast or all zeros'
                            rule: self.all(a, !isIP(a) || ip(a).isGlobalUnicast())
                        allowedAddresses:
                          description: AllowedAddresses are further addresses that
                            antiSpoof lets the guest use, such as a floating one.
                          items:
                            description: AddressRange is a range of addresses, such
                              as 10.0.0.0/8, or one address, as 10.0.0.50/32.
                            maxLength: 49
                            type: string
                            x-kubernetes-validations:
                            - message: write an address and a prefix length, such
                                as 10.0.0.0/8, 10.0.0.50/32 or fd00::/64
                              rule: isCIDR(self)
                          maxItems: 32
                          type: array
                          x-kubernetes-list-type: set
                        antiSpoof:
                          description: AntiSpoof lets the guest use only its own MAC
                            and addresses, and keeps it from serving DHCP and advertising
                            routes. It changes live.
                          type: boolean
                        bootOrder:
                          description: BootOrder is the interface's place among the
                            boot devices, from 1, for booting from the network.
                          format: int32
                          maximum: 1024
                          minimum: 1
                          type: integer
                        bridge:
                          description: Bridge attaches the interface to a bridge of
                            the host, such as br0.
                          maxLength: 64
                          type: string
                          x-kubernetes-validations:
                          - message: write a device name of at most 15 characters
                              (letters, digits, '-', '_' and '.'), such as br0
                            rule: self.matches('^[a-zA-Z0-9_][-a-zA-Z0-9_.]{0,14}$')
                        duid:
                          description: DUID is the guest's DHCPv6 client identifier,
                            by which an IPv6 address is reserved.
                          maxLength: 389
                          pattern: ^[0-9a-fA-F]{1,2}(:[0-9a-fA-F]{1,2}){2,}$
                          type: string
                          x-kubernetes-validations:
                          - message: write the DUID as hex bytes with colons, such
                              as "00:03:00:01:52:54:00:12:34:56"
                            rule: self.matches('^[0-9a-fA-F:]+$')
                        firewall:
                          description: Firewall limits what reaches the guest, and
                            what the guest reaches. It changes live.
                          properties:
                            egress:
                              description: Egress is what the guest may reach. An
                                empty list admits nothing but replies. List the name
                                server too.
                              items:
                                description: FirewallRule admits the traffic that
                                  matches all of its fields.
                                minProperties: 1
                                properties:
                                  cidrs:
                                    description: CIDRs are the addresses of the other
                                      side. The default is every address, IPv4 and
                                      IPv6.
                                    items:
                                      description: AddressRange is a range of addresses,
                                        such as 10.0.0.0/8, or one address, as 10.0.0.50/32.
                                      maxLength: 49
                                      type: string
                                      x-kubernetes-validations:
                                      - message: write an address and a prefix length,
                                          such as 10.0.0.0/8, 10.0.0.50/32 or fd00::/64
                                        rule: isCIDR(self)
                                    maxItems: 16
                                    minItems: 1
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  ports:
                                    description: Ports are the ports that are connected
                                      to, each in quotes. The default is every port.
                                    items:
                                      description: PortRange is a port from 1 to 65535,
                                        such as "22", or the first and last of several,
                                        such as "8000-8100".
                                      maxLength: 11
                                      pattern: ^([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5])(-([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?$
                                      type: string
                                    maxItems: 16
                                    minItems: 1
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  protocol:
                                    description: Protocol is tcp, udp or icmp, which
                                      includes ICMPv6. The default is every protocol.
                                    enum:
                                    - tcp
                                    - udp
                                    - icmp
                                    type: string
                                type: object
                                x-kubernetes-validations:
                                - message: 'ports need protocol: tcp or udp'
                                  rule: '!has(self.ports) || (has(self.protocol) &&
                                    self.protocol != ''icmp'')'
                              maxItems: 32
                              type: array
                              x-kubernetes-list-type: atomic
                            ingress:
                              description: Ingress is what may reach the guest. An
                                empty list admits nothing but replies.
                              items:
                                description: FirewallRule admits the traffic that
                                  matches all of its fields.
                                minProperties: 1
                                properties:
                                  cidrs:
                                    description: CIDRs are the addresses of the other
                                      side. The default is every address, IPv4 and
                                      IPv6.
                                    items:
                                      description: AddressRange is a range of addresses,
                                        such as 10.0.0.0/8, or one address, as 10.0.0.50/32.
                                      maxLength: 49
                                      type: string
                                      x-kubernetes-validations:
                                      - message: write an address and a prefix length,
                                          such as 10.0.0.0/8, 10.0.0.50/32 or fd00::/64
                                        rule: isCIDR(self)
                                    maxItems: 16
                                    minItems: 1
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  ports:
                                    description: Ports are the ports that are connected
                                      to, each in quotes. The default is every port.
                                    items:
                                      description: PortRange is a port from 1 to 65535,
                                        such as "22", or the first and last of several,
                                        such as "8000-8100".
                                      maxLength: 11
                                      pattern: ^([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5])(-([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?$
                                      type: string
                                    maxItems: 16
                                    minItems: 1
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  protocol:
                                    description: Protocol is tcp, udp or icmp, which
                                      includes ICMPv6. The default is every protocol.
                                    enum:
                                    - tcp
                                    - udp
                                    - icmp
                                    type: string
                                type: object
                                x-kubernetes-validations:
                                - message: 'ports need protocol: tcp or udp'
                                  rule: '!has(self.ports) || (has(self.protocol) &&
                                    self.protocol != ''icmp'')'
                              maxItems: 32
                              type: array
                              x-kubernetes-list-type: atomic
                          type: object
                        hostname:
                          description: Hostname resolves to the interface's addresses
                            in the network's DNS. An IPv6 reservation needs this or
                            duid.
                          maxLength: 253
                          pattern: ^[^.]{1,63}([.][^.]{1,63})*$
                          type: string
                          x-kubernetes-validations:
                          - message: write a host name of letters, digits, hyphens
                              and dots that starts with a letter, such as web-1; dnsmasq
                              reserves ignore and infinite
                            rule: self.matches('^[a-zA-Z][-a-zA-Z0-9.]*$') && !(self
                              in ['ignore', 'infinite'])
                        mac:
                          description: MAC is the hardware address. The default derives
                            from the domain's and the interface's names, so it is
                            the same each time.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: write a unicast MAC address in quotes, such as
                              "52:54:00:12:34:56"
                            rule: self.matches('^[0-9a-fA-F][02468aceACE](:[0-9a-fA-F]{2}){5}$')
                        macvtap:
                          description: Macvtap attaches the interface directly to
                            a network device of the host.
                          properties:
                            device:
                              description: Device is the host's device, such as eth0
                                or vlan1310.
                              maxLength: 64
                              type: string
                              x-kubernetes-validations:
                              - message: write a device name of at most 15 characters
                                  (letters, digits, '-', '_' and '.'), such as br0
                                rule: self.matches('^[a-zA-Z0-9_][-a-zA-Z0-9_.]{0,14}$')
                            mode:
                              description: Mode is bridge (the default), vepa, private
                                or passthrough.
                              enum:
                              - bridge
                              - vepa
                              - private
                              - passthrough
                              type: string
                          required:
                          - device
                          type: object
                        model:
                          description: Model is the card that the guest sees, such
                            as virtio (the default), e1000e or rtl8139.
                          maxLength: 32
                          pattern: ^[a-zA-Z0-9_-]+$
                          type: string
                        mtu:
                          description: MTU is the largest packet, in bytes. The default
                            is the network's.
                          format: int32
                          maximum: 65535
                          minimum: 68
                          type: integer
                        name:
                          description: Name identifies the interface in status and
                            in the connection secret. The default MAC derives from
                            it.
                          maxLength: 63
                          type: string
                          x-kubernetes-validations:
                          - message: write the name in lower-case letters, digits
                              and hyphens, such as eth0
                            rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                        network:
                          description: Network attaches the interface to a network
                            by its libvirt name, such as default.
                          maxLength: 253
                          minLength: 1
                          type: string
                        networkRef:
                          description: NetworkRef attaches the interface to a Network
                            resource.
                          properties:
                            name:
                              description: Name is the resource's metadata.name.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                        networkSelector:
                          description: NetworkSelector attaches the interface to the
                            one Network resource that matches.
                          properties:
                            matchControllerRef:
                              description: MatchControllerRef requires the resource
                                to have the same controller, such as a composite,
                                as this one.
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
                            rule: (has(self.matchLabels) && size(self.matchLabels)
                              > 0) || (has(self.matchControllerRef) && self.matchControllerRef)
                        user:
                          description: 'User gives the interface QEMU''s own NAT,
                            which needs no privilege and admits no incoming connection.
                            Write user: {}.'
                          type: object
                        virtualPort:
                          description: VirtualPort says what kind of switch the bridge
                            is.
                          properties:
                            type:
                              description: Type is openvswitch.
                              enum:
                              - openvswitch
                              type: string
                          required:
                          - type
                          type: object
                        vlan:
                          description: VLAN tags the interface's traffic outside the
                            guest. Before libvirt 11 a Linux bridge refuses it; use
                            Open vSwitch.
                          properties:
                            id:
                              description: ID is the VLAN's number.
                              format: int32
                              maximum: 4094
                              minimum: 1
                              type: integer
                          required:
                          - id
                          type: object
                        waitFor:
                          description: 'WaitFor is what the interface needs before
                            the domain is Ready: IPv4, IPv6, DualStack, Any or None.
                            The default is IPv4 (IPv6 where there is only that) on
                            the first interface and on any with addresses, and None
                            on the others and on user.'
                          enum:
                          - IPv4
                          - IPv6
                          - DualStack
                          - Any
                          - None
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: 'an interface has one source: keep one of networkRef,
                          networkSelector, network, bridge, macvtap and user'
                        rule: '[has(self.networkRef), has(self.networkSelector), has(self.network),
                          has(self.bridge), has(self.macvtap), has(self.user)].filter(x,
                          x).size() <= 1'
                      - message: 'a user interface has no device on the host: drop
                          vlan, virtualPort and mtu'
                        rule: '!has(self.user) || !(has(self.vlan) || has(self.virtualPort)
                          || has(self.mtu))'
                      - message: 'an Open vSwitch port is on a bridge: write bridge
                          in place of macvtap, or drop virtualPort'
                        rule: '!has(self.macvtap) || !has(self.virtualPort)'
                      - message: 'allowedAddresses are exceptions to antiSpoof: write
                          antiSpoof: true, or drop them'
                        rule: '!has(self.allowedAddresses) || (has(self.antiSpoof)
                          && self.antiSpoof)'
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  machine:
                    description: Machine is QEMU's machine type, such as q35, pc or
                      pc-q35-7.2. The default follows from the architecture. Its version
                      can change, its chipset cannot.
                    maxLength: 64
                    minLength: 1
                    type: string
                  maxMemory:
                    anyOf:
                    - type: integer
                    - type: string
                    description: MaxMemory is how far memory can rise without a restart.
                      The default is memory.
                    maxLength: 32
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: 'maxMemory must be between 4Mi and 1Pi, and a bare
                        number is bytes: write a unit, such as 2048Mi or 2Gi'
                      rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('4Mi'))
                        && !quantity(string(self)).isGreaterThan(quantity('1Pi'))
                  maxVcpus:
                    description: MaxVCPUs is how far vcpus can rise without a restart.
                      The default is vcpus.
                    format: int32
                    maximum: 4096
                    minimum: 1
                    type: integer
                  memory:
                    anyOf:
                    - type: integer
                    - type: string
                    description: Memory is the guest's memory, such as 2Gi. It changes
                      live, by balloon, up to maxMemory. A new domain needs it.
                    maxLength: 32
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: 'memory must be between 4Mi and 1Pi, and a bare number
                        is bytes: write a unit, such as 2048Mi or 2Gi'
                      rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('4Mi'))
                        && !quantity(string(self)).isGreaterThan(quantity('1Pi'))
                  numa:
                    description: NUMA ties the guest's memory to NUMA nodes of the
                      host.
                    properties:
                      mode:
                        description: Mode is strict (the default), preferred, interleave
                          or restrictive.
                        enum:
                        - strict
                        - preferred
                        - interleave
                        - restrictive
                        type: string
                      nodeset:
                        description: Nodeset are the host's nodes, such as "0" or
                          "0-1".
                        maxLength: 256
                        type: string
                        x-kubernetes-validations:
                        - message: write numbers and ranges in quotes, such as "2"
                            or "0-3,8"
                          rule: self.matches('^[0-9]+(-[0-9]+)?(,(\\^[0-9]+|[0-9]+(-[0-9]+)?))*$')
                    required:
                    - nodeset
                    type: object
                  placement:
                    description: Placement narrows the choice of a host in a HostGroup.
                    properties:
                      host:
                        description: Host is the one ClusterProviderConfig that the
                          machine may be on. Changing it moves the machine.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: write the metadata.name of a ClusterProviderConfig,
                            such as kvm1
                          rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                      hostSelector:
                        description: HostSelector picks hosts by the labels of their
                          ClusterProviderConfigs, when the machine is placed or moved.
                        properties:
                          matchLabels:
                            additionalProperties:
                              description: LabelValue is the value of a Kubernetes
                                label.
                              maxLength: 63
                              type: string
                            description: MatchLabels are labels that the host's ClusterProviderConfig
                              must have.
                            maxProperties: 32
                            minProperties: 1
                            type: object
                        required:
                        - matchLabels
                        type: object
                      onMove:
                        description: 'OnMove is Live (the default: move only if the
                          guest can keep running, or is off), LiveOrRestart, or Never.'
                        enum:
                        - Live
                        - LiveOrRestart
                        - Never
                        type: string
                      spreadGroup:
                        description: 'SpreadGroup keeps machines apart: no two of
                          a tenant''s machines with this value share a host.'
                        maxLength: 63
                        minLength: 1
                        type: string
                    type: object
                  powerState:
                    description: 'PowerState is Running (the default), Stopped, or
                      Unmanaged: never started or stopped by the provider.'
                    enum:
                    - Running
                    - Stopped
                    - Unmanaged
                    type: string
                  restartPolicy:
                    description: RestartPolicy is Manual (the default), which reports
                      RestartRequired, or Automatic, which shuts the guest down cleanly
                      and starts it.
                    enum:
                    - Manual
                    - Automatic
                    type: string
                  restartToken:
                    description: RestartToken causes one clean stop and start each
                      time it gets a new value.
                    maxLength: 256
                    type: string
                  shutdownTimeout:
                    description: ShutdownTimeout is how long a guest has to shut down
                      before it is forced off. The default is 2m, and 15s when the
                      Domain is deleted.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: write shutdownTimeout with a unit, such as 90s or 2m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')
                  smbios:
                    description: SMBIOS are the strings by which the machine identifies
                      itself to its guest, such as its serial number.
                    properties:
                      baseBoard:
                        description: BaseBoard describes the main board (type 2).
                        properties:
                          asset:
                            description: Asset is the board's asset tag.
                            maxLength: 1024
                            pattern: ^[^[:cntrl:] ]([^[:cntrl:]]*[^[:cntrl:] ])?$
                            type: string
                          manufacturer:
                            description: Manufacturer is the board's maker.
                            maxLength: 1024
                            pattern: ^[^[:cntrl:] ]([^[:cntrl:]]*[^[:cntrl:] ])?$
                            type: string
                          product:
                            description: Product is the board's product name.
                            maxLength: 1024
                            pattern: ^[^[:cntrl:] ]([^[:cntrl:]]*[^[:cntrl:] ])?$
                            type: string
                          serial:
                            description: Serial is the board's serial number.
                            maxLength: 1024
                            pattern: ^[^[:cntrl:] ]([^[:cntrl:]]*[^[:cntrl:] ])?$
                            type: string
                          version:
                            description: Version is the board's version.
                            maxLength: 1024
                            pattern: ^[^[:cntrl:] ]([^[:cntrl:]]*[^[:cntrl:] ])?$
                            type: string
                        type: object
                      bios:
                        description: BIOS describes the firmware (type 0).
                        properties:
                          date:
                            description: Date is the firmware's release date, as mm/dd/yyyy
                              or mm/dd/yy.
                            maxLength: 10
                            type: string
                            x-kubernetes-validations:
                            - message: write the date as month/day/year, such as 04/01/2024
                              rule: self.matches('^(0?[1-9]|1[0-2])/(0?[1-9]|[12][0-9]|3[01])/(19|20)?[0-9]{2}$')
                          vendor:
                            description: Vendor is the firmware's maker.
                            maxLength: 1024
                            pattern: ^[^[:cntrl:] ]([^[:cntrl:]]*[^[:cntrl:] ])?$
                            type: string
                          version:
                            description: Version is the firmware's version.
                            maxLength: 1024
                            pattern: ^[^[:cntrl:] ]([^[:cntrl:]]*[^[:cntrl:] ])?$
                            type: string
                        type: object
                      chassis:
                        description: Chassis describes the enclosure (type 3).
                        properties:
                          asset:
                            description: Asset is the enclosure's asset tag.
                            maxLength: 1024
                            pattern: ^[^[:cntrl:] ]([^[:cntrl:]]*[^[:cntrl:] ])?$
                            type: string
                          manufacturer:
                            description: Manufacturer is the enclosure's maker.
                            maxLength: 1024
                            pattern: ^[^[:cntrl:] ]([^[:cntrl:]]*[^[:cntrl:] ])?$
                            type: string
                          serial:
                            description: Serial is the enclosure's serial number.
                            maxLength: 1024
                            pattern: ^[^[:cntrl:] ]([^[:cntrl:]]*[^[:cntrl:] ])?$
                            type: string
                          sku:
                            description: SKU is the enclosure's order number.
                            maxLength: 1024
                            pattern: ^[^[:cntrl:] ]([^[:cntrl:]]*[^[:cntrl:] ])?$
                            type: string
                          version:
                            description: Version is the enclosure's version.
                            maxLength: 1024
                            pattern: ^[^[:cntrl:] ]([^[:cntrl:]]*[^[:cntrl:] ])?$
                            type: string
                        type: object
                      oemStrings:
                        description: OEMStrings are free strings (type 11). Every
                          user of the host can read them, so they are no place for
                          secrets.
                        items:
                          description: SMBIOSString is one line of text without spaces
                            at its ends.
                          maxLength: 1024
                          pattern: ^[^[:cntrl:] ]([^[:cntrl:]]*[^[:cntrl:] ])?$
                          type: string
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      system:
                        description: System describes the machine (type 1). Its UUID
                          is always the domain's.
                        properties:
                          family:
                            description: Family is the product's family.
                            maxLength: 1024
                            pattern: ^[^[:cntrl:] ]([^[:cntrl:]]*[^[:cntrl:] ])?$
                            type: string
                          manufacturer:
                            description: Manufacturer is the machine's maker.
                            maxLength: 1024
                            pattern: ^[^[:cntrl:] ]([^[:cntrl:]]*[^[:cntrl:] ])?$
                            type: string
                          product:
                            description: Product is the machine's product name.
                            maxLength: 1024
                            pattern: ^[^[:cntrl:] ]([^[:cntrl:]]*[^[:cntrl:] ])?$
                            type: string
                          serial:
                            description: Serial is the machine's serial number.
                            maxLength: 1024
                            pattern: ^[^[:cntrl:] ]([^[:cntrl:]]*[^[:cntrl:] ])?$
                            type: string
                          sku:
                            description: SKU is the product's order number.
                            maxLength: 1024
                            pattern: ^[^[:cntrl:] ]([^[:cntrl:]]*[^[:cntrl:] ])?$
                            type: string
                          version:
                            description: Version is the product's version.
                            maxLength: 1024
                            pattern: ^[^[:cntrl:] ]([^[:cntrl:]]*[^[:cntrl:] ])?$
                            type: string
                        type: object
                    type: object
                  tpm:
                    description: TPM adds an emulated TPM. It cannot be removed.
                    properties:
                      version:
                        default: "2.0"
                        description: Version is "2.0" or "1.2", in quotes. It is immutable.
                        enum:
                        - "2.0"
                        - "1.2"
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: 'tpm.version is immutable: the guest may keep its disk
                        keys there'
                      rule: self.version == oldSelf.version
                  vcpus:
                    description: VCPUs is the number of virtual CPUs, 1 by default.
                      It rises live up to maxVcpus, and falls at the next boot.
                    format: int32
                    maximum: 4096
                    minimum: 1
                    type: integer
                  video:
                    description: Video is the video card. A new x86 machine gets vga,
                      and any other gets virtio if it has graphics.
                    properties:
                      model:
                        description: Model is the card that the guest sees.
                        enum:
                        - virtio
                        - vga
                        - qxl
                        - cirrus
                        - bochs
                        - ramfb
                        - none
                        type: string
                    required:
                    - model
                    type: object
                  virtType:
                    description: VirtType is kvm, or qemu for emulation. The default
                      is the provider config's, else kvm where the host offers it.
                    enum:
                    - kvm
                    - qemu
                    type: string
                  xmlPatches:
                    description: XMLPatches change the rendered domain XML, in order,
                      for what has no field.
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
                - message: 'vcpus is more than maxVcpus: raise maxVcpus, or leave
                    it out'
                  rule: '!has(self.vcpus) || !has(self.maxVcpus) || self.vcpus <=
                    self.maxVcpus'
                - message: 'memory is more than maxMemory: raise maxMemory, or leave
                    it out'
                  rule: '!has(self.memory) || !has(self.maxMemory) || quantity(string(self.memory)).compareTo(quantity(string(self.maxMemory)))
                    <= 0'
                - message: 'cpu.topology: sockets x cores x threads must equal maxVcpus,
                    or vcpus where that is unset'
                  rule: '!has(self.cpu) || !has(self.cpu.topology) || !(has(self.maxVcpus)
                    || has(self.vcpus)) || self.cpu.topology.sockets * self.cpu.topology.cores
                    * self.cpu.topology.threads == (has(self.maxVcpus) ? self.maxVcpus
                    : self.vcpus)'
                - message: 'tpm cannot be removed: the guest may keep its disk keys
                    there'
                  rule: '!has(oldSelf.tpm) || has(self.tpm)'
                - message: 'machine can move to another version of its chipset, not
                    to another chipset: create a new Domain on the same volumes'
                  rule: '!has(self.machine) || !has(oldSelf.machine) || self.machine.contains(''q35'')
                    == oldSelf.machine.contains(''q35'')'
                - message: write either boot.order or bootOrder on devices, not both
                  rule: '!has(self.boot) || !has(self.boot.order) || !has(self.disks)
                    || self.disks.all(d, !has(d.bootOrder))'
                - message: 'a q35 machine has no IDE bus: write bus: sata, or machine:
                    pc'
                  rule: '!has(self.machine) || !self.machine.contains(''q35'') ||
                    !has(self.disks) || self.disks.all(d, !has(d.bus) || d.bus !=
                    ''ide'')'
                - message: 'cpu.numaCells: the cells'' memory must add up to maxMemory,
                    or to memory where that is unset; leave it out for an even split'
                  rule: '!has(self.cpu) || !has(self.cpu.numaCells) || !(has(self.memory)
                    || has(self.maxMemory)) || !self.cpu.numaCells.all(c, has(c.memory))
                    || self.cpu.numaCells.map(c, quantity(string(c.memory)).asApproximateFloat()).sum()
                    == quantity(string(has(self.maxMemory) ? self.maxMemory : self.memory)).asApproximateFloat()'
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
            - message: 'placement needs providerConfigRef.kind: HostGroup; drop it,
                or name a group'
              rule: '!has(self.forProvider.placement) || self.providerConfigRef.kind
                == ''HostGroup'''
          status:
            description: Status is the observed state.
            properties:
              adoptUsed:
                description: AdoptUsed is true once the resource has owned its object
                  while it had the adopt annotation. The annotation then takes nothing
                  more, until it is removed and added again.
                type: boolean
              atProvider:
                description: AtProvider is the machine as it runs, or as it is defined
                  while it is off.
                properties:
                  arch:
                    description: Arch is the guest's architecture.
                    maxLength: 64
                    type: string
                  autostart:
                    description: Autostart is whether libvirt starts the domain when
                      the host boots.
                    type: boolean
                  defaultCPUModel:
                    description: DefaultCPUModel is the cpuModel that the HostGroup
                      had when the machine was created. It holds while the spec has
                      no cpu.mode or cpu.model.
                    maxLength: 64
                    type: string
                  disks:
                    description: Disks are all disks of the machine, also those that
                      the spec does not name.
                    items:
                      description: DiskObservation is a disk as the host reports it.
                      properties:
                        name:
                          description: Name is the disk's name in the spec. A disk
                            that the spec does not name has none.
                          type: string
                        source:
                          description: Source is the path or URL of the disk's content.
                            An empty drive has none.
                          type: string
                        target:
                          description: Target is the disk's device name, such as vda.
                          type: string
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  firmware:
                    description: Firmware is bios or efi.
                    maxLength: 64
                    type: string
                  graphics:
                    description: Graphics is where the display listens.
                    properties:
                      listen:
                        description: Listen is the address on the host.
                        type: string
                      port:
                        description: Port is the TCP port. One that libvirt picks
                          is known only while the domain runs.
                        format: int32
                        type: integer
                      type:
                        description: Type is vnc or spice.
                        type: string
                    required:
                    - type
                    type: object
                  host:
                    description: Host is the provider config of the machine's host.
                      On a HostGroup it is set before anything is made there.
                    maxLength: 253
                    type: string
                  interfaces:
                    description: Interfaces are the network interfaces and their addresses.
                    items:
                      description: InterfaceObservation is what is known of one interface.
                      properties:
                        addresses:
                          description: Addresses are the interface's addresses, the
                            preferred one first. None is loopback or link-local.
                          items:
                            maxLength: 45
                            type: string
                          maxItems: 64
                          type: array
                        mac:
                          description: MAC is the hardware address.
                          maxLength: 32
                          type: string
                        name:
                          description: Name is the interface's name in the spec.
                          maxLength: 63
                          type: string
                        source:
                          description: 'Source says how the first address was learned:
                            Lease, Agent, ARP, Declared or Allocated.'
                          enum:
                          - Lease
                          - Agent
                          - ARP
                          - Declared
                          - Allocated
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  ip:
                    description: IP is the address of the primary interface.
                    type: string
                  machine:
                    description: Machine is QEMU's machine type, with its version.
                    type: string
                  maxMemory:
                    anyOf:
                    - type: integer
                    - type: string
                    description: MaxMemory is how far memory can rise without a restart.
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                  maxVcpus:
                    description: MaxVCPUs is how far vcpus can rise without a restart.
                    format: int32
                    type: integer
                  memory:
                    anyOf:
                    - type: integer
                    - type: string
                    description: Memory is what the guest has now. Without a balloon
                      driver in the guest, that is maxMemory.
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                  move:
                    description: Move is set while the machine moves to another host.
                    properties:
                      from:
                        description: From is the config of the host that the machine
                          leaves.
                        maxLength: 253
                        type: string
                      phase:
                        description: Phase is Preparing, Stopping, Copying, Switching,
                          Cleaning or Returning.
                        maxLength: 32
                        type: string
                      progress:
                        description: Progress is how much has been copied, such as
                          42%.
                        maxLength: 8
                        type: string
                      to:
                        description: To is the config of the host that it goes to.
                        maxLength: 253
                        type: string
                    required:
                    - from
                    - phase
                    - to
                    type: object
                  pendingChanges:
                    description: PendingChanges are the fields in which the machine
                      differs from the spec. Under the Observe policy they are a dry
                      run.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  promisedVolumes:
                    description: PromisedVolumes have room on that host until the
                      machine is defined. They count toward its quota even while the
                      host is down.
                    items:
                      description: PromisedVolume is the room that a HostGroup has
                        set aside for one Volume of a new machine.
                      properties:
                        bytes:
                          description: Bytes is its capacity, or 1 for an image whose
                            size is not known yet.
                          format: int64
                          type: integer
                        name:
                          description: Name is that of the Volume.
                          maxLength: 253
                          type: string
                        pool:
                          description: Pool is the libvirt name of its pool.
                          maxLength: 1024
                          type: string
                      required:
                      - bytes
                      - name
                      - pool
                      type: object
                    maxItems: 1024
                    type: array
                    x-kubernetes-list-type: atomic
                  state:
                    description: State is Running, Stopped, Stopping, Paused or Crashed.
                    type: string
                  uuid:
                    description: UUID is the domain's UUID in libvirt.
                    type: string
                  vcpus:
                    description: VCPUs is the number of virtual CPUs that are plugged
                      in.
                    format: int32
                    type: integer
                  video:
                    description: Video is the model of the first video card, if there
                      is one.
                    type: string
                  virtType:
                    description: VirtType is kvm, or qemu for emulation.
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
        - message: 'arch is immutable: create a new Domain for another architecture'
          rule: '!self.spec.?forProvider.?arch.hasValue() || self.spec.forProvider.arch
            == oldSelf.spec.?forProvider.?arch.orValue(''unset'') || self.spec.forProvider.arch
            == oldSelf.?status.?atProvider.?arch.orValue(oldSelf.spec.?forProvider.?arch.orValue(self.spec.forProvider.arch))'
        - message: 'firmware.type is immutable, because an installed system boots
            with only one: create a new Domain'
          rule: '!self.spec.?forProvider.?firmware.?type.hasValue() || self.spec.forProvider.firmware.type
            == oldSelf.spec.?forProvider.?firmware.?type.orValue(''unset'') || self.spec.forProvider.firmware.type
            == oldSelf.?status.?atProvider.?firmware.orValue(oldSelf.spec.?forProvider.?firmware.?type.orValue(self.spec.forProvider.firmware.type))'
    served: true
    storage: true
    subresources:
      status: {}
