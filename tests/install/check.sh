#!/usr/bin/env bash
# Installs a copy of the checkout by each named route, or by all, deletes the copy, and uses what was installed.
# The routes are source, wheel and git for pip, and cmake. That through git leaves CUDA out.
set -euo pipefail

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
python=${THRONG_PYTHON:-python3}
work=$(realpath "$(mktemp -d)")
trap 'rm -rf "$work"' EXIT
cd "$work"

# Every build has the relative paths and the compiler of `./run`, so ccache holds nearly all of it.
export CCACHE_BASEDIR=$work TMPDIR=$work SKBUILD_BUILD_DIR=build CXX=${CXX:-c++}
export CMAKE_BUILD_PARALLEL_LEVEL=${THRONG_JOBS:-$(nproc)} THRONG_CACHE=$work/cache
unset PYTHONPATH THRONG_TASKS

copy_source() {
  mkdir source
  git -C "$root" ls-files -z --cached --others --exclude-standard |
    tar -C "$root" --null --ignore-failed-read -T - -c | tar -C source -x
}

use_command() {
  "$1/bin/throng" run quickstart seeds=1 dialogues=1000 --out run --json | grep '"runs"' >/dev/null
  "$1/bin/throng" eval --task sample --policy run/checkpoints/adaptive/seed-0/best.safetensors >/dev/null
  # This stands for Python, and answers only if the baseline's script is where it was looked for.
  cat >baseline <<'END'
#!/bin/sh
test -f "$1" && echo '{"name": "script found", "seconds": 1}'
END
  chmod +x baseline
  THRONG_PYTHON=$PWD/baseline "$1/bin/throng" bench linear --seconds 0 --shape rows=8,inputs=8,outputs=8 | grep 'script found' >/dev/null
  rm -r run
}

# Installs its arguments into a new environment.
use_pip() {
  "$python" -m venv environment
  environment/bin/pip install --quiet "$@"
  rm -rf source
  use_command environment
  environment/bin/python "$root/examples/python_user.py" | tail -n 1
  environment/bin/python - <<'END'
import sys
from importlib import metadata, resources

import throng

assert throng.shipped_folder().is_relative_to(sys.prefix), throng.shipped_folder()
assert throng.__version__ == metadata.version("throng")
assert all((resources.files("throng") / name).is_file() for name in ("py.typed", "_core.pyi"))
assert throng.VectorEnv("sample", 3).reset()[0].any()
END
  environment/bin/pip uninstall --quiet --yes throng
  [ -z "$(find environment -ipath '*throng*' -type f)" ]
  rm -r environment
}

check_source() { use_pip ./source; }

check_wheel() {
  "$python" -m pip wheel --quiet --no-deps ./source
  rm -r source
  use_pip ./throng-*.whl
}

check_git() {
  git -C source init --quiet
  git -C source add --all
  git -C source -c user.name=check -c user.email=check@example.invalid commit --quiet --message check
  use_pip "git+file://$work/source" --config-settings cmake.define.THRONG_CUDA=OFF
}

check_cmake() {
  cmake -S source -B source/build -G Ninja -DTHRONG_TESTS=OFF >/dev/null
  cmake --build source/build >build.log || { tail -n 40 build.log && exit 1; }
  cmake --install source/build --prefix first-place >/dev/null
  rm -r source
  mv first-place prefix
  use_command prefix
  cmake -S "$root/tests/install" -B consumer -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix" >/dev/null
  cmake --build consumer
  consumer/consumer
}

[ $# -gt 0 ] || set -- source wheel git cmake
for route in "$@"; do
  [[ $route =~ ^(source|wheel|git|cmake)$ ]] || { echo "usage: $0 [source|wheel|git|cmake]..." >&2 && exit 2; }
  echo "== Install route: $route"
  copy_source
  "check_$route"
done
echo "install: $# passed, 0 failed"
