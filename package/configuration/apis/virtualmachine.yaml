# Code generated from package/configuration/source by make generate. DO NOT EDIT.
apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata:
  name: xvirtualmachines.compute.libvirt.crossplane.io
spec:
  group: compute.libvirt.crossplane.io
  scope: LegacyCluster
  names: {kind: XVirtualMachine, plural: xvirtualmachines}
  claimNames: {kind: VirtualMachine, plural: virtualmachines}
  # The claim then stays until its machine is gone.
  defaultCompositeDeletePolicy: Foreground
  defaultCompositionRef: {name: xvirtualmachines.compute.libvirt.crossplane.io}
  versions:
    - name: v1alpha1
      served: true
      referenceable: true
      additionalPrinterColumns:
        - {name: STATE, type: string, jsonPath: .status.state}
        - {name: IP, type: string, jsonPath: .status.ip}
        - {name: IMAGE, type: string, jsonPath: .spec.image}
        - {name: REASON, type: string, jsonPath: ".status.conditions[?(@.type=='MachineReady')].reason"}
        - {name: LOCATION, type: string, jsonPath: .spec.location, priority: 1}
        - {name: MESSAGE, type: string, jsonPath: ".status.conditions[?(@.type=='MachineReady')].message", priority: 1}
      schema:
        openAPIV3Schema:
          type: object
          description: A virtual machine, made from an image in the platform's catalogue.
          required: [spec]
          properties:
            spec:
              type: object
              description: The machine that is wanted.
              required: [image]
              x-kubernetes-validations:
                - rule: "!has(oldSelf.diskSize) || has(self.diskSize)"
                  message: "diskSize cannot be removed once it is set: keep it, or raise it"
              properties:
                image:
                  type: string
                  description: The operating system, by its name in the platform's catalogue. Immutable.
                  minLength: 1
                  maxLength: 63
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: "image is immutable: create a new machine for another image"
                location:
                  type: string
                  description: The host that runs the machine, by its name in the platform's catalogue. Immutable.
                  default: default
                  minLength: 1
                  maxLength: 63
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: "location is immutable: create a new machine at the other location"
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
                    - rule: "!isQuantity(string(self)) || !quantity(string(self)).isLessThan(quantity(string(oldSelf)))"
                      message: "a disk cannot shrink: keep its size, or raise it"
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
                  description: A fixed IP address in that network. Without it, DHCP picks one.
                  maxLength: 45
                  x-kubernetes-validations:
                    - rule: isIP(self) && ip.isCanonical(self) && ip(self).isGlobalUnicast()
                      message: write one unicast address with no prefix length, such as 192.168.150.10 or fd00::10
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
            status:
              type: object
              description: The machine as it is. The condition MachineReady says why it is not Ready.
              properties:
                ip:
                  type: string
                  description: The machine's address, while it has one.
                state:
                  type: string
                  description: Running, Stopping, Stopped, Paused or Crashed.
                restartRequired:
                  type: boolean
                  description: Whether a change waits for a restart. Set a new restartToken to apply it.
