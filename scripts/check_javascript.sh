#!/bin/sh
# Type-checks the JavaScript sources, and generates the Node package's declarations from them and from
# the core's types. With `write` it updates the committed ones; otherwise it fails if they are stale.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
# Inside the folder of the installed tools, so that imports of their types resolve.
work=$(mktemp -d "$TOOLS/node/check.XXXXXX")
trap 'rm -rf "$work"' EXIT
mkdir "$work/memcore-node" "$work/out"
cp "$root"/memcore-node/*.?js "$work/memcore-node/"
cp -R "$root/memcore-server/src/viewer/page" "$root/memcore-cli/src/hosts/opencode/plugin.js" "$root"/examples/*.mjs "$root"/benches/*.mjs "$work/"
sed 's/"name"/"type": "module", "name"/' "$root/package.json" >"$work/package.json"
"$root/bin/memcore-mcp" openapi | python3 "$root/scripts/typescript_types.py" >"$work/memcore-node/types.d.cts"
cp "$root/tsconfig.json" "$work/"
"$TOOLS/node/node_modules/.bin/tsc" -p "$work" --declaration --emitDeclarationOnly --rootDir "$work" --outDir "$work/out"
cp "$work/memcore-node/types.d.cts" "$work/out/memcore-node/"
for file in "$work"/out/memcore-node/*; do
    if [ "${1:-}" = write ]; then
        cp "$file" "$root/memcore-node/"
    elif ! cmp -s "$file" "$root/memcore-node/${file##*/}"; then
        echo "memcore-node/${file##*/} is stale: run make types" >&2
        exit 1
    fi
done
