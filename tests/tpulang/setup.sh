#!/bin/sh
# Installs tpu-mlir in the folder given, unless this very script already did.
set -eu
venv=$1

fail() {
    echo "The TpuLang tests need $1" >&2
    exit 1
}

cmp -s "$0" "$venv/installed-by" && exit 0

[ "$(uname -sm)" = "Linux x86_64" ] ||
    fail "Linux on x86-64, the only platform of tpu-mlir's wheel. This is $(uname -sm)."

is_python() {
    "$1" -c 'import sys; sys.exit(sys.version_info[:2] != (3, 10))' 2>/dev/null
}

if [ -z "${TPU_PYTHON:-}" ]; then
    for TPU_PYTHON in python3.10 "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.10*/bin/python; do
        is_python "$TPU_PYTHON" && break
    done
    is_python "$TPU_PYTHON" ||
        fail "Python 3.10, the only version that tpu-mlir runs on. There is none on PATH or in pyenv; install it, or name it in TPU_PYTHON."
fi
is_python "$TPU_PYTHON" || fail "Python 3.10, and TPU_PYTHON ($TPU_PYTHON) is not that."

echo "Installing tpu-mlir in $venv (1.4 GB)" >&2
"$TPU_PYTHON" -m venv --clear "$venv"
pip="$venv/bin/python -m pip install --quiet --disable-pip-version-check"
# The wheel asks for torch and much else that TpuLang never imports, and omits the last four.
$pip numpy==1.24.3 pandas==2.0.3 plotly==5.15.0 Pillow==10.0.0 tqdm==4.65.0 \
    opencv-python-headless==4.8.0.76 'pytest>=8' 'setuptools<81' \
    psutil filelock flatbuffers rich
$pip --no-deps tpu-mlir==1.30.2
# With the wheel's own C library in place, the compiler crashes on a newer system.
rm "$venv/lib/python3.10/site-packages/tpu_mlir/lib/third_party/libc.so.6"
cp "$0" "$venv/installed-by"
