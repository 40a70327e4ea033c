# The front door. Each target does its own set-up; CMake and Ninja do the building.

PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
SHARDS ?= 2
SANDBOX := e2e/sandbox/sandbox
UNIT_DIR := $(if $(filter 1,$(SANITIZE)),build/sanitize,build)

# Targets share apt's lock and the build folder, and Ninja already uses every core.
.NOTPARALLEL:
.PHONY: help bench build unit unit-programs thread-test thread-programs simulate fuzz e2e console-test e2e-kind kind-tools kueue-crds kueue-compat upgrade-test test demo up down lint format image install package package-test clean sandbox-programs build-packages

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  make %-17s %s\n", $$1, $$2 }' Makefile

build: build-packages build/build.ninja ## Build the programs into build/bin
	cmake --build build -j $(JOBS) --target programs

demo: sandbox-programs ## Show a Job, a Pod and their fallbacks on a temporary sandbox
	@e2e/sandbox/demo

up: sandbox-programs ## Start a hub and two workers, with example queues and jobs
	@$(SANDBOX) up
	@$(SANDBOX) examples
	@$(SANDBOX) showcase
	@printf '\n"make down" removes it all.\n'

down: ## Stop and remove that sandbox
	@$(SANDBOX) down

test: e2e console-test kueue-crds package-test simulate unit thread-test kueue-compat ## Run the end-to-end and browser tests, the simulation, the unit tests and the tests with Kueue

unit: unit-programs ## Run the unit tests (SANITIZE=1: under ASan and UBSan)
	ctest --test-dir $(UNIT_DIR) -j $(JOBS) --output-on-failure --no-tests=error

# CI begins this in the background, and may get here before that has ended.
unit-programs: $(UNIT_DIR)/build.ninja
	flock $(UNIT_DIR)/unit.lock cmake --build $(UNIT_DIR) -j $(JOBS) --target unit-tests

# These use the I/O thread, the aggregated API's and the forecasts', and change a worker's client.
THREADED := FederatedJob.*:PluginLogs.*:Forecast.*:TokenRotation.*:Accounting.*
thread-test: sandbox-programs thread-programs ## Run some end-to-end tests on daemons that are built with ThreadSanitizer
	cmake --build build -j $(JOBS) --target kferry-e2e
	ln -sf ../../bin/kubectl-kferry build/threads/bin/
	KFERRY_BIN_DIR='$(CURDIR)/build/threads/bin' KFERRY_E2E_LOGS=build/e2e-logs/threads e2e/suite/run '$(SHARDS)' '$(THREADED)'

thread-programs: build/threads/build.ninja
	flock build/threads/programs.lock cmake --build build/threads -j $(JOBS) --target kferry-manager kferry-worker-agent

simulate: build/build.ninja ## Run the daemons through simulated faults (SEEDS=1..1000)
	cmake --build build -j $(JOBS) --target kferry-simulation
	build/e2e/kferry-simulation --seeds $(or $(SEEDS),1..1000)

e2e: sandbox-programs ## Run the end-to-end tests (FILTER=pattern: some of them; SHARDS=2 sandboxes at once)
	cmake --build build -j $(JOBS) --target kferry-e2e
	e2e/suite/run '$(SHARDS)' '$(FILTER)'

console-test: sandbox-programs ## Test the console in Chromium, on a sandbox (FILTER=pattern: some of the tests)
	@.ci/install-packages browser
	KFERRY_E2E_LOGS=build/e2e-logs/console $(SANDBOX) run manager/console/npm-run test $(if $(FILTER),--grep '$(FILTER)')

KIND_OFFLINE ?= $(if $(KIND_NODE_IMAGE),,$(wildcard ../shared/kind))
OFFLINE := $(if $(KIND_OFFLINE),e2e/kind/offline '$(KIND_OFFLINE)')
e2e-kind: build kind-tools ## Follow the install guide on three kind clusters, and test there (KIND_NODE_IMAGE=)
	$(OFFLINE) e2e/kind/run

kind-tools:
	@.ci/install-packages sandbox
	@e2e/sandbox/install-tools kind kubectl helm
	$(OFFLINE)

