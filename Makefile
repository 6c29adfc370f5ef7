PYTHON ?= python3
PYTHONS ?= python3.11 python3.12 python3.13
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
PEERS := benchmarks/.peers
APPS := benchmarks/.apps
SOURCES := setup.cfg pyproject.toml $(shell find afhttp stages pipelines -type f -not -name '*.pyc')
# -P keeps the checkout off the front of the path, so that the installed package is the one that runs.
RUN := $(BIN)/python -P -m
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
export URL

.PHONY: run test test-tools lint lint-js browser bench conformance soak fuzz packaging repeat apps docs clean

run: browser
	@$(RUN) examples.first_fetch

test: lint browser
	$(BIN)/pytest $(ARGS)

# The outside programs that some tests need, for Debian and its relatives. Without them those tests are skipped.
test-tools: $(VENV)/.created
	$(SUDO) apt-get update -qq
	$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
		chromium chromium-headless-shell fonts-liberation tigervnc-standalone-server novnc openbox > /dev/null
	npm install --prefix $(VENV) --ignore-scripts --no-audit --no-fund --loglevel error puppeteer-core@24.43.1

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	cd $(VENV) && $(BIN)/lint-imports --no-cache $(CURDIR)/pyproject.toml

lint-js:
	npx --yes oxlint@1.12.0 --deny-warnings --allow no-unused-expressions afhttp

browser: $(VENV)/.installed
	$(BIN)/afhttp install --output plain

bench: browser $(PEERS)/.installed
	$(RUN) benchmarks.bench $(if $(DATA),--data $(DATA)) $(ARGS)

conformance: browser
	$(RUN) benchmarks.conformance $(DATA) $(ARGS)

soak: browser
	$(RUN) benchmarks.soak $(ARGS)

fuzz: $(VENV)/.installed
	$(BIN)/pytest -m hypothesis --hypothesis-profile fuzz --timeout 0 $(ARGS)

packaging: browser
	$(BIN)/python -m pip install --quiet uv
	$(RUN) tests.packaging $(PYTHONS)

repeat: browser
	$(RUN) benchmarks.repeat $(ARGS)

apps: browser $(APPS)/.installed
	$(RUN) benchmarks.apps.reading $(ARGS)
	$(RUN) benchmarks.apps.acting $(ARGS)

# The manual's reference pages read the generated code, so that is written and installed first.
docs: $(VENV)/.installed
	$(RUN) tests.generated_code
	$(MAKE) $(VENV)/.installed
	$(RUN) tests.reference

clean:
	rm -rf $(VENV) $(PEERS) $(APPS) build *.egg-info

# An old pip writes a console script that imports `re`, which costs more than the rest of the launcher.
$(VENV)/.created:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --upgrade 'pip>=25.2'
	echo '$(CURDIR)' > "$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')/checkout.pth"
	touch $@

# A regular install, as users get: an editable one slows every launch.
$(VENV)/.installed: $(VENV)/.created $(SOURCES)
	rm -rf build
	$(BIN)/python -m pip install --quiet '.[dev]'
	rm -rf build *.egg-info
	touch $@

$(PEERS)/.installed: benchmarks/peers.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet --requirement $<
	npm install --prefix $(PEERS) --ignore-scripts --no-audit --no-fund --loglevel error agent-browser@0.41.2 @playwright/mcp@0.0.88
	chmod +x $(PEERS)/node_modules/agent-browser/bin/agent-browser-*
	touch $@

$(APPS)/.installed: benchmarks/apps/package.json benchmarks/apps/requirements.txt
	$(PYTHON) -m venv $(APPS)
	$(APPS)/bin/python -m pip install --quiet --requirement benchmarks/apps/requirements.txt
	cp -R benchmarks/apps/package.json benchmarks/apps/next $(APPS)
	cd $(APPS) && npm install --ignore-scripts --no-audit --no-fund --loglevel error
	cd $(APPS) && NEXT_TELEMETRY_DISABLED=1 node_modules/.bin/next build next
	touch $@
