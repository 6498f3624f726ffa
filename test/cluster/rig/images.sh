#!/bin/bash
# Builds the images that the node loads, where their inputs have changed.
#
# The project's two Dockerfiles run unchanged. Nothing is pulled from a registry, so the images that they and
# the manifests name are stand-ins, made of Debian's and conda-forge's packages and this machine's Go.
set -euo pipefail
RIG=$(dirname "$(realpath "$0")")
# shellcheck source=common.sh
. "$RIG/common.sh"
BASE_IMAGES=$CLUSTER_CACHE/images
NODE_IMAGES=$CLUSTER_WORK/images

builder() { buildah --root "$CLUSTER_CACHE/buildah" --runroot "$CLUSTER_CACHE/buildah-run" --storage-driver overlay "$@"; }

# Starts an image. Sets $container, and $root to the folder of its files.
from() {
	container=$(builder from --pull-never "$1")
	root=$(builder mount "$container")
}

commit() { builder commit --quiet --rm --format docker "$container" "docker.io/library/$1" >/dev/null; }

# save IMAGE FOLDER
save() { builder push --quiet "docker.io/library/$1" "docker-archive:$2/${1%:*}.tar:docker.io/library/$1"; }

# build IMAGE ARGUMENT...
build() {
	builder build --quiet --isolation chroot --pull-never --format docker --tag "docker.io/library/$1" "${@:2}" >/dev/null
	save "$1" "$NODE_IMAGES"
	builder rmi "docker.io/library/$1" >/dev/null
}

# Prints one hash of the names and contents of some files and folders.
fingerprint() { find "$@" -type f -print0 | sort -z | xargs -0 sha256sum | sha256sum; }

pause_image() {
	from scratch
	cc -static -o "$root/pause" "$RIG/pause.c"
	builder config --entrypoint '["/pause"]' --user 65535:65535 "$container"
	commit pause:local
}

debian_image() {
	from scratch
	tar -C "$CLUSTER_CACHE/bookworm" --exclude='*.deb' -c . | tar -C "$root" -x
	builder config --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$container"
	commit debian:local
}

# HAProxy runs as in its official image: in master-worker mode, and stopped softly.
haproxy_image() {
	local package
	from scratch
	tar -C "$CLUSTER_CACHE/forky" --exclude='*.deb' --exclude=./proc -c . | tar -C "$root" -x
	for package in "$CLUSTER_CACHE"/forky/var/cache/apt/archives/{haproxy,lib}*.deb; do
		dpkg-deb --fsys-tarfile "$package" | tar -C "$root" -x --keep-directory-symlink
	done
	builder config --entrypoint '["/usr/sbin/haproxy","-W","-db"]' --stop-signal SIGUSR1 --user 99 "$container"
	commit haproxy:3.2
}

node_image() {
	from debian:local
	cp -a "$CLUSTER_CACHE"/node22/{bin,lib} "$root/usr/local/"
	echo 'node:x:1000:1000::/home/node:/bin/bash' >>"$root/etc/passwd"
	# Conda-forge's Node looks for this file where it was installed, which only root may read.
	builder config --env OPENSSL_CONF=/dev/null "$container"
	commit node:22
}

# collector_image mounts Go and its caches where these variables point.
golang_image() {
	from debian:local
	builder config --env PATH=/usr/local/go/bin:/usr/bin:/bin --env GOMODCACHE=/go/mod --env GOCACHE=/go/cache \
		--env GOPROXY=off --env GOTOOLCHAIN=local "$container"
	commit golang:1.26
}

base_images() {
	local image
	builder rm --all >/dev/null
	builder rmi --all --force >/dev/null
	pause_image
	debian_image
	haproxy_image
	node_image
	golang_image
	mkdir "$BASE_IMAGES"
	for image in pause:local debian:local haproxy:3.2; do
		save $image "$BASE_IMAGES"
	done
}

collector_image() {
	go mod download
	build otelcol-codex:local --build-arg VERSION=local --build-arg BUILDPLATFORM=linux/amd64 --build-arg TARGETOS=linux \
		--volume "$(go env GOROOT):/usr/local/go:ro" --volume "$(go env GOMODCACHE):/go/mod" --volume "$(go env GOCACHE):/go/cache" .
}

# The build trusts the certificates that this machine trusts.
codex_image() {
	local version certificates=/etc/ssl/certs/ca-certificates.crt
	version=$(grep -oP '@openai/codex@\K[0-9.]+' codex.Dockerfile)
	printf 'cafile=%s\nupdate-notifier=false\naudit=false\n' $certificates >"$CLUSTER_WORK/npmrc"
	build "codex:$version" --volume "$CLUSTER_WORK/npmrc:/root/.npmrc:ro" --volume $certificates:$certificates:ro -f codex.Dockerfile .
}

base_inputs=$(cat "$RIG"/{images.sh,pause.c} "$CLUSTER_CACHE"/{bookworm,forky,node22}.inputs | sha256sum)
refresh "$BASE_IMAGES" "$base_inputs" base_images
# The node loads copies, because another cluster may rebuild the cache meanwhile.
mkdir -p "$NODE_IMAGES"
cp --update "$BASE_IMAGES"/*.tar "$NODE_IMAGES"

cd "$CHECKOUT"
mapfile -t context < <(sed -n 's/^!//p' .dockerignore)
inputs="$base_inputs $(go version) $(fingerprint Dockerfile .dockerignore "${context[@]}")"
refresh "$NODE_IMAGES/otelcol-codex.tar" "$inputs" collector_image

# Of this folder, the build reads only the files that the Dockerfile names.
cd "$CHECKOUT/deploy/sidecar"
context=(codex.Dockerfile)
for file in *; do
	if grep -qwF -e "$file" codex.Dockerfile; then
		context+=("$file")
	fi
done
refresh "$NODE_IMAGES/codex.tar" "$base_inputs $(fingerprint "${context[@]}")" codex_image
