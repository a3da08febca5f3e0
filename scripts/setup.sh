#!/bin/sh
# Gets what the build or the tests need beyond Rust, Python and Node, into $TOOLS. It needs no root.
#   setup.sh build    protoc, which Lance's build runs
#   setup.sh test     the linters, the test libraries and the agents' real clients
#   setup.sh programs PostgreSQL and Chromium, unless the machine has them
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

# Debian's packages where they can be installed. Otherwise conda-forge's PostgreSQL, and Playwright's Chromium.
programs() {
    missing=
    ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || [ -x "$TOOLS/postgres/bin/initdb" ] || command -v initdb >/dev/null ||
        missing=postgresql
    [ -n "${CHROMIUM:-}" ] || command -v chromium >/dev/null || missing="$missing chromium"
    if [ -n "$missing" ] && [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null
        return
    fi
    for program in $missing; do
        if [ "$program" = chromium ]; then
            "$TOOLS/test/bin/playwright" install chromium
        elif command -v micromamba >/dev/null; then
            micromamba create --quiet --yes --prefix "$TOOLS/postgres" --channel conda-forge postgresql
        else
            echo "The tests need PostgreSQL. Install it, or micromamba, which can fetch it without root." >&2
            exit 1
        fi
    done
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
programs)
    programs
    ;;
bench)
    once bench "$root/benches/requirements.txt" environment bench "$root/benches/requirements.txt"
    ;;
esac
