export PATH := $(CURDIR)/node_modules/.bin:$(PATH)
BUN := node_modules/.bin/bun
INSTALLED := node_modules/.package-lock.json

# $(call need,PROGRAM,HOW TO GET IT)
need = $(if $(shell command -v $(1)),,$(error $(1) is missing: $(2)))

.PHONY: help test lint unit e2e e2e-node e2e-k3d demo demo-up build bench generate release servers micromamba docker
.NOTPARALLEL:

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "make %-10s %s\n", $$1, $$2 }' Makefile

demo: servers ## Watch it admit, scale and explain on a throwaway local cluster
	@$(BUN) e2e/demo/main.ts

demo-up: servers ## Start that cluster and leave it up until Ctrl-C
	@$(BUN) e2e/demo/up.ts

test: lint servers ## Run lint, unit and e2e
	$(BUN) e2e/run.ts --unit

lint: micromamba $(INSTALLED) ## Check format, lint rules, types and the workflow
	node_modules/.bin/biome check .
	node_modules/.bin/tsc
	@$(BUN) e2e/harness/setup.ts actionlint
	.cache/conda/actionlint/bin/actionlint .github/workflows/*.yaml

unit: $(INSTALLED) ## Run the tests that need no server
	$(BUN) test --path-ignore-patterns 'e2e/**'

e2e: servers ## Run the suites under e2e/, or those in SUITES
	$(BUN) e2e/run.ts $(SUITES)

e2e-node: micromamba $(INSTALLED) ## Run the image and chart on a real kubelet, without Docker; needs root
	E2E_PROVIDER=node $(BUN) e2e/run.ts $(SUITES)

e2e-k3d: docker micromamba $(INSTALLED) ## Run the image and chart on k3d
	@$(BUN) e2e/harness/setup.ts kubernetes helm
	E2E_PROVIDER=k3d E2E_JOBS=1 $(BUN) e2e/run.ts $(SUITES)

build: $(INSTALLED) ## Compile dist/keda-ts and dist/kubectl-keda
	$(BUN) scripts/build.ts

bench: servers ## Measure speed and cost; ARGS go to the benchmark
	$(BUN) e2e/bench/main.ts $(ARGS)

generate: micromamba $(INSTALLED) ## Rewrite the generated manifests and reference pages
	$(BUN) manifests/generate.ts
	$(BUN) scripts/reference.ts

release: $(INSTALLED) ## Build the plugin archives, checksums and krew manifest
	$(BUN) scripts/release.ts $(ARGS)

servers: micromamba $(INSTALLED)
	@$(BUN) e2e/harness/setup.ts kubernetes rabbitmq temporal

micromamba:
	@:$(call need,micromamba,see https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html)

docker:
	@:$(call need,docker,see https://docs.docker.com/engine/install/)$(call need,k3d,see https://k3d.io/#installation)

$(INSTALLED): package-lock.json
	@:$(call need,npm,install Node 26 or later from https://nodejs.org)
	npm ci --no-audit --no-fund
