# shellcheck shell=bash
# Gives the new namespaces files and a network of their own, so that the node changes nothing on the machine.

# A /sys that shows this network, and cgroups whose root is the cluster's own.
isolate_sys() {
	local controllers
	umount --recursive /sys
	mount -t sysfs sysfs /sys
	mount -t tmpfs tmpfs /sys/fs/cgroup
	for controllers in $(cut -d: -f2 /proc/self/cgroup); do
		mkdir "/sys/fs/cgroup/${controllers#name=}"
		mount -t cgroup -o "$controllers" cgroup "/sys/fs/cgroup/${controllers#name=}"
	done
	mkdir /sys/fs/cgroup/unified
	mount -t cgroup2 cgroup2 /sys/fs/cgroup/unified
}

isolate_files() {
	mkdir "$STATE"/{lib,pod-logs}
	printf 'search cluster.local\nnameserver %s\n' "$NODE_IP" >"$STATE/resolv.conf"
	mount --bind "$STATE/resolv.conf" /etc/resolv.conf
	mount -t tmpfs tmpfs /run
	mount --bind "$STATE/lib" /var/lib
	mount --bind "$STATE/pod-logs" /var/log
}

# The kubelet insists on these global settings. It gets private files that already have its values.
isolate_kernel_settings() {
	local setting name
	mkdir "$STATE/sysctl"
	for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
		kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
		name=${setting%=*}
		echo "${setting#*=}" >"$STATE/sysctl/${name##*/}"
		mount --bind "$STATE/sysctl/${name##*/}" "/proc/sys/$name"
	done
}

# The node's only interface leads nowhere, and there is no default route.
isolate_network() {
	hostname node
	ip link set lo up
	ip link add node type bridge
	ip address add "$NODE_IP/24" dev node
	ip link set node up
	ip route add "$SERVICES" dev node
	sysctl -qw net.ipv4.ip_forward=1 # Of this network namespace only.
}

isolate() {
	isolate_sys
	isolate_files
	isolate_kernel_settings
	isolate_network
	# Shared among the cluster's mounts only: unshare has already cut them off from the machine's.
	mount --make-rshared /
}
