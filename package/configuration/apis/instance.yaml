# Code generated from package/configuration/source by make generate. DO NOT EDIT.
apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata:
  name: instances.compute.libvirt.m.crossplane.io
spec:
  group: compute.libvirt.m.crossplane.io
  scope: Namespaced
  names: {kind: Instance, plural: instances}
  defaultCompositionRef: {name: instances.compute.libvirt.m.crossplane.io}
  versions:
    - name: v1alpha1
      served: true
      referenceable: true
      additionalPrinterColumns:
        - {name: STATE, type: string, jsonPath: .status.state}
        - {name: IP, type: string, jsonPath: .status.ip}
        - {name: HOST, type: string, jsonPath: .status.host}
        - {name: IMAGE, type: string, jsonPath: .spec.image}
        - {name: REASON, type: string, jsonPath: ".status.conditions[?(@.type=='MachineReady')].reason"}
        - {name: PENDING, type: string, jsonPath: .status.pendingChanges}
        - {name: LOCATION, type: string, jsonPath: .spec.location, priority: 1}
        - {name: MESSAGE, type: string, jsonPath: ".status.conditions[?(@.type=='MachineReady')].message", priority: 1}
      schema:
        openAPIV3Schema:
          type: object
          description: A virtual machine, made from an image in the platform's catalogue.
          required: [spec]
          x-kubernetes-validations:
            # An edit is refused if it would lose data. Status says what the host has: see Status in internal/function/compose.
            - fieldPath: .spec.image
              rule: >-
                self.spec.image == oldSelf.spec.image || (has(oldSelf.status) && has(oldSelf.status.image) && oldSelf.status.image in ['', self.spec.image]) ||
                (has(self.spec.rebuildToken) ? self.spec.rebuildToken : '') != (has(oldSelf.spec.rebuildToken) ? oldSelf.spec.rebuildToken : '')
              message: "image is immutable once a disk is made from it: set a new rebuildToken with it, which replaces the root disk, or create a new machine"
            - fieldPath: .spec.location
              rule: self.spec.location == oldSelf.spec.location || (has(oldSelf.status) && has(oldSelf.status.location) && oldSelf.status.location in ['', self.spec.location])
              message: "location is immutable once a disk is made there: create a new machine at the other location"
            - fieldPath: .spec.diskSize
              rule: >-
                has(self.spec.diskSize) || !has(oldSelf.spec.diskSize) ||
                (has(oldSelf.status) && has(oldSelf.status.diskSize) && quantity(oldSelf.status.diskSize).compareTo(quantity(string(oldSelf.spec.diskSize))) != 0)
              message: "diskSize cannot be removed once the disk has that size: keep it, or raise it"
            - fieldPath: .spec.diskSize
              rule: >-
                !has(self.spec.diskSize) || !has(oldSelf.spec.diskSize) || !isQuantity(string(self.spec.diskSize)) ||
                !quantity(string(self.spec.diskSize)).isLessThan(quantity(string(oldSelf.spec.diskSize))) ||
                (has(oldSelf.status) && has(oldSelf.status.diskSize) && !quantity(string(self.spec.diskSize)).isLessThan(quantity(oldSelf.status.diskSize)))
              message: "a disk cannot shrink: keep its size, or raise it"
            - fieldPath: .spec.dataDisks
              rule: >-
                !has(self.spec.dataDisks) || !has(oldSelf.spec.dataDisks) || self.spec.dataDisks.all(disk, !isQuantity(string(disk.size)) ||
                oldSelf.spec.dataDisks.all(old, old.name != disk.name || !quantity(string(disk.size)).isLessThan(quantity(string(old.size)))) ||
                (has(oldSelf.status) && has(oldSelf.status.dataDisks) && oldSelf.status.dataDisks.exists(actual,
                actual.name == disk.name && has(actual.size) && !quantity(string(disk.size)).isLessThan(quantity(actual.size)))))
              message: "a disk cannot shrink: keep its size, or raise it"
            - fieldPath: .spec.dataDisks
              rule: >-
                !has(oldSelf.spec.dataDisks) || !has(oldSelf.status) || !has(oldSelf.status.dataDisks) || oldSelf.spec.dataDisks.all(old,
                old.reclaimPolicy != 'Retain' || (has(self.spec.dataDisks) && self.spec.dataDisks.exists(disk, disk.name == old.name)) ||
                !oldSelf.status.dataDisks.exists(actual, actual.name == old.name && actual.reclaimPolicy == 'Delete'))
              message: "a disk's reclaimPolicy: Retain is not in effect yet, so removing the disk would destroy it: try again in a moment"
            # The names of a machine's disks derive from restoreFrom, so an earlier value would lead to disks that were replaced.
            - fieldPath: .spec.restoreFrom
              rule: has(self.spec.restoreFrom) || !has(oldSelf.spec.restoreFrom) || !has(oldSelf.status) || !has(oldSelf.status.applied) || !has(oldSelf.status.applied.restoreFrom)
              message: "restoreFrom names the disks that the machine has, and restores nothing again: leave it in the claim"
            - fieldPath: .spec.restoreFrom
              rule: >-
                !has(self.spec.restoreFrom) || (has(oldSelf.spec.restoreFrom) && self.spec.restoreFrom == oldSelf.spec.restoreFrom) ||
                !has(oldSelf.status) || !has(oldSelf.status.restores) || (has(oldSelf.status.applied) && has(oldSelf.status.applied.restoreFrom) &&
                (has(self.spec.restoreFrom.snapshot) ? self.spec.restoreFrom.snapshot : '') == oldSelf.status.applied.restoreFrom.?snapshot.orValue('') &&
                (has(self.spec.restoreFrom.backup) ? self.spec.restoreFrom.backup : '') == oldSelf.status.applied.restoreFrom.?backup.orValue('') &&
                (has(self.spec.restoreFrom.token) ? self.spec.restoreFrom.token : '') == oldSelf.status.applied.restoreFrom.?token.orValue('')) ||
                !oldSelf.status.restores.exists(earlier,
                (has(self.spec.restoreFrom.snapshot) ? self.spec.restoreFrom.snapshot : '') == earlier.?snapshot.orValue('') &&
                (has(self.spec.restoreFrom.backup) ? self.spec.restoreFrom.backup : '') == earlier.?backup.orValue('') &&
                (has(self.spec.restoreFrom.token) ? self.spec.restoreFrom.token : '') == earlier.?token.orValue(''))
              message: "the machine has had the disks of this restore before: to restore it again, give restoreFrom a new token"
            # So it is with rebuildToken, where taking an edit back too late would replace the root disk once more.
            - fieldPath: .spec.rebuildToken
              rule: >-
                (has(self.spec.rebuildToken) && self.spec.rebuildToken != '') || !has(oldSelf.spec.rebuildToken) || oldSelf.spec.rebuildToken == '' ||
                !has(oldSelf.status) || !has(oldSelf.status.applied) || !has(oldSelf.status.applied.rebuildToken)
              message: "rebuildToken names the root disk that the machine has, and rebuilds nothing again: leave it in the claim"
            - fieldPath: .spec.rebuildToken
              rule: >-
                !has(self.spec.rebuildToken) || (has(oldSelf.spec.rebuildToken) && self.spec.rebuildToken == oldSelf.spec.rebuildToken) ||
                !has(oldSelf.status) || !has(oldSelf.status.rebuilds) || !(self.spec.rebuildToken in oldSelf.status.rebuilds) ||
                (has(oldSelf.status.applied) && has(oldSelf.status.applied.rebuildToken) && oldSelf.status.applied.rebuildToken == self.spec.rebuildToken)
              message: "the root disk of this rebuildToken has been replaced, and does not come back: to rebuild again, write a new token"
            # This one is for Crossplane, which would call an edited claim Ready before the function has seen the edit. With that
            # write refused, Ready keeps its earlier observedGeneration, and kubectl wait goes on waiting.
            # Objects of spec and of status have different types, so they are compared with dyn, and in a list, which bounds the estimated cost.
            - fieldPath: .status.conditions
              rule: >-
                !has(self.status) || !has(self.status.applied) || !has(self.status.conditions) || !has(oldSelf.status) || !has(oldSelf.status.conditions) ||
                self.status.conditions.filter(c, c.type == 'Ready') == oldSelf.status.conditions.filter(c, c.type == 'Ready') ||
                !self.status.conditions.exists(c, c.type == 'Ready' && c.status == 'True') ||
                (self.spec.cpus == self.status.applied.cpus &&
                self.spec.memory == self.status.applied.memory &&
                self.spec.powerState == self.status.applied.powerState &&
                self.spec.network == self.status.applied.network &&
                (has(self.spec.address) ? self.spec.address : '') == self.status.applied.?address.orValue('') &&
                (has(self.spec.restartToken) ? self.spec.restartToken : '') == self.status.applied.?restartToken.orValue('') &&
                (has(self.spec.spreadGroup) ? self.spec.spreadGroup : '') == self.status.applied.?spreadGroup.orValue('') &&
                (has(self.spec.onMove) ? self.spec.onMove : '') == self.status.applied.?onMove.orValue('') &&
                (has(self.spec.hostname) ? self.spec.hostname : '') == self.status.applied.?hostname.orValue('') &&
                (has(self.spec.serviceName) ? self.spec.serviceName : '') == self.status.applied.?serviceName.orValue('') &&
                (has(self.spec.consoleLogSecretName) ? self.spec.consoleLogSecretName : '') == self.status.applied.?consoleLogSecretName.orValue('') &&
                (has(self.spec.rebuildToken) ? self.spec.rebuildToken : '') == self.status.applied.?rebuildToken.orValue('') &&
                (has(self.spec.deletionProtection) && self.spec.deletionProtection) == has(self.status.applied.deletionProtection) &&
                has(self.spec.firewall) == has(self.status.applied.firewall) &&
                (!has(self.spec.firewall) || [dyn(self.spec.firewall)] == [dyn(self.status.applied.firewall)]) &&
                has(self.spec.userDataFrom) == has(self.status.applied.userDataFrom) &&
                (!has(self.spec.userDataFrom) || [dyn(self.spec.userDataFrom)] == [dyn(self.status.applied.userDataFrom)]) &&
                (has(self.spec.extraNetworks) && size(self.spec.extraNetworks) > 0) == has(self.status.applied.extraNetworks) &&
                (!has(self.status.applied.extraNetworks) || [dyn(self.spec.extraNetworks)] == [dyn(self.status.applied.extraNetworks)]) &&
                has(self.spec.restoreFrom) == has(self.status.applied.restoreFrom) && (!has(self.spec.restoreFrom) ||
                (has(self.spec.restoreFrom.snapshot) ? self.spec.restoreFrom.snapshot : '') == self.status.applied.restoreFrom.?snapshot.orValue('') &&
                (has(self.spec.restoreFrom.backup) ? self.spec.restoreFrom.backup : '') == self.status.applied.restoreFrom.?backup.orValue('') &&
                (has(self.spec.restoreFrom.token) ? self.spec.restoreFrom.token : '') == self.status.applied.restoreFrom.?token.orValue('')) &&
                has(self.spec.backups) == has(self.status.applied.backups) && (!has(self.spec.backups) || self.spec.backups.keep == self.status.applied.backups.keep &&
                self.spec.backups.schedule == self.status.applied.backups.schedule && self.spec.backups.timeZone == self.status.applied.backups.timeZone) &&
                (has(self.spec.snapshots) ? size(self.spec.snapshots) : 0) == size(self.status.applied.?snapshots.orValue([])) &&
                (!has(self.spec.snapshots) || self.spec.snapshots.all(snapshot, self.status.applied.snapshots.exists(applied, applied.name == snapshot.name))) &&
                has(self.spec.diskSize) == has(self.status.applied.diskSize) &&
                (!has(self.spec.diskSize) || self.spec.diskSize == self.status.applied.diskSize) &&
                (has(self.spec.dataDisks) ? size(self.spec.dataDisks) : 0) == size(self.status.applied.?dataDisks.orValue([])) &&
                (!has(self.spec.dataDisks) || self.spec.dataDisks.all(disk, self.status.applied.dataDisks.exists(applied,
                applied.name == disk.name && applied.size == disk.size && applied.reclaimPolicy == disk.reclaimPolicy))))
              message: Ready waits until the edit is applied
          properties:
            spec:
              type: object
              description: The machine that is wanted.
              required: [image]
              x-kubernetes-validations:
                - fieldPath: .userDataFrom
                  rule: "!has(self.userDataFrom) || !has(self.userData) || self.userData == ''"
                  message: write only one of userData and userDataFrom
                - fieldPath: .extraNetworks
                  rule: "!has(self.extraNetworks) || self.extraNetworks.all(extra, extra.name != self.network)"
                  message: the machine has an interface in its network already, so list only other networks
                - fieldPath: .consoleLogSecretName
                  rule: "!has(self.consoleLogSecretName) || !has(self.writeConnectionSecretToRef) || self.consoleLogSecretName != self.writeConnectionSecretToRef.name"
                  message: that is the name of the connection secret, so choose another
              properties:
                image:
                  type: string
                  description: The operating system, by its name in the platform's catalogue. Once a disk is made from it, it changes only together with rebuildToken.
                  minLength: 1
                  maxLength: 63
                location:
                  type: string
                  description: The host, or the group of hosts, that runs the machine, by its name in the platform's catalogue. Immutable once a disk is made there.
                  default: default
                  minLength: 1
                  maxLength: 63
                cpus:
                  type: integer
                  description: The number of virtual CPUs. A change may need a restart.
                  default: 1
                  minimum: 1
                  maximum: 255
                memory:
                  x-kubernetes-int-or-string: true
                  description: The amount of memory, such as 2Gi. A change may need a restart.
                  default: 1Gi
                  maxLength: 32
                  x-kubernetes-validations:
                    - rule: >-
                        isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('64Mi')) &&
                        !quantity(string(self)).isGreaterThan(quantity('16Ti'))
                      message: "write memory with a unit, from 64Mi to 16Ti, such as 2048Mi or 2Gi: a bare number is bytes"
                diskSize:
                  x-kubernetes-int-or-string: true
                  description: The size of the root disk, such as 20Gi. It can grow and never shrinks. The default is the image's size.
                  maxLength: 32
                  x-kubernetes-validations: &size
                    - rule: >-
                        isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('1Mi')) &&
                        !quantity(string(self)).isGreaterThan(quantity('1Pi'))
                      message: "write the size with a unit, from 1Mi to 1Pi, such as 20Gi: a bare number is bytes"
                dataDisks:
                  type: array
                  description: Blank disks besides the root disk. They can be added, grown and removed while the machine runs.
                  maxItems: 16
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name, size]
                    properties:
                      name:
                        type: string
                        description: Names the disk. The guest finds it at /dev/disk/by-id/virtio-NAME.
                        maxLength: 20
                        x-kubernetes-validations:
                          - rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                            message: write the name in lower-case letters, digits and inner hyphens, such as data
                      size:
                        x-kubernetes-int-or-string: true
                        description: The size of the disk, such as 50Gi. It can grow and never shrinks.
                        maxLength: 32
                        x-kubernetes-validations: *size
                      reclaimPolicy:
                        type: string
                        description: >-
                          What becomes of the disk when it leaves this list or the machine is deleted. Retain keeps it on
                          the host, where a machine and disk of the same names find it again. Delete destroys it.
                        enum: [Retain, Delete]
                        default: Retain
                network:
                  type: string
                  description: The network to join, by its name in the platform's catalogue.
                  default: default
                  minLength: 1
                  maxLength: 63
                address:
                  type: string
                  description: A fixed IP address in that network. Without it, the network picks one.
                  maxLength: 45
                  x-kubernetes-validations: &address
                    - rule: isIP(self) && ip.isCanonical(self) && ip(self).isGlobalUnicast()
                      message: write one unicast address with no prefix length, such as 192.168.150.10 or fd00::10
                extraNetworks:
                  type: array
                  description: Further networks to join, each with an interface of its own. The guest configures them at first boot.
                  maxItems: 7
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    properties:
                      name:
                        type: string
                        description: The network, by its name in the platform's catalogue. It also names the interface in the connection secret.
                        maxLength: 63
                        x-kubernetes-validations:
                          - rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$') && self != 'eth0'
                            message: write the name of a network in lower-case letters, digits and inner hyphens, such as office; eth0 is the first interface
                      address:
                        type: string
                        description: A fixed IP address in that network. Without it, the network picks one.
                        maxLength: 45
                        x-kubernetes-validations: *address
                hostname:
                  type: string
                  description: The guest's host name, and its name in the DNS of each network that has one. The default is NAMESPACE-NAME-HASH.
                  maxLength: 63
                  x-kubernetes-validations:
                    - rule: self.matches('^[a-z]([-a-z0-9]*[a-z0-9])?$')
                      message: write a host name of lower-case letters, digits and inner hyphens that starts with a letter, such as web-1
                    # dnsmasq reads the first two as orders. The others would steer every guest of the network.
                    - rule: "!(self in ['ignore', 'infinite', 'localhost', 'wpad', 'isatap'])"
                      message: ignore, infinite, localhost, wpad and isatap are reserved, so choose another host name
                    - rule: "!self.matches('-[0-9a-f]{8}$')"
                      message: a host name that ends in a hyphen and 8 hexadecimal digits could be another machine's default, so choose another ending
                firewall:
                  type: object
                  description: Limits the traffic of all the machine's interfaces. A direction that is written admits only what it lists, and the replies. It changes at once.
                  x-kubernetes-validations:
                    - rule: has(self.ingress) || has(self.egress)
                      message: "write ingress or egress as a list; ingress: [] admits nothing but replies"
                  properties:
                    ingress:
                      type: array
                      description: What may reach the guest. An empty list admits nothing but replies.
                      maxItems: 32
                      items: &firewallRule
                        type: object
                        x-kubernetes-validations:
                          - rule: has(self.protocol) || has(self.ports) || has(self.cidrs)
                            message: write a protocol, ports or cidrs
                          - rule: "!has(self.ports) || (has(self.protocol) && self.protocol != 'icmp')"
                            message: "ports need protocol: tcp or udp"
                        properties:
                          protocol:
                            type: string
                            description: The protocol; icmp includes ICMPv6. The default is every protocol.
                            enum: [tcp, udp, icmp]
                          ports:
                            type: array
                            description: The ports that are connected to, each in quotes, such as "22" or "8000-8100". The default is every port.
                            minItems: 1
                            maxItems: 16
                            items:
                              type: string
                              maxLength: 11
                              x-kubernetes-validations:
                                - rule: >-
                                    self.matches('^[1-9][0-9]{0,4}(-[1-9][0-9]{0,4})?$') &&
                                    int(self.find('[0-9]+$')) <= 65535 && int(self.find('^[0-9]+')) <= int(self.find('[0-9]+$'))
                                  message: write a port from 1 to 65535, such as "22", or the lowest and highest of several, such as "8000-8100"
                          cidrs:
                            type: array
                            description: The addresses of the other side, such as 10.0.0.0/8. The default is every address, IPv4 and IPv6.
                            minItems: 1
                            maxItems: 16
                            items:
                              type: string
                              maxLength: 49
                              x-kubernetes-validations:
                                - rule: isCIDR(self)
                                  message: write an address and a prefix length, such as 10.0.0.0/8, 10.0.0.50/32 or fd00::/64
                    egress:
                      type: array
                      description: What the guest may reach. An empty list admits nothing but replies. List the name server too.
                      maxItems: 32
                      items: *firewallRule
                sshAuthorizedKeys:
                  type: array
                  description: Public keys that may log in as the image's default user, besides those in userData. Read at first boot.
                  maxItems: 16
                  items:
                    type: string
                    maxLength: 3072
                    x-kubernetes-validations:
                      - rule: self.matches(r'^[^\r\n]*(ssh|ecdsa|sk)-[^ ]+ +AAAA[^\r\n]+\s*$')
                        message: write one public key an item, as in a .pub file, such as "ssh-ed25519 AAAA... name"
                      - &printable
                        # Crossplane copies values with server-side apply, which reads them as YAML and so refuses or alters these.
                        rule: "!self.matches(r'[\\x7f-\\x9f\\x{fffe}\\x{ffff}]')"
                        message: remove the control characters (U+007F to U+009F, U+FFFE, U+FFFF), or encode the text as base64
                userData:
                  type: string
                  description: The cloud-init user-data, passed to the guest as it is. Read at first boot.
                  maxLength: 65536
                  x-kubernetes-validations: [*printable]
                userDataFrom:
                  type: object
                  description: The cloud-init user-data from a Secret, in place of userData. Read at first boot.
                  required: [secretKeyRef]
                  properties:
                    secretKeyRef:
                      type: object
                      description: A key of a Secret in this namespace.
                      required: [name, key]
                      properties:
                        name:
                          type: string
                          description: The name of the Secret.
                          maxLength: 253
                          x-kubernetes-validations: &secretName
                            - rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                              message: write the name of a Secret in this namespace, in lower-case letters, digits, hyphens and dots
                        key:
                          type: string
                          description: The key that holds the user-data.
                          maxLength: 253
                          pattern: '^[-._a-zA-Z0-9]+$'
                serviceName:
                  type: string
                  description: A headless Service that is made in this namespace, and follows the machine's address in its network.
                  maxLength: 63
                  x-kubernetes-validations:
                    - rule: self.matches('^[a-z]([-a-z0-9]*[a-z0-9])?$')
                      message: write a name of lower-case letters, digits and inner hyphens that starts with a letter, such as web
                consoleLogSecretName:
                  type: string
                  description: A Secret that is made in this namespace. Its key log has the last 64 KiB of the guest's serial console, from the guest's next start.
                  maxLength: 253
                  x-kubernetes-validations: *secretName
                deletionProtection:
                  type: boolean
                  description: While it is true, deleting the machine is refused.
                rebuildToken:
                  type: string
                  description: >-
                    Each new value gives the machine a new root disk from image, which may change with it, and restarts it. Its addresses and data disks stay.
                    The token names that disk, so it stays in the claim. The replaced disk is kept until the machine has been Ready; take the change back before that to return to it.
                  maxLength: 63
                  x-kubernetes-validations: [*printable]
                powerState:
                  type: string
                  description: Whether the machine runs. The guest is asked to shut down, and is forced off after two minutes.
                  enum: [Running, Stopped]
                  default: Running
                restartToken:
                  type: string
                  description: Each new value causes one clean stop and start, which applies the changes that wait for a restart.
                  maxLength: 63
                  x-kubernetes-validations: [*printable]
                spreadGroup:
                  type: string
                  description: >-
                    Keeps machines apart: no two machines of this namespace that have the same value share a host.
                    The location must be a group of hosts. Setting it moves no machine.
                  maxLength: 63
                  x-kubernetes-validations: [*printable]
                onMove:
                  type: string
                  description: >-
                    What happens when the machine's host is drained. Live, the default, moves it only if the guest can keep running or is off.
                    LiveOrRestart also shuts it down, moves it and starts it. Never leaves it where it is. Only a machine on a group of hosts moves.
                  enum: [Live, LiveOrRestart, Never]
                snapshots:
                  type: array
                  description: >-
                    Copies of all the machine's disks, kept on its host. Adding an entry takes one, once. Removing the entry, or deleting the machine, deletes it.
                  maxItems: 16
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    properties:
                      name:
                        type: string
                        description: Names the snapshot.
                        maxLength: 30
                        x-kubernetes-validations: &name
                          - rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                            message: write the name in lower-case letters, digits and inner hyphens, such as before-upgrade
                backups:
                  type: object
                  description: Copies of all the machine's disks at set times, kept in the location's store. They stay when the machine is deleted.
                  required: [schedule]
                  properties:
                    schedule:
                      type: string
                      description: "Cron's five fields: minute, hour, day of the month, month and day of the week. It may also be @hourly, @daily, @weekly or @monthly."
                      maxLength: 128
                      x-kubernetes-validations:
                        - rule: self.matches(r'^\s*(@(hourly|daily|weekly|monthly)|[0-9*][!-~]*(\s+[!-~]+){4})\s*$')
                          message: write the schedule as cron's five fields, such as "0 2 * * *" for 02:00 each day, or as @hourly, @daily, @weekly or @monthly
                    timeZone:
                      type: string
                      description: The time zone of the schedule, such as Europe/Berlin.
                      default: UTC
                      minLength: 1
                      maxLength: 64
                      x-kubernetes-validations: [*printable]
                    keep:
                      type: integer
                      description: How many good backups are kept.
                      default: 7
                      minimum: 1
                      maximum: 100
                restoreFrom:
                  type: object
                  description: >-
                    Gives the machine new disks with the content of a snapshot or a backup, and restarts it on them. It names those disks, so it stays in
                    the claim afterwards. The replaced disks are kept until the machine has been Ready; take the change back before that to return to them.
                  x-kubernetes-validations:
                    - rule: has(self.snapshot) != has(self.backup)
                      message: write exactly one of snapshot and backup
                  properties:
                    snapshot:
                      type: string
                      description: One of this machine's snapshots.
                      maxLength: 30
                      x-kubernetes-validations: *name
                    backup:
                      type: string
                      description: A backup of any machine of this namespace, by its name in status.backups or in the store.
                      maxLength: 100
                      x-kubernetes-validations: *name
                    token:
                      type: string
                      description: Each new value restores the same snapshot or backup once more.
                      maxLength: 63
                      x-kubernetes-validations: [*printable]
                writeConnectionSecretToRef:
                  type: object
                  description: The Secret, in this namespace, that receives the machine's addresses.
                  required: [name]
                  properties:
                    name:
                      type: string
                      description: The name of the Secret.
                      maxLength: 253
                      pattern: '^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'
            status:
              type: object
              description: The machine as it is. The condition MachineReady says why it is not Ready.
              properties:
                ip:
                  type: string
                  description: The machine's address, while it has one.
                host:
                  type: string
                  description: The host that the machine is on, once it has one.
                state:
                  type: string
                  description: Running, Stopping, Stopped, Paused or Crashed.
                restartRequired:
                  type: boolean
                  description: Whether a change waits for a restart. Set a new restartToken to apply it.
                pendingChanges:
                  type: array
                  description: The fields whose change waits for a restart. A change that the claim did not ask for is listed as platform.
                  items: {type: string}
                image:
                  type: string
                  description: The image that the root disk was made from. While it is empty, spec.image can be corrected.
                  maxLength: 63
                location:
                  type: string
                  description: Where the disks were made. While it is empty, spec.location can be corrected.
                  maxLength: 63
                diskSize:
                  type: string
                  description: The size that the root disk has, or 0 until it is made.
                  maxLength: 32
                dataDisks:
                  type: array
                  description: The data disks, with those that have left spec.dataDisks but not yet the machine.
                  maxItems: 128
                  items:
                    type: object
                    required: [name, reclaimPolicy]
                    properties:
                      name: {type: string, maxLength: 20, description: The disk's name.}
                      size: {type: string, maxLength: 32, description: "The size that the disk has, or 0 until it is made."}
                      reclaimPolicy: {type: string, maxLength: 6, description: "Retain once that is in effect, and else Delete."}
                snapshots:
                  type: array
                  description: The snapshots that have been taken.
                  maxItems: 16
                  items:
                    type: object
                    properties:
                      name: {type: string, maxLength: 30, description: The snapshot's name.}
                      takenAt: {type: string, maxLength: 32, description: The instant that it shows.}
                      consistency: {type: string, maxLength: 32, description: "FileSystem if the guest's file systems were frozen, Stopped if the machine was off, and else Crash."}
                backups:
                  type: array
                  description: The good backups, newest first.
                  maxItems: 1000
                  items:
                    type: object
                    properties:
                      name: {type: string, maxLength: 253, description: "The backup's name, for restoreFrom."}
                      takenAt: {type: string, maxLength: 32, description: The instant that it shows.}
                restores:
                  type: array
                  description: The last values of restoreFrom whose disks the machine has had.
                  maxItems: 32
                  items:
                    type: object
                    properties: &restore
                      snapshot: {type: string, maxLength: 30, description: As in spec.}
                      backup: {type: string, maxLength: 100, description: As in spec.}
                      token: {type: string, maxLength: 63, description: As in spec.}
                rebuilds:
                  type: array
                  description: The last values of rebuildToken whose root disk the machine has had.
                  maxItems: 32
                  items: {type: string, maxLength: 63}
                applied:
                  type: object
                  description: The settings with which the machine was last Ready.
                  properties:
                    cpus: {type: integer, description: &asSpec As in spec.}
                    memory: {x-kubernetes-int-or-string: true, maxLength: 32, description: *asSpec}
                    diskSize: {x-kubernetes-int-or-string: true, maxLength: 32, description: *asSpec}
                    dataDisks:
                      type: array
                      description: *asSpec
                      maxItems: 16
                      items:
                        type: object
                        properties:
                          name: {type: string, maxLength: 20, description: *asSpec}
                          size: {x-kubernetes-int-or-string: true, maxLength: 32, description: *asSpec}
                          reclaimPolicy: {type: string, maxLength: 6, description: *asSpec}
                    network: {type: string, maxLength: 63, description: *asSpec}
                    address: {type: string, maxLength: 45, description: *asSpec}
                    extraNetworks:
                      type: array
                      description: *asSpec
                      maxItems: 7
                      items:
                        type: object
                        properties:
                          name: {type: string, maxLength: 63, description: *asSpec}
                          address: {type: string, maxLength: 45, description: *asSpec}
                    hostname: {type: string, maxLength: 63, description: *asSpec}
                    firewall:
                      type: object
                      description: *asSpec
                      properties:
                        ingress: &appliedRules
                          type: array
                          description: *asSpec
                          maxItems: 32
                          items:
                            type: object
                            properties:
                              protocol: {type: string, maxLength: 4, description: *asSpec}
                              ports: {type: array, maxItems: 16, items: {type: string, maxLength: 11}, description: *asSpec}
                              cidrs: {type: array, maxItems: 16, items: {type: string, maxLength: 49}, description: *asSpec}
                        egress: *appliedRules
                    userDataFrom:
                      type: object
                      description: *asSpec
                      properties:
                        secretKeyRef:
                          type: object
                          description: *asSpec
                          properties:
                            name: {type: string, maxLength: 253, description: *asSpec}
                            key: {type: string, maxLength: 253, description: *asSpec}
                    serviceName: {type: string, maxLength: 63, description: *asSpec}
                    consoleLogSecretName: {type: string, maxLength: 253, description: *asSpec}
                    deletionProtection: {type: boolean, description: *asSpec}
                    rebuildToken: {type: string, maxLength: 63, description: *asSpec}
                    powerState: {type: string, maxLength: 7, description: *asSpec}
                    spreadGroup: {type: string, maxLength: 63, description: *asSpec}
                    onMove: {type: string, maxLength: 13, description: *asSpec}
                    snapshots:
                      type: array
                      description: *asSpec
                      maxItems: 16
                      items:
                        type: object
                        properties:
                          name: {type: string, maxLength: 30, description: *asSpec}
                    backups:
                      type: object
                      description: *asSpec
                      properties:
                        schedule: {type: string, maxLength: 128, description: *asSpec}
                        timeZone: {type: string, maxLength: 64, description: *asSpec}
                        keep: {type: integer, description: *asSpec}
                    restoreFrom: {type: object, description: *asSpec, properties: *restore}
                    restartToken: {type: string, maxLength: 63, description: The token of the last restart that is complete.}
---
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: instances.compute.libvirt.m.crossplane.io
spec:
  compositeTypeRef: {apiVersion: compute.libvirt.m.crossplane.io/v1alpha1, kind: Instance}
  mode: Pipeline
  pipeline:
    - step: compose
      # cluster/xpkg puts the name here that Crossplane gives the function's package.
      functionRef: {name: function-libvirt}
      requirements:
        requiredResources:
          - requirementName: catalogue
            apiVersion: apiextensions.crossplane.io/v1beta1
            kind: EnvironmentConfig
            name: libvirt-catalogue
