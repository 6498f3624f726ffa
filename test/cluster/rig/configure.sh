# shellcheck shell=bash
# Writes the keys and configs of the node's programs into the current folder.

configure_access() {
	local token
	openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=cluster -keyout tls.key -out tls.crt \
		-addext "subjectAltName=IP:$NODE_IP,IP:$API_SERVICE_IP,DNS:kubernetes.default.svc" 2>/dev/null
	token=$(openssl rand -hex 16)
	echo "$token,admin,admin,system:masters" >tokens.csv
	cat >kubeconfig <<-END
		apiVersion: v1
		kind: Config
		current-context: test
		clusters: [{name: test, cluster: {server: "https://$NODE_IP:6443", certificate-authority: $PWD/tls.crt}}]
		users: [{name: test, user: {token: "$token"}}]
		contexts: [{name: test, context: {cluster: test, user: test}}]
	END
}

configure_containers() {
	cat >containerd.toml <<-END
		version = 2
		disabled_plugins = ["io.containerd.internal.v1.opt"]
		[plugins."io.containerd.grpc.v1.cri"]
		sandbox_image = "docker.io/library/pause:local"
		# Root may lack CAP_SYS_RESOURCE, so nothing may ask for a lower OOM score.
		restrict_oom_score_adj = true
		disable_apparmor = true
		cni = {bin_dir = "$CLUSTER_CACHE/runtime/usr/lib/cni", conf_dir = "$PWD/cni"}
	END
	mkdir cni
	cat >cni/pods.conflist <<-END
		{"cniVersion": "1.0.0", "name": "pods", "plugins": [
		 {"type": "ptp", "ipam": {"type": "host-local", "subnet": "$PODS", "routes": [{"dst": "0.0.0.0/0"}]}}]}
	END
	cat >kubelet.yaml <<-END
		apiVersion: kubelet.config.k8s.io/v1beta1
		kind: KubeletConfiguration
		address: $NODE_IP
		clusterDNS: [$NODE_IP]
		clusterDomain: cluster.local
		resolvConf: ""
		authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
		authorization: {mode: AlwaysAllow}
		containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
		cgroupDriver: cgroupfs
		protectKernelDefaults: true
		oomScoreAdj: 0
		maxOpenFiles: $(ulimit -Hn)
		volumePluginDir: /var/lib/kubelet/plugins
		evictionHard: {memory.available: 100Mi}
		imageGCHighThresholdPercent: 100
	END
}

configure_network() {
	# Zeros keep kube-proxy from resizing the machine's connection tracking.
	cat >kube-proxy.yaml <<-END
		apiVersion: kubeproxy.config.k8s.io/v1alpha1
		kind: KubeProxyConfiguration
		clientConnection: {kubeconfig: $PWD/kubeconfig}
		clusterCIDR: $PODS
		oomScoreAdj: 0
		conntrack: {maxPerCore: 0, min: 0, tcpEstablishedTimeout: 0s, tcpCloseWaitTimeout: 0s}
	END
	# The times to live are kubeadm's. Nothing is forwarded.
	cat >Corefile <<-END
		.:53 {
		  bind $NODE_IP
		  kubernetes cluster.local in-addr.arpa {
		    kubeconfig $PWD/kubeconfig test
		    ttl 30
		  }
		  cache 30
		}
	END
}

configure() {
	configure_access
	configure_containers
	configure_network
}
