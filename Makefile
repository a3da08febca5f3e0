# Everything that is built or fetched goes under the user's cache, so a fresh clone reuses it.
CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)
export TOOLS ?= $(CACHE)/memcore-build
export CARGO_TARGET_DIR ?= $(TOOLS)/target
export PROTOC ?= $(TOOLS)/protoc
# The Python module takes its symbols from the interpreter that loads it.
export PYO3_BUILD_EXTENSION_MODULE = 1
export PYTHONDONTWRITEBYTECODE = 1
PREFIX ?= $(HOME)/.local

# `dev` is the everyday profile. What is installed, packed or timed is optimised unless PROFILE says otherwise.
PROFILE ?= $(if $(filter install dist stage bench,$(MAKECMDGOALS)),release,dev)
OUT = $(CARGO_TARGET_DIR)/$(PROFILE:dev=debug)
# Only the everyday profile has the operation with which the packages' tests cause a panic.
FEATURES = $(if $(filter dev,$(PROFILE)),--features memcore-native/test-panic)
SYSTEM := $(shell uname -s)
EXE = $(if $(filter Linux Darwin,$(SYSTEM)),,.exe)
library = $(if $(EXE),$(1).dll,lib$(1).$(if $(filter Darwin,$(SYSTEM)),dylib,so))
# Puts a file in place without disturbing a copy of it that is running.
put = rm -f "$(2)" && { ln "$(1)" "$(2)" 2>/dev/null || cp "$(1)" "$(2)"; }
TEST = $(TOOLS)/test/bin

.PHONY: build demo install stage dist types lint test soak bench

# Always the whole workspace: another set of features would rebuild Lance.
build:
	@scripts/setup.sh build
	cargo build --workspace --locked --profile $(PROFILE) $(FEATURES)
	@mkdir -p bin
	@for name in memcore$(EXE) memcore-mcp$(EXE); do $(call put,$(OUT)/$$name,bin/$$name); done

demo: build
	@bin/memcore demo

install: build
	@mkdir -p "$(PREFIX)/bin"
	@for name in memcore memcore-mcp; do rm -f "$(PREFIX)/bin/$$name" && cp bin/$$name "$(PREFIX)/bin/"; done
	@echo "Installed in $(PREFIX)/bin. Next: memcore install"

# Puts the programs and the shared library into both packages.
stage: build
	@for folder in memcore-py/python/memcore/bin memcore-node/bin; do mkdir -p $$folder \
		&& $(call put,$(OUT)/memcore$(EXE),$$folder/memcore$(EXE)) \
		&& $(call put,$(OUT)/memcore-launcher$(EXE),$$folder/memcore-mcp$(EXE)) \
		&& $(call put,$(OUT)/$(call library,memcore_native),$$folder/$(call library,memcore_native)) || exit 1; done
	@$(call put,$(OUT)/$(call library,memcore_node),memcore-node/memcore.node)

# The tarball is what `npm pack` would make. That always compresses its hardest, which takes minutes
# for the everyday profile, and some versions run `prepare` whatever they are told.
dist: LEVEL = $(if $(filter dev,$(PROFILE)),1,9)
dist: package = $(shell node -p "require('./package.json').$(1)")
dist: export MATURIN_NO_MISSING_BUILD_BACKEND_WARNING = 1
dist: stage
	@rm -rf dist && mkdir -p dist/package
	CARGO_TARGET_DIR="$(TOOLS)/target-wheel" "$(TOOLS)/venv/$(if $(EXE),Scripts,bin)/maturin" build --quiet --locked \
		--profile $(PROFILE) --auditwheel skip --compression-level $(LEVEL) --out dist
	@tar -cf dist/files.tar package.json README.md LICENSE $(call package,files.join(' '))
	@cd dist && tar -xf files.tar -C package && COPYFILE_DISABLE=1 tar -cf files.tar package \
		&& gzip -$(LEVEL) <files.tar >memcore-$(call package,version).tgz && rm -r files.tar package

types: build
	@scripts/setup.sh test
	scripts/check_javascript.sh write

lint: build
	@scripts/setup.sh test
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	"$(TEST)/ruff" format --check --no-cache
	"$(TEST)/ruff" check --no-cache
	"$(TEST)/mypy" --cache-dir "$(TOOLS)/mypy"
	"$(TOOLS)/node/node_modules/.bin/oxlint" --deny-warnings
	scripts/check_javascript.sh

test: lint dist
	@scripts/setup.sh programs
	cargo test --workspace --locked
	cargo test -p memcore --no-default-features --locked
	"$(TEST)/pytest" -q -n 2 --dist loadfile

# The long forms of the reliability tests.
soak: build
	@scripts/setup.sh test
	MEMCORE_SOAK=1 cargo test --workspace --locked fuzz
	MEMCORE_SOAK=1 "$(TEST)/pytest" -q -s tests/test_crashes.py tests/test_growth.py

bench: dist
	@scripts/setup.sh bench
	cargo build --workspace --examples --locked --profile $(PROFILE)
	"$(TOOLS)/bench/bin/python" -m pip install --quiet --force-reinstall --no-deps dist/*.whl
	"$(TOOLS)/bench/bin/python" benches/speed.py --rust "$(OUT)/examples/speed" $(BENCH)
	"$(TOOLS)/bench/bin/python" benches/scaling.py
