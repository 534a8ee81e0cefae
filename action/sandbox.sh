#!/usr/bin/env bash
# The action's step for `sandbox: true`: provide bubblewrap 0.11 or newer, and let it make user namespaces.
# Whatever is still missing afterwards, seatrial names when it refuses to run.
set -euo pipefail
[ "$(uname)" = Linux ] || exit 0

version=$(bwrap --version 2>/dev/null || true)
if ! printf '0.11\n%s\n' "${version#bubblewrap }" | sort --check=quiet --version-sort; then
  # Ubuntu 24.04 has 0.9. Its runners come with Miniconda, in $CONDA.
  if conda=$(PATH="$PATH:${CONDA:-/usr/share/miniconda}/bin" type -P micromamba conda | sed -n 1p; true) && [ "$conda" ]; then
    prefix=$(mktemp -d "$RUNNER_TEMP/seatrial-bubblewrap-XXXXXX")
    "$conda" create --yes --quiet --prefix "$prefix/env" --override-channels --channel conda-forge 'bubblewrap>=0.11'
    mkdir "$prefix/bin"
    ln -s "$prefix/env/bin/bwrap" "$prefix/bin/bwrap"
    echo "$prefix/bin" >>"$GITHUB_PATH"
  else
    sudo --non-interactive apt-get update -qq
    sudo --non-interactive apt-get install -y -qq bubblewrap
  fi
fi

# A self-hosted runner outlives the job, so its security settings are left to its owner.
setting=kernel.apparmor_restrict_unprivileged_userns
if [ "${RUNNER_ENVIRONMENT:-}" = github-hosted ] && [ "$(sysctl -n "$setting" 2>/dev/null)" = 1 ]; then
  sudo --non-interactive sysctl -w "$setting=0"
fi
