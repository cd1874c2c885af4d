# make demo-fleet applies this folder: three hosts that act as one, and a team's machines on them.
#
# This namespace holds the platform's pools, networks and images, and the machines of all claims.
apiVersion: v1
kind: Namespace
metadata:
  name: libvirt-machines
---
# This one is the team's.
apiVersion: v1
kind: Namespace
metadata:
  name: demo
