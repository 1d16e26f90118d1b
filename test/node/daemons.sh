#!/usr/bin/env bash
# Configures and starts the node's daemons. It is the first process of the machine that isolate.sh makes.
set -euo pipefail
# shellcheck source=test/node/common.sh
source "$(dirname "$0")/common.sh"
cd "$FLUXVERIFY_NODE"
unset {http,https}_proxy {HTTP,HTTPS}_PROXY

mkdir -p cni/bin cni/conf git
ln -s /usr/lib/cni/{loopback,ptp,host-local} cni/bin
ln -s "$here/cni-namespace-set.sh" cni/bin/namespace-set
# The subnet is wide enough that no address is used twice, so a fault never reaches a later test's pod.
cat >cni/conf/10-node.conflist <<END
{"cniVersion": "1.0.0", "name": "node", "plugins": [
  {"type": "ptp", "ipam": {"type": "host-local", "subnet": "10.244.0.0/16", "routes": [{"dst": "0.0.0.0/0"}]}},
  {"type": "namespace-set"}]}
END
cat >containerd.toml <<END
version = 2
root = "$PWD/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]
[grpc]
address = "$PWD/containerd.sock"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "node.invalid/sleep:1"
restrict_oom_score_adj = true # lowering the score needs CAP_SYS_RESOURCE, which a sandbox may lack
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "$PWD/cni/bin"
conf_dir = "$PWD/cni/conf"
END
cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://$PWD/containerd.sock
authentication: {x509: {clientCAFile: $PWD/pki/ca.crt}}
clusterDNS: [10.96.0.10]
clusterDomain: cluster.local
resolvConf: ""
failSwapOn: false
oomScoreAdj: 0
imageGCHighThresholdPercent: 100
evictionHard: {nodefs.available: 0%, imagefs.available: 0%}
END
# Everything under /private asks for a password that no test has.
echo "/private:nobody:$(openssl rand -hex 8)" >httpd.conf

start() { "${@:2}" &>"log/$1" & }
start containerd containerd --config containerd.toml
start git busybox httpd -f -p "$NODE_IP:$GIT_PORT" -h git -c "$PWD/httpd.conf"
start etcd etcd --data-dir etcd --unsafe-no-fsync
start apiserver setpriv --regid "$APISERVER_GID" --clear-groups kube-apiserver \
  --etcd-servers http://127.0.0.1:2379 --advertise-address "$NODE_IP" --service-cluster-ip-range 10.96.0.0/16 \
  --tls-cert-file pki/apiserver.crt --tls-private-key-file pki/apiserver.key --client-ca-file pki/ca.crt \
  --kubelet-client-certificate pki/admin.crt --kubelet-client-key pki/admin.key \
  --kubelet-preferred-address-types InternalIP --authorization-mode RBAC \
  --service-account-issuer https://kubernetes.default.svc \
  --service-account-key-file pki/service-accounts.key --service-account-signing-key-file pki/service-accounts.key
eventually 120 kubectl get --raw /readyz
start controller-manager kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 \
  --root-ca-file pki/ca.crt --service-account-private-key-file pki/service-accounts.key \
  --kube-api-qps 100 --kube-api-burst 200
start scheduler kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0
start kubelet kubelet --kubeconfig "$KUBECONFIG" --config kubelet.yaml --node-ip "$NODE_IP"
start proxy kube-proxy --kubeconfig "$KUBECONFIG" --conntrack-max-per-core 0 --oom-score-adj 0

# As the first process, this shell also reaps every orphan.
wait
