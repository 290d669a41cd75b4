# Sourced by test and bench, after setup.sh: starts a private Kubernetes cluster until the script ends, and a registry for it.

{ can_install && [ -n "$conda" ]; } || give_up "--kubernetes needs root on Debian or Ubuntu, and micromamba."
from_conda kubernetes kubernetes-server kubernetes-node kubernetes-client etcd
PATH=$PATH:$cache/kubernetes/bin
has containerd || apt_install containerd
{ has docker-registry && has openssl && [ -x /usr/lib/cni/bridge ]; } || apt_install docker-registry openssl containernetworking-plugins

say "Starting a private Kubernetes cluster until this ends"
export BELLJAR_TEST_CLUSTER=$scratch/cluster
mkdir -p "$BELLJAR_TEST_CLUSTER/registry"
need_small_image
quietly docker build --tag belljar-test-pause:1 - <<'END'
FROM belljar-test-busybox:1
ENTRYPOINT ["sh", "-c", "trap exit TERM; sleep 9999999 & wait"]
END
docker save --output "$scratch/pause.tar" belljar-test-pause:1
setsid scripts/cluster "$BELLJAR_TEST_CLUSTER" "$scratch/pause.tar" >"$scratch/cluster.log" 2>&1 </dev/null &
cluster_pid=$!
echo "$cluster_pid" >"$BELLJAR_TEST_CLUSTER/pid"

cluster_is_ready() {
  nsenter --target "$cluster_pid" --net kubectl --kubeconfig "$BELLJAR_TEST_CLUSTER/admin.yml" get nodes 2>/dev/null | grep -q ' Ready'
}
for _ in $(seq 180); do
  cluster_is_ready && break
  kill -0 "$cluster_pid" 2>/dev/null || break
  sleep 1
done
cluster_is_ready || give_up "The cluster did not start: $(tail -n 3 "$scratch/cluster.log" "$BELLJAR_TEST_CLUSTER"/*.log)"

# The engine cannot reach the cluster's registry, so it gets one of its own, at the same address and on the same folder.
cp "$(command -v docker-registry)" "$BELLJAR_TEST_CLUSTER/"
quietly docker run --detach --name "belljar-test-registry-$$" --network host --volume "$BELLJAR_TEST_CLUSTER:$BELLJAR_TEST_CLUSTER" \
  --workdir "$BELLJAR_TEST_CLUSTER" belljar-agent:1 ./docker-registry serve registry.yml
