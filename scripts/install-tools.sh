#!/usr/bin/env bash
# Installs the programs that the tests drive, where they are missing. With --light, only those of `make test-fast`.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=()
need() { # PACKAGE TEST...
  "${@:2}" >/dev/null 2>&1 || packages+=("$1")
}
need git command -v git
need npm command -v npm
light=false
[[ ${1-} == --light ]] && light=true
if ! $light; then
  need chromium command -v chromium
  need postgresql compgen -G '/usr/lib/postgresql/*/bin/initdb'
  need libvulkan1 compgen -G '/usr/lib/*/libvulkan.so.1'
  need mesa-vulkan-drivers compgen -G '/usr/share/vulkan/icd.d/lvp_icd*.json'
fi

if ((${#packages[@]})); then
  if ! command -v apt-get >/dev/null; then
    echo "The tests need Debian or Ubuntu, to install: ${packages[*]}" >&2
    exit 1
  fi
  as_root=(env DEBIAN_FRONTEND=noninteractive)
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -qq --yes "${packages[@]}"
fi

$light && exit
PATH=$PWD/.tools/conda/bin:$PATH
if ! command -v actionlint >/dev/null || ! command -v act >/dev/null; then
  if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
    echo "Some tests need actionlint and act. Install them, or micromamba to fetch them from conda-forge." >&2
    [[ -z ${REQUIRE_TOOLS-} ]] # Those tests are skipped, unless that is forbidden.
    exit
  fi
  "$conda" create --quiet --yes --prefix "$PWD/.tools/conda" --override-channels --channel conda-forge actionlint act
fi
