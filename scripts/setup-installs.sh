# Sourced by test, after setup.sh: gets what the tests of `init` need to install packages for real.
# That is a way out for a private engine, and a Node and a Python to stand in for the official images.
# Without these, or without --recent-engine for its BuildKit client, the tests show as skipped.

if can_install && [ -n "$conda" ]; then
  has slirp4netns || apt_install slirp4netns
  from_conda node-22 nodejs=22
  from_conda python-3.13 python=3.13 pip
fi
