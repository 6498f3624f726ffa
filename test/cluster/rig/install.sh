#!/bin/bash
# Installs the cluster's programs and the files of its base images. It skips what is there.
# A few Debian packages go on the machine, and the rest into the cache.
set -euo pipefail
RIG=$(dirname "$(realpath "$0")")
# shellcheck source=common.sh
. "$RIG/common.sh"

install_system_packages() {
	local package missing=()
	for package in buildah conntrack debootstrap gcc iproute2 iptables libc6-dev libseccomp2 openssl procps; do
		dpkg-query --showformat '${db:Status-Status}' --show $package 2>/dev/null | grep -qx installed || missing+=("$package")
	done
	if ((${#missing[@]})); then
		apt-get update -qq
		DEBIAN_FRONTEND=noninteractive apt-get install -o DPkg::Lock::Timeout=300 -qqy --no-install-recommends "${missing[@]}"
	fi
}

# Prints the address from which this machine takes Debian's packages.
debian_mirror() {
	apt-get update -qq >&2
	# shellcheck disable=SC2016 # apt expands it.
	apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' 'Origin: Debian' | sort -u | tail -1
}

# Each of the next four takes a folder and the packages to put in it.

from_conda_forge() {
	micromamba create -qy -c conda-forge -p "$@"
}

# Installing these would start containerd as a service of the machine.
unpack_packages() (
	mkdir "$1"
	cd "$1"
	apt-get update -qq
	apt-get download -qq -o APT::Sandbox::User=root "${@:2}"
	for package in *.deb; do
		dpkg-deb --extract "$package" .
		rm "$package"
	done
)

bootstrap_bookworm() {
	debootstrap --variant=minbase --include="$2" bookworm "$1" "$(debian_mirror)" >/dev/null
}

# Forky has HAProxy 3.2, whose files only have to be unpacked.
unpack_forky() {
	debootstrap --foreign --variant=minbase --include="$2" forky "$1" "$(debian_mirror)" sid >/dev/null
}

# provide FOLDER FUNCTION PACKAGE...
provide() {
	local folder=$CLUSTER_CACHE/$1 method=$2
	shift 2
	refresh "$folder" "$*" "$method" "$folder" "$@"
}

install_system_packages
provide tools from_conda_forge kubernetes-{server,node,client}=1.34 etcd coredns kubernetes-helm
provide runtime unpack_packages containerd runc containernetworking-plugins
provide node22 from_conda_forge nodejs=22
provide bookworm bootstrap_bookworm python3,ca-certificates,git,curl,procps,make,libstdc++6
provide forky unpack_forky haproxy
