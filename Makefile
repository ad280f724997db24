# A thin front for CMake. `make help` lists the targets.
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
FUZZ_SECONDS ?= 600
MAKEFLAGS += --no-print-directory
C_FILES = $(shell find $(wildcard include src tests bench examples bindings) -name '*.[ch]' -not -path '*/node_modules/*')

# $(call cmake,FOLDER,OPTIONS[,TARGET])
cmake = cmake -S . -B $(1) --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF -DCMAKE_TARGET_MESSAGES=OFF $(2) >/dev/null \
	&& MAKEFLAGS=-s cmake --build $(1) -j $(JOBS) $(if $(3),--target $(3))

.PHONY: all help demo test test-builds test-agents fuzz lint format clean

all: ## build/spillway, build/libspillway.a and the shared library
	@scripts/deps check build
	@echo "Building in build/"
	@$(call cmake,build)

help: ## this list
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 14

demo: ## build, then replay a fallback storm without and with the gateway
	@scripts/deps install build
	@$(MAKE) all
	@build/spillway demo

test: test-builds ## every test; installs what it lacks
	@node tests/run.js

test-builds:
	@scripts/deps install build tests
	@$(MAKE) all tests/node_modules
	@echo "Building the tests with ASan and UBSan in build/asan"
	@$(call cmake,build/asan,-DSPILLWAY_TESTS=ON -DSPILLWAY_SANITIZE=ON -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS=-O1)
	@echo "Building the fuzz targets in build/fuzz"
	@$(call cmake,build/fuzz,-DSPILLWAY_TESTS=ON -DSPILLWAY_SANITIZE=ON -DCMAKE_BUILD_TYPE=Debug \
		-DCMAKE_C_COMPILER=clang "-DCMAKE_C_FLAGS=-O1 -fsanitize=fuzzer-no-link",fuzzers)

fuzz: test-builds ## run each fuzz target for FUZZ_SECONDS (600)
	@node tests/fuzz/run.js $(FUZZ_SECONDS)

AGENTS = @openai/codex@0.177.3 opencode-ai@1.19.5 @mariozechner/pi-coding-agent@0.73.1

build/agents/node_modules:
	npm install --prefix build/agents --no-audit --no-fund --ignore-scripts $(AGENTS)
	node build/agents/node_modules/opencode-ai/postinstall.mjs

test-agents: test-builds build/agents/node_modules ## real coding agents through the gateway (minutes)
	@scripts/deps install isolation
	@scripts/loopback-only node tests/agents/agents.test.js

tests/node_modules: tests/package-lock.json
	cd tests && npm ci --no-audit --no-fund --ignore-scripts
	@touch $@

lint: ## formatters, linters and type checkers
	@scripts/deps install build tests lint
	@$(MAKE) tests/node_modules
	@echo clang-format && clang-format --dry-run --Werror $(C_FILES)
	@echo "cc -Werror" && $(call cmake,build/lint,-DSPILLWAY_TESTS=ON -DSPILLWAY_WERROR=ON,spillway)
	@echo clang-tidy && printf '%s\n' $(filter %.c,$(C_FILES)) | xargs -P $(JOBS) -n 8 \
		clang-tidy --quiet -p build/lint --extra-arg=-fno-caret-diagnostics
	@echo eslint && tests/node_modules/.bin/eslint -c tests/eslint.config.js .

format: ## rewrite the C files in the project's format
	clang-format -i $(C_FILES)

clean: ## remove build/
	rm -rf build
