# The whole group is one location.
apiVersion: apiextensions.crossplane.io/v1beta1
kind: EnvironmentConfig
metadata:
  name: libvirt-catalogue
data:
  namespace: libvirt-machines
  locations:
    default:
      hostGroup: rack-1
      pool: machines
      networks:
        default: {network: machines}
      images:
        tiny: {pool: machines, volume: tiny}
