# Each target installs what it needs, given Python 3.11+, git and make.
UV := $(shell command -v uv || echo .tools/bin/uv)
RUN := $(UV) run --frozen --all-extras

.PHONY: install docs demo test test-all lint ollama bench
demo: $(UV)
	@scripts/need.sh bwrap:bubblewrap
	$(UV) run --frozen --no-dev oxherd demo
	@echo; echo "To have the oxherd command for these, run: make install"

install: $(UV)
	@scripts/need.sh bwrap:bubblewrap
	$(UV) export --quiet --frozen --no-dev --no-emit-project --no-hashes --extra mcp --output-file .constraints.txt
	$(UV) tool install --reinstall-package oxherd --compile-bytecode --constraints .constraints.txt '.[mcp]'

test: CHOSEN = -m "not thorough"
test test-all: lint
	@scripts/need.sh bwrap:bubblewrap node:nodejs chromium-headless-shell:chromium-headless-shell dockerd:docker.io busybox:busybox-static ip:iproute2 pip3:python3-pip git-crypt:git-crypt git-lfs:git-lfs \
		npm:npm go:golang-go cargo:cargo mvn:maven javac:default-jdk-headless cc:gcc pg_ctlcluster:postgresql firefox-esr:firefox-esr openssl:openssl
	$(RUN) pytest -q -n 3 $(CHOSEN)

lint: $(UV)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports

docs: $(UV)
	$(RUN) python -m scripts.write_commands_page

bench: $(UV)
	@scripts/need.sh bwrap:bubblewrap unshare:util-linux ip:iproute2 chromium:chromium
	$(RUN) python -m benchmarks.targets $(ARGS)
	$(RUN) python -m benchmarks.pages
	$(RUN) python -m benchmarks.cluster

.tools/bin/uv:
	python3 -m venv .tools || { scripts/need.sh :python3-venv && python3 -m venv .tools; }
	.tools/bin/pip install -q uv

ollama: $(UV)
	@scripts/need.sh bwrap:bubblewrap
	$(RUN) --with huggingface-hub python scripts/ollama_check.py $(ARGS)
