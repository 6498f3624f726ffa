#!/bin/bash
# The first process of the cluster's namespaces. It starts Kubernetes, and then runs its arguments.
set -euo pipefail
RIG=$(dirname "$(realpath "$0")")
# shellcheck source=common.sh
. "$RIG/common.sh"
# shellcheck source=isolate.sh
. "$RIG/isolate.sh"
# shellcheck source=configure.sh
. "$RIG/configure.sh"
ETC=$STATE/etc
# A volume serves one claim, and is not used again.
VOLUMES=64
export KUBECONFIG=$ETC/kubeconfig KUBECACHEDIR=$STATE/kubectl

if (($$ != 1)); then
	say "node.sh would change this machine's mounts and network: use $RIG/run"
	exit 2
fi

start() { "$@" >"$STATE/log/$1.log" 2>&1 </dev/null & }

start_api() {
	start etcd --data-dir /run/etcd
	start kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address $NODE_IP --service-cluster-ip-range $SERVICES \
		--tls-cert-file "$ETC/tls.crt" --tls-private-key-file "$ETC/tls.key" --token-auth-file "$ETC/tokens.csv" \
		--authorization-mode RBAC --kubelet-preferred-address-types InternalIP \
		--service-account-issuer https://kubernetes.default.svc \
		--service-account-key-file "$ETC/tls.key" --service-account-signing-key-file "$ETC/tls.key" \
		--feature-gates MutatingAdmissionPolicy=true --runtime-config admissionregistration.k8s.io/v1beta1=true
}

start_containerd() {
	local image
	start containerd --config "$ETC/containerd.toml"
	await ctr version
	for image in "$CLUSTER_WORK"/images/*.tar; do
		ctr --namespace k8s.io images import "$image" >/dev/null
	done
	# Debian has the shell and the commands for which the manifests use BusyBox.
	ctr --namespace k8s.io images tag docker.io/library/debian:local docker.io/library/busybox:1.37 >/dev/null
}

start_node() {
	await kubectl get --raw /readyz
	start kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 --root-ca-file "$ETC/tls.crt" \
		--service-account-private-key-file "$ETC/tls.key" --flex-volume-plugin-dir /var/lib/kubelet/plugins
	start kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0
	start kubelet --kubeconfig "$KUBECONFIG" --config "$ETC/kubelet.yaml" --node-ip $NODE_IP
	start coredns -conf "$ETC/Corefile"
	await kubectl get node node
	start kube-proxy --config "$ETC/kube-proxy.yaml"
}

# Prints volumes of the type `local`, owned by root, because the kubelet applies fsGroup to them as to a cloud's disk.
volumes() {
	local n
	for n in $(seq $VOLUMES); do
		mkdir -p "$STATE/volumes/$n"
		cat <<-END
			---
			apiVersion: v1
			kind: PersistentVolume
			metadata: {name: local-$n}
			spec:
			  storageClassName: local
			  capacity: {storage: 20Gi}
			  accessModes: [ReadWriteOnce]
			  local: {path: $STATE/volumes/$n}
			  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: Exists}]}]}}
		END
	done
}

requests_are_lowered() {
	kubectl run probe --image debian:local --dry-run=server --output yaml | grep 'cpu: 50m'
}

say "starting"
mkdir "$STATE/log" "$ETC"
isolate
(cd "$ETC" && configure)
start_api
start_containerd
start_node
volumes | kubectl create -f "$RIG/objects.yaml" -f - >/dev/null
await kubectl wait --for=condition=Ready node/node --timeout 5s
await requests_are_lowered
say "ready"
"$@"