KUEUE_CRDS ?= $(firstword $(wildcard ../shared/kueue-crds $(addsuffix /config/components/crd/bases,$(KUEUE_SOURCE))))
ifneq ($(KUEUE_CRDS),)
kueue-crds: sandbox-programs ## Run some end-to-end tests on Kueue's own CRDs (KUEUE_CRDS=folder)
	cmake --build build -j $(JOBS) --target kferry-e2e
	e2e/kueue-compat/kueue-crds '$(KUEUE_CRDS)'
else
kueue-crds:
	@echo "Skipping the tests on Kueue's CRDs: they need ../shared/kueue-crds, KUEUE_CRDS or KUEUE_SOURCE."
endif

ifneq ($(and $(KUEUE_BINARY),$(KUEUE_SOURCE)),)
kueue-compat: sandbox-programs ## Compare with stock Kueue, run beside it and replace it (needs KUEUE_BINARY and KUEUE_SOURCE)
	cmake --build build -j $(JOBS) --target kferry-kueue-compat kferry-e2e
	e2e/kueue-compat/kueue-workers
	e2e/kueue-compat/kueue-hub
	e2e/kueue-compat/migration
	e2e/kueue-compat/examples
	e2e/kueue-compat/compare
else
kueue-compat:
	@echo 'Skipping the tests with stock Kueue: they need both KUEUE_BINARY and KUEUE_SOURCE (see docs/internals/sandbox.md).'
endif

upgrade-test: sandbox-programs ## Upgrade the previous release under running jobs (ORDER=hub-first or workers-first: only that)
	JOBS=$(JOBS) e2e/upgrade/run $(ORDER)

fuzz: build/build.ninja ## Fuzz the parsers (FUZZ_SECONDS=20 each, FUZZ=kubeconfig: only that one)
	cmake --build build -j $(JOBS) --target kferry-fuzz
	e2e/fuzz/run $(or $(FUZZ_SECONDS),20) $(FUZZ)

bench: sandbox-programs ## Measure kferry, and stock Kueue beside it (BENCH=help lists scenarios and sizes)
	cmake --build build -j $(JOBS) --target kferry-bench kferry-admission-bench kferry-simulated-bench
	KUEUE_CRDS='$(KUEUE_CRDS)' e2e/bench/run $(BENCH)

lint: ## Check the C++, the console, the shell scripts and the charts
	@.ci/install-packages build sandbox lint
	@.ci/lint

format: ## Format the C++ and the console
	@.ci/install-packages build lint
	@.ci/lint --format

image: build ## Build the daemons' image with Docker or Podman (IMAGE=name:tag)
	@.ci/install-packages sandbox
	.ci/build-image build/kferry-image.tar '$(IMAGE)'

install: build ## Install the programs and the charts (PREFIX=/usr/local, DESTDIR=)
	DESTDIR='$(DESTDIR)' cmake --install build --prefix '$(PREFIX)'

package: build ## Put the same in an archive in build/
	cpack --config build/CPackConfig.cmake -B build

package-test: build
	@.ci/install-packages sandbox
	e2e/package/test

sandbox-programs: build ## Build and fetch all that the sandbox runs
	cmake --build build -j $(JOBS) --target kferry-node-simulator
	@.ci/install-packages sandbox
	@e2e/sandbox/install-tools

# The sandbox goes first: its folder holds the only record of its processes.
clean: ## Remove the build folder and the sandbox in it
	@KFERRY_SANDBOX_DIR=build/sandbox $(SANDBOX) down >/dev/null
	rm -rf build manager/console/node_modules

build-packages:
	@.ci/install-packages build

build/build.ninja: | build-packages
	cmake -S . -B build -G Ninja -DCMAKE_BUILD_TYPE=Release

build/sanitize/build.ninja: | build-packages
	cmake -S . -B build/sanitize -G Ninja -DCMAKE_BUILD_TYPE=Debug -DKFERRY_SANITIZE=ON

build/threads/build.ninja: | build-packages
	cmake -S . -B build/threads -G Ninja -DCMAKE_BUILD_TYPE=Debug -DKFERRY_SANITIZE_THREADS=ON
