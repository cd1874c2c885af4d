# Runs containerd and a kubelet. It starts in mount and cgroup namespaces of its own, with the node's
# folder and then the kernel settings that a kubelet writes as its arguments.
set -eu
dir=$1
shift

# All kernel settings but the network's belong to the whole machine. They become read-only here, and
# those that a kubelet insists on writing get a plain file in their place.
for settings in /proc/sys/*; do
	[ "$settings" = /proc/sys/net ] || mount --bind --options ro "$settings" "$settings"
done
for setting; do
	mount --bind "$dir/sysctl/$setting" "/proc/sys/$setting"
done

mount --types cgroup2 none /sys/fs/cgroup
# Both programs write under these folders, whatever they are told.
for folder in /var/lib /var/log; do
	mount --types tmpfs tmpfs "$folder"
done

containerd --config "$dir/containerd.toml" &
until [ -S /run/containerd/containerd.sock ]; do
	kill -0 $!
	sleep 0.1
done
exec kubelet --config "$dir/kubelet.yaml" --kubeconfig "$KUBECONFIG" --hostname-override "$NODE_NAME" --node-ip "$NODE_IP"
