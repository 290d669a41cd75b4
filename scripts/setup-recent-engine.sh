# Sourced by test, after setup.sh: installs a recent Docker, Podman and gVisor into .cache/, for tests to start.
# Delete .cache/recent-engine to get later versions.

has_mirror || give_up "--recent-engine needs root on Debian or Ubuntu."
has docker-registry || apt_install docker-registry
{ has ip && has iptables; } || apt_install iproute2 iptables
export BELLJAR_TEST_RECENT_ENGINE=$cache/recent-engine

# debian_system RELEASE FOLDER PACKAGES [FLAG...]
debian_system() {
  local mirror
  # On Debian, the machine's own mirror. Elsewhere, mmdebstrap picks one.
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  say "Installing from Debian $1, into .cache/: $3"
  quietly mmdebstrap --include="$3" --aptopt="$(apt-config dump Acquire)" --dpkgopt=force-unsafe-io "${@:4}" "$1" "$2" ${mirror:+"$mirror"}
}

install_recent_engine() {
  local partial=$BELLJAR_TEST_RECENT_ENGINE.partial
  [ -f /usr/share/keyrings/debian-archive-keyring.gpg ] || apt_install debian-archive-keyring
  [ -n "${apt_updated-}" ] || quietly apt-get update
  rm -rf --one-file-system "$partial"
  mkdir -p "$cache"
  debian_system testing "$partial" docker.io,docker-cli,docker-buildx,iptables,podman --variant=essential
  # Testing's runsc is built with a Go that it does not support, and panics.
  debian_system trixie "$scratch/gvisor" runsc --variant=extract
  cp "$scratch/gvisor/usr/bin/runsc" "$partial/usr/bin/"
  mv "$partial" "$BELLJAR_TEST_RECENT_ENGINE"
}

[ -d "$BELLJAR_TEST_RECENT_ENGINE" ] || install_recent_engine