---
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: xvirtualmachines.compute.libvirt.crossplane.io
spec:
  compositeTypeRef: {apiVersion: compute.libvirt.crossplane.io/v1alpha1, kind: XVirtualMachine}
  writeConnectionSecretsToNamespace: crossplane-system
  mode: Pipeline
  pipeline:
    - step: place
      functionRef: {name: crossplane-contrib-function-go-templating}
      requirements:
        requiredResources:
          - requirementName: catalogue
            apiVersion: apiextensions.crossplane.io/v1beta1
            kind: EnvironmentConfig
            name: libvirt-catalogue
      input:
        apiVersion: gotemplating.fn.crossplane.io/v1beta1
        kind: GoTemplate
        source: Inline
        inline:
          template: |
            {{- /*
            Decides where a machine lives, and leaves that in the context for compose.gotmpl.

            The catalogue is read once. The answer is kept in an annotation of every composed resource, and from then
            on that is the answer, whatever becomes of the catalogue. Only a change of network looks again, and a
            machine that could not be defined yet takes a new seedPool.

            This is a step of its own because Crossplane shows a claim the conditions of earlier steps, but not the
            error of the step that fails.
            */ -}}
            {{- $xr := .observed.composite.resource -}}
            {{- $spec := $xr.spec -}}
            {{- $placement := dict -}}
            {{- $reason := "" -}}
            {{- $message := "" -}}
            {{- range .observed.resources -}}
              {{- $annotation := dig "metadata" "annotations" "compute.libvirt.crossplane.io/placement" "" .resource -}}
              {{- /* A team can edit its Instance's resourceRefs. Only kinds that it cannot write are believed. */ -}}
              {{- if not (has (printf "%s/%s" (dir .resource.apiVersion) .resource.kind) (list "libvirt.m.crossplane.io/Domain" "libvirt.m.crossplane.io/Volume")) -}}
                {{- $reason = "ForeignResource" -}}
                {{- $message = printf "%s %q is not part of a machine: remove it from resourceRefs" .resource.kind .resource.metadata.name -}}
              {{- else if $annotation -}}
                {{- $kept := mustFromJson $annotation -}}
                {{- if or (not $placement) (eq $kept.networkName $spec.network) -}}
                  {{- $placement = $kept -}}
                {{- end -}}
              {{- end -}}
            {{- end -}}

            {{- $catalogue := dict -}}
            {{- range getExtraResources . "catalogue" -}}
              {{- $catalogue = .resource.data | default dict -}}
            {{- end -}}
            {{- $machine := dig "machine" "resource" dict (.observed.resources | default dict) -}}
            {{- $undefined := and (not (dig "status" "identity" "" $machine)) (has (toString (getResourceCondition "Ready" $machine).Reason) (list "Invalid" "WaitingForDependency")) -}}
            {{- $takesSeedPool := or (not $placement) $undefined -}}

            {{- if and (not $reason) (or (not $placement) (ne $placement.networkName $spec.network)) -}}
              {{- $locations := $catalogue.locations | default dict -}}
              {{- $location := get $locations $spec.location | default dict -}}
              {{- $images := $location.images | default dict -}}
              {{- $image := get $images $spec.image | default dict -}}
              {{- $networks := $location.networks | default dict -}}
              {{- $network := pick (get $networks $spec.network | default dict) "network" "bridge" -}}
              {{- $namespace := $xr.metadata.namespace | default $catalogue.namespace -}}

              {{- if not $locations -}}
                {{- $reason = "NoCatalogue" -}}
                {{- $message = "the EnvironmentConfig libvirt-catalogue is missing or has no locations: ask the platform team to apply it" -}}
              {{- else if not $location -}}
                {{- $reason = "UnknownLocation" -}}
                {{- $message = printf "location %q is not in the catalogue: choose one of %s" $spec.location (keys $locations | sortAlpha) -}}
              {{- else if not (or $placement $image) -}}
                {{- $reason = "UnknownImage" -}}
                {{- $message = printf "image %q is not offered at location %q: choose one of %s" $spec.image $spec.location (keys $images | sortAlpha) -}}
              {{- else if not (hasKey $networks $spec.network) -}}
                {{- $reason = "UnknownNetwork" -}}
                {{- $message = printf "network %q is not offered at location %q: choose one of %s" $spec.network $spec.location (keys $networks | sortAlpha) -}}
              {{- else if ne (len $network) 1 -}}
                {{- $reason = "InvalidCatalogue" -}}
                {{- $message = printf "the catalogue's network %q at location %q needs either network or bridge: ask the platform team to correct it" $spec.network $spec.location -}}
              {{- else if not $placement -}}
                {{- $missing := list -}}
                {{- range $field, $value := dict
                      "namespace" $namespace
                      "the location's providerConfig" $location.providerConfig
                      "the location's pool" $location.pool
                      "the image's pool" $image.pool
                      "the image's volume" $image.volume -}}
                  {{- if not (and $value (kindIs "string" $value)) -}}{{- $missing = append $missing $field -}}{{- end -}}
                {{- end -}}
                {{- if not (has ($image.firmware | default "bios") (list "bios" "efi")) -}}
                  {{- $missing = append $missing "the image's firmware (bios or efi)" -}}
                {{- end -}}
                {{- if $missing -}}
                  {{- $reason = "InvalidCatalogue" -}}
                  {{- $message = printf "for image %q at location %q the catalogue must give %s: ask the platform team to correct it" $spec.image $spec.location (join ", " $missing) -}}
                {{- end -}}

                {{- /* The name is never shortened: nobody can then choose a claim name that leads to another team's disks. */ -}}
                {{- $owner := $spec.claimRef | default $xr.metadata -}}
                {{- $ownerNamespace := $owner.namespace | default "" -}}
                {{- $stem := list $ownerNamespace $owner.name | compact | join "-" -}}
                {{- $hash := list (dir $xr.apiVersion) $ownerNamespace $owner.name | join "/" | sha256sum | trunc 8 -}}
                {{- $placement = dict
                      "version" 1
                      "name" (printf "%s-%s" $stem $hash)
                      "hostname" (printf "%s-%s" ($stem | replace "." "-" | trunc 54) $hash)
                      "namespace" $namespace
                      "providerConfig" $location.providerConfig
                      "pool" $location.pool
                      "base" (dict "pool" $image.pool "name" $image.volume)
                      "clone" (eq (toString $image.clone) "true")
                      "cloneIfNoOverlay" true
                      "firmware" ($image.firmware | default "") -}}
              {{- end -}}
              {{- $_ := set $placement "networkName" $spec.network -}}
              {{- $_ = set $placement "network" $network -}}
            {{- end -}}

            {{- if and (not $reason) $takesSeedPool (kindIs "map" $catalogue.locations) -}}
              {{- $location := get $catalogue.locations $spec.location -}}
              {{- if kindIs "map" $location -}}
                {{- $_ := unset $placement "seedPool" -}}
                {{- with $location.seedPool -}}{{- $_ = set $placement "seedPool" (toString .) -}}{{- end -}}
              {{- end -}}
            {{- end -}}

            {{- $meta := "meta.gotemplating.fn.crossplane.io/v1alpha1" -}}
            {{- if $reason -}}
              {{- $condition := dict "type" "MachineReady" "status" "False" "reason" $reason "message" $message "target" "CompositeAndClaim" -}}
              {{- dict "apiVersion" $meta "kind" "ClaimConditions" "conditions" (list $condition) | mustToJson -}}
              {{- dict "apiVersion" $meta "kind" "Context" "data" (dict "problem" $message) | mustToJson -}}
            {{- else -}}
              {{- dict "apiVersion" $meta "kind" "Context" "data" (dict "placement" $placement) | mustToJson -}}
            {{- end -}}
    - step: compose
      functionRef: {name: crossplane-contrib-function-go-templating}
      input:
        apiVersion: gotemplating.fn.crossplane.io/v1beta1
        kind: GoTemplate
        source: Inline
        inline:
          template: |
            {{- /*
            Composes a machine's Volumes and Domain, and reports on them.

            Objects are built as data and written as a stream of JSON, so nothing in a claim is ever read as YAML
            or as a template.
            */ -}}
            {{- /* Crossplane deletes what a render leaves out, and changes nothing after a render that fails. */ -}}
            {{- $placement := .context.placement -}}
            {{- if not $placement -}}{{- fail .context.problem -}}{{- end -}}
            {{- $xr := .observed.composite.resource -}}
            {{- $spec := $xr.spec -}}
            {{- $observed := .observed.resources | default dict -}}

            {{- /* Each part is a composed resource. Disks come first: the first part that waits is the cause. */ -}}
            {{- $rootName := printf "%s-root" $placement.name -}}
            {{- $root := dict "pool" $placement.pool (ternary "cloneFrom" "backingStore" $placement.clone) (dict "volume" $placement.base) -}}
            {{- /* Only the provider knows the pool's type. A placement without the key keeps its Volume as it is. */ -}}
            {{- if and $placement.cloneIfNoOverlay (not $placement.clone) -}}{{- $_ := set $root "cloneIfNoOverlay" true -}}{{- end -}}
            {{- with $spec.diskSize -}}{{- $_ := set $root "capacity" . -}}{{- end -}}
            {{- $parts := list (dict "key" "root" "title" "root disk" "kind" "Volume" "name" $rootName "spec" (dict "forProvider" $root)) -}}
            {{- $disks := list (dict "name" "root" "volumeRef" (dict "name" $rootName)) -}}

            {{- range $spec.dataDisks -}}
              {{- $key := printf "data-%s" .name -}}
              {{- $name := printf "%s-%s" $placement.name $key -}}
              {{- $volume := dict
                    "managementPolicies" (ternary (list "*") (list "Observe" "Create" "Update") (eq .reclaimPolicy "Delete"))
                    "forProvider" (dict "pool" $placement.pool "capacity" .size) -}}
              {{- $parts = append $parts (dict "key" $key "title" (printf "data disk %s" .name) "kind" "Volume" "name" $name "spec" $volume) -}}
              {{- $disks = append $disks (dict "name" $key "serial" .name "volumeRef" (dict "name" $name)) -}}
            {{- end -}}

            {{- $interface := merge (dict "name" "eth0") $placement.network -}}
            {{- with $spec.address -}}
              {{- $_ := set $interface "addresses" (list .) -}}
              {{- if $interface.network -}}{{- $_ = set $interface "hostname" $placement.hostname -}}{{- end -}}
            {{- end -}}

            {{- /* cloud-init adds the keys in meta-data to those in user-data, so user-data need not be parsed. */ -}}
            {{- $metaData := dict "instance-id" $placement.name "local-hostname" $placement.hostname -}}
            {{- with $spec.sshAuthorizedKeys -}}{{- $_ := set $metaData "public-keys" . -}}{{- end -}}
            {{- $cloudInit := dict "metaData" (dict "value" (mustToJson $metaData)) -}}
            {{- with $placement.seedPool -}}{{- $_ := set $cloudInit "pool" . -}}{{- end -}}
            {{- with $spec.userData -}}{{- $_ := set $cloudInit "userData" (dict "value" .) -}}{{- end -}}

            {{- $machine := dict
                  "vcpus" $spec.cpus
                  "memory" $spec.memory
                  "powerState" $spec.powerState
                  "disks" $disks
                  "interfaces" (list $interface)
                  "cloudInit" $cloudInit -}}
            {{- with $spec.restartToken -}}{{- $_ := set $machine "restartToken" . -}}{{- end -}}
            {{- with $placement.firmware -}}{{- $_ := set $machine "firmware" (dict "type" .) -}}{{- end -}}

            {{- /* An Instance's Domain writes the user's secret itself. A claim's gets there through its composite. */ -}}
            {{- $isInstance := hasKey $xr.metadata "namespace" -}}
            {{- $domain := dict "forProvider" $machine -}}
            {{- with ternary $spec.writeConnectionSecretToRef (dict "name" $placement.name) $isInstance -}}
              {{- $_ := set $domain "writeConnectionSecretToRef" (pick . "name") -}}
            {{- end -}}
            {{- $parts = append $parts (dict "key" "machine" "title" "machine" "kind" "Domain" "name" $placement.name "spec" $domain) -}}

            {{- $waits := list -}}
            {{- range $parts -}}
              {{- $resource := dig .key "resource" dict $observed -}}
              {{- $ready := getResourceCondition "Ready" $resource -}}
              {{- $synced := getResourceCondition "Synced" $resource -}}
              {{- /* The digest tells a resource that is Ready from one that is Ready for an earlier claim. */ -}}
              {{- $digest := mustToJson .spec | sha256sum | trunc 16 -}}
              {{- $wait := dict -}}
              {{- if and (ne $ready.Status "True") $ready.Message -}}
                {{- $wait = dict "reason" $ready.Reason "message" $ready.Message -}}
              {{- else if eq $synced.Status "False" -}}
                {{- $wait = dict "reason" $synced.Reason "message" ($synced.Message | default "not in sync") -}}
              {{- else if ne $ready.Status "True" -}}
                {{- $wait = dict "reason" ($ready.Reason | default "Creating") "message" "not ready yet" -}}
              {{- else if or (ne $digest (get $resource.metadata.annotations "compute.libvirt.crossplane.io/spec-digest"))
                             (ne $ready.ObservedGeneration (int64 $resource.metadata.generation)) -}}
                {{- $wait = dict "reason" "Updating" "message" "a change is being applied" -}}
              {{- end -}}
              {{- if $wait -}}
                {{- $waits = append $waits (dict "status" "False" "reason" $wait.reason "message" (printf "%s: %s" .title $wait.message)) -}}
              {{- end -}}

              {{- $annotations := dict
                    "compute.libvirt.crossplane.io/placement" (mustToJson $placement)
                    "compute.libvirt.crossplane.io/spec-digest" $digest
                    "gotemplating.fn.crossplane.io/composition-resource-name" .key
                    "gotemplating.fn.crossplane.io/ready" (ternary "True" "False" (empty $wait)) -}}
              {{- dict
                    "apiVersion" "libvirt.m.crossplane.io/v1alpha1"
                    "kind" .kind
                    "metadata" (dict "name" .name "namespace" $placement.namespace "annotations" $annotations)
                    "spec" (set .spec "providerConfigRef" (dict "kind" "ClusterProviderConfig" "name" $placement.providerConfig))
                  | mustToJson -}}
            {{- end -}}

            {{- $seen := dig "machine" "resource" "status" "atProvider" dict $observed -}}
            {{- $restart := getResourceCondition "RestartRequired" (dig "machine" "resource" dict $observed) -}}
            {{- $status := merge (dict "restartRequired" (eq $restart.Status "True")) (pick $seen "ip" "state") -}}
            {{- dict "apiVersion" $xr.apiVersion "kind" $xr.kind "status" $status | mustToJson -}}

            {{- $meta := "meta.gotemplating.fn.crossplane.io/v1alpha1" -}}
            {{- $details := dig "machine" "connectionDetails" dict $observed -}}
            {{- if not $isInstance -}}
              {{- dict "apiVersion" $meta "kind" "CompositeConnectionDetails" "data" $details | mustToJson -}}
            {{- end -}}

            {{- /*
            Conditions are written after the composite's secret, and it takes a write to wake the claim. With the
            addresses in the message, every change of them reaches the claim's secret at once.
            */ -}}
            {{- $summary := printf "the machine is %s" (lower $spec.powerState) -}}
            {{- with $details.addresses -}}{{- $summary = printf "%s at %s" $summary (b64dec .) -}}{{- end -}}
            {{- $condition := first $waits | default (dict "status" "True" "reason" "Available" "message" $summary) -}}
            {{- $condition = merge $condition (dict "type" "MachineReady" "target" "CompositeAndClaim") -}}
            {{- dict "apiVersion" $meta "kind" "ClaimConditions" "conditions" (list $condition) | mustToJson -}}
