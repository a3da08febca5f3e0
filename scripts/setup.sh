#!/bin/sh
# Gets what the build or the tests need beyond Rust, Python and Node, into $TOOLS. It needs no root.
#   setup.sh build    protoc, which Lance's build runs
#   setup.sh test     the linters, the test libraries and the agents' real clients
#   setup.sh bench    the peers that the benchmarks run beside memcore
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "$TOOLS"

# Runs the rest of its arguments unless they last succeeded with the file $2 as it is now.
once() {
    stamp="$TOOLS/$1.done" input=$2
    shift 2
    cmp -s "$input" "$stamp" || { "$@" && cp "$input" "$stamp"; }
}

environment() {
    "${PYTHON:-python3}" -m venv "$TOOLS/$1"
    "$TOOLS/$1/bin/python" -m pip install --quiet --disable-pip-version-check -r "$2"
}

packages() {
    mkdir -p "$TOOLS/node"
    cp "$root/tests/package.json" "$TOOLS/node/"
    npm install --prefix "$TOOLS/node" --ignore-scripts --no-audit --no-fund --no-package-lock --loglevel error
}

case $1 in
build)
    once venv "$root/scripts/requirements.txt" environment venv "$root/scripts/requirements.txt"
    if [ ! -x "$TOOLS/protoc" ]; then
        printf '#!/bin/sh\nexec "%s/venv/bin/python" -m grpc_tools.protoc "$@"\n' "$TOOLS" >"$TOOLS/protoc"
        chmod +x "$TOOLS/protoc"
    fi
    ;;
test)
    once test "$root/tests/requirements.txt" environment test "$root/tests/requirements.txt"
    once node "$root/tests/package.json" packages
    ;;
bench)
    once bench "$root/benches/requirements.txt" environment bench "$root/benches/requirements.txt"
    ;;
esac
