#!/usr/bin/env bash
# Runs the demo and the tests on the lowest version of everything that pyproject.toml names.
set -euo pipefail

usage() {
    cat <<END
Usage: tools/test_lowest.sh [--install-only] DIR [PYTEST ARGUMENT...]

Makes an environment in DIR with the lowest allowed version of each build requirement, dependency
and extra, and stops unless each is exactly its bound. Then runs the demo and the tests there.
Given the same DIR again, it installs and compiles only what has changed.

  --install-only   Stop before the demo.
  PYTHON           This variable names Python 3.11, if the command python3.11 does not.

Arguments after DIR go to pytest, which runs in the checkout. By default they are: ${tests[*]}
END
}

mistake() {
    printf 'error: %s\nRun tools/test_lowest.sh --help for the usage.\n' "$1" >&2
    exit 2
}

# Prints what pyproject.toml requires, one a line, without the extras that name other extras.
requirements() {
    "$bin/python" - <<'END'
import tomllib

with open("pyproject.toml", "rb") as file:
    settings = tomllib.load(file)
project = settings["project"]
groups = [settings["build-system"]["requires"], project["dependencies"]]
for group in groups + list(project["optional-dependencies"].values()):
    print(*(text for text in group if not text.startswith("nmtsmt[")), sep="\n")
END
}

# uv passes over a bound that does not exist, or that another package rules out, without a word.
verify() {
    "$bin/python" - "$1" <<'END'
import sys
from importlib.metadata import version
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

requirements = [Requirement(line) for line in Path(sys.argv[1]).read_text().splitlines() if line]
wrong = []
for requirement in requirements:
    installed = version(requirement.name)
    bounds = [Version(part.version) for part in requirement.specifier if part.operator == ">="]
    if bounds != [Version(Version(installed).public)]:
        wrong.append(f"  {requirement}: {installed}")
if wrong:
    sys.exit("\n".join(["error: the lowest version that installs is not the stated bound:", *wrong]))
print(f"All {len(requirements)} requirements are installed at their bounds.")
END
}

tests=(--numprocesses auto --maxprocesses 4 --dist loadgroup)
install_only=''
case ${1-} in
-h | --help) usage && exit ;;
--install-only) install_only=yes && shift ;;
esac
[[ -n ${1-} ]] || mistake "name a folder for the environment."
[[ $1 != -* ]] || mistake "there is no option $1."
environment=$1
shift
[[ $environment == /* ]] || environment=$PWD/$environment
[[ -z $install_only || $# == 0 ]] || mistake "--install-only runs no tests, so $1 has no effect."
(($# == 0)) || tests=("$@")
bin=$environment/bin

if [[ ! -e $environment/.lowest-versions && -e $environment ]]; then
    [[ -d $environment && -z $(ls -A "$environment") ]] ||
        mistake "$environment is not an environment that this script made. Name a new folder."
fi
if [[ ! -x $bin/pip ]]; then
    python=${PYTHON:-python3.11}
    # The oldest versions have no wheels for later Pythons.
    "$python" -c 'import sys; sys.exit(sys.version_info[:2] != (3, 11))' ||
        mistake "$python is not Python 3.11. Name one in the variable PYTHON."
    mkdir -p "$environment"
    touch "$environment/.lowest-versions"
    "$python" -m venv "$environment"
fi
[[ -x $bin/uv ]] || "$bin/python" -m pip install --quiet uv

cd "$(dirname "$0")/.."
requirements >"$environment/requirements.txt"
# Without --upgrade, uv keeps an installed version that is allowed though not the lowest.
"$bin/uv" pip install --python "$bin/python" --upgrade --resolution lowest-direct \
    --requirements "$environment/requirements.txt"
verify "$environment/requirements.txt"
# Not isolated, so that the lowest build requirements are the ones that build.
"$bin/uv" pip install --python "$bin/python" --no-deps --no-build-isolation \
    --reinstall-package nmtsmt --config-setting "build-dir=$environment/build" --editable .
[[ -z $install_only ]] || exit 0

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$bin/nmtsmt" run demo --work "$scratch/demo"
"$bin/pytest" -p no:cacheprovider "${tests[@]}"
echo "The demo and the tests pass on the lowest versions."
