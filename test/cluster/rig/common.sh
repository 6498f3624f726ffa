# shellcheck shell=bash disable=SC2034 # The other scripts use these names.
# The folders, addresses and functions that the rig's scripts share. They set RIG first.
CLUSTER_WORK=$(realpath -m "${CLUSTER_WORK:-${TMPDIR:-/tmp}/otelcol-codex-cluster}")
CLUSTER_CACHE=$(realpath -m "${CLUSTER_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/otelcol-codex-cluster}")
export CLUSTER_WORK CLUSTER_CACHE
export PATH=$CLUSTER_CACHE/tools/bin:$CLUSTER_CACHE/runtime/usr/bin:$CLUSTER_CACHE/runtime/usr/sbin:$PATH:/usr/sbin
CHECKOUT=$(realpath "$RIG/../../..")
STATE=$CLUSTER_WORK/state

export NODE_IP=10.200.0.1
PODS=10.244.0.0/24
SERVICES=10.96.0.0/24
API_SERVICE_IP=10.96.0.1

say() { echo "cluster: $(date +%T) $*" >&2; }

# Repeats a command until it succeeds, for five minutes at most.
await() {
	local end=$((SECONDS + 300))
	until "$@" >/dev/null 2>&1; do
		if ((SECONDS > end)); then
			say "gave up on: $*; see $STATE/log"
			return 1
		fi
		sleep 0.5
	done
}

# refresh TARGET INPUTS COMMAND...
# Makes a file or folder anew, unless the command has made it before from the same inputs.
refresh() {
	local target=$1 inputs=$2
	shift 2
	if [ -e "$target" ] && [ "$(cat "$target.inputs" 2>/dev/null)" = "$inputs" ]; then
		return
	fi
	say "making $target"
	rm -rf "$target" "$target.inputs"
	"$@"
	echo "$inputs" >"$target.inputs"
}
