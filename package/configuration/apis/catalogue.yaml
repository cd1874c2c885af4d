# Code generated from package/configuration/source by make generate. DO NOT EDIT.
apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata:
  name: catalogues.compute.libvirt.m.crossplane.io
spec:
  group: compute.libvirt.m.crossplane.io
  scope: Namespaced
  names: {kind: Catalogue, plural: catalogues}
  defaultCompositionRef: {name: catalogues.compute.libvirt.m.crossplane.io}
  versions:
    - name: v1alpha1
      served: true
      referenceable: true
      schema:
        openAPIV3Schema:
          type: object
          description: Shows what the VirtualMachines and Instances of its namespace may choose from.
          properties:
            spec:
              type: object
              description: It has no fields.
            status:
              type: object
              description: The part of the platform's catalogue that this namespace may use.
              properties:
                locations:
                  type: array
                  description: The values for a claim's location.
                  maxItems: 256
                  items:
                    type: object
                    properties:
                      name: {type: string, maxLength: 63, description: The location's name.}
                      images:
                        type: array
                        description: The values for image there.
                        maxItems: 256
                        items: {type: string, maxLength: 63}
                      networks:
                        type: array
                        description: The values for network and extraNetworks there.
                        maxItems: 256
                        items:
                          type: object
                          properties:
                            name: {type: string, maxLength: 63, description: The network's name.}
                            antiSpoof: {type: boolean, description: Whether each guest there can use only its own addresses.}
                      limits:
                        type: object
                        description: The most that one machine may have there.
                        properties:
                          cpus: {type: integer, description: The number of virtual CPUs.}
                          memory: {type: string, maxLength: 32, description: The amount of memory.}
                          disk: {type: string, maxLength: 32, description: The size of the root disk and the data disks together.}
                      hostGroup: {type: boolean, description: "Whether the location is a group of hosts, which spreadGroup needs."}
                      backups: {type: boolean, description: Whether the location has a store for backups.}
---
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: catalogues.compute.libvirt.m.crossplane.io
spec:
  compositeTypeRef: {apiVersion: compute.libvirt.m.crossplane.io/v1alpha1, kind: Catalogue}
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
