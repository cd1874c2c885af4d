# What application teams may choose from. Pools, networks and volumes go by their names in libvirt.
apiVersion: apiextensions.crossplane.io/v1beta1
kind: EnvironmentConfig
metadata:
  name: libvirt-catalogue
data:
  namespace: libvirt-machines
  locations:
    default:
      providerConfig: default
      pool: machines
      limits: {cpus: 16, memory: 64Gi, disk: 1Ti}
      networks:
        default: {network: machines}
      images:
        tiny: {pool: machines, volume: tiny}
        debian-12: {pool: machines, volume: debian-12}
