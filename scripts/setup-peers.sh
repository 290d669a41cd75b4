# Sourced by bench, after setup.sh: gets Inspect AI and Harbor from PyPI, with all that they depend on (750 MB).

if [ ! -x "$cache/peers/bin/harbor" ]; then
  [ -n "$conda" ] || give_up "The part \"peers\" needs micromamba. Install it, or name other parts."
  from_conda python-3.13 python=3.13 pip
  say "Installing from PyPI, into .cache/: inspect-ai harbor"
  quietly "$cache/python-3.13/bin/python" -m venv "$cache/peers"
  quietly "$cache/peers/bin/pip" install inspect-ai==0.3.299 harbor==0.26.0
fi

# Inspect AI refuses a Docker before 24, and a Compose that reports no version. All three then work on Debian testing's.
if [ "$(docker version --format '{{.Server.Version}}' | cut -d . -f 1)" -lt 24 ] || [ "$(docker compose version --short)" = dev ]; then
  . scripts/setup-recent-engine.sh
  if [ ! -d "$cache/peers/docker/cli-plugins" ]; then
    debian_system testing "$scratch/compose" docker-compose --variant=extract
    mkdir -p "$cache/peers/docker/cli-plugins"
    cp "$scratch/compose/usr/libexec/docker/cli-plugins/docker-compose" "$cache/peers/docker/cli-plugins/"
  fi
  export PEERS_DOCKER_HOST=unix://$scratch/peers.sock PEERS_DOCKER_CONFIG=$cache/peers/docker
  say "Starting a recent Docker engine for the peers, until this ends"
  ENGINE_SYSTEM=$BELLJAR_TEST_RECENT_ENGINE setsid scripts/engine "$scratch/peers.sock" "$scratch/peers-engine" >"$scratch/peers.log" 2>&1 </dev/null &
  engine_pid="$engine_pid $!"
  for _ in $(seq 300); do docker --host "$PEERS_DOCKER_HOST" info >/dev/null 2>&1 && break || sleep 0.2; done
  docker save belljar-agent:1 | quietly docker --host "$PEERS_DOCKER_HOST" load
fi
