PYTHON ?= python3
BIN := .venv/bin
# Tests open real windows. On Linux they get a virtual screen, so they neither need nor take yours.
SCREEN = $(if $(shell command -v xvfb-run),xvfb-run -a -s "-screen 0 1600x1000x24")
# Threads that spin while they wait would take the core of the other test process.
PYTEST = OMP_WAIT_POLICY=passive $(SCREEN) $(BIN)/pytest --numprocesses 2 $(CHOICE)
CHOICE = -m "not slow"
# Each widget's own tests run under one binding, and those that all must pass under the other.
QT ?= pyqt6
OTHER_QT = $(filter-out $(QT),pyqt6 pyside6)
WIDGETS := tests/acceptance/test_widgets.py
PEERS := histomicstk elf cellprofiler bigfish
LOWEST := build/lowest/bin
ACCURACY := stain_accuracy stain_noise membrane_accuracy membrane_teaching flim_accuracy \
	fish_accuracy fish_positions coloc_accuracy coloc_ablation
PYTHON39 ?= python3.9

.PHONY: install demo test test-all bench accuracy package lowest system

install: .venv/installed

demo: install
	@if [ -n "$$DISPLAY$$WAYLAND_DISPLAY" ]; then sh scripts/system_packages.sh; fi
	$(BIN)/cellwright demo

test:
	@$(MAKE) --no-print-directory --jobs 2 system .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/npe2 validate src/cellwright/napari.yaml
	$(BIN)/mkdocs build --strict --quiet
	QT_API=$(QT) PYTEST_QT_API=$(QT) $(PYTEST) --dist loadfile --ignore $(WIDGETS)
	QT_API=$(OTHER_QT) PYTEST_QT_API=$(OTHER_QT) $(PYTEST) $(WIDGETS)

test-all:
	@$(MAKE) --no-print-directory test CHOICE=

bench: system .venv/installed-bench $(PEERS:%=.peers/%/installed)
	$(SCREEN) $(BIN)/python benchmarks/speed.py

accuracy: .venv/installed-bench $(PEERS:%=.peers/%/installed)
	for name in $(ACCURACY); do $(BIN)/python benchmarks/$$name.py || exit; done

package: system
	$(SCREEN) $(PYTHON) scripts/check_package.py

lowest: system
	$(PYTHON) -m venv --clear build/lowest
	$(LOWEST)/python -m pip install --quiet uv
	$(LOWEST)/uv pip install --quiet --python $(LOWEST)/python --resolution lowest-direct ".[gui]"
	$(LOWEST)/uv pip install --quiet --python $(LOWEST)/python ".[test]"
	$(SCREEN) $(LOWEST)/pytest --numprocesses 2 --dist loadfile tests

system:
	@sh scripts/system_packages.sh xvfb xauth g++ chromium

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[gui]"
	@touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable ".[gui,$*]"
	@touch $@ .venv/installed

# Its pins clash with ours, so it lives in an environment of its own.
.peers/histomicstk/installed: benchmarks/histomicstk-requirements.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --prefer-binary -r $<
	$(@D)/bin/python -m pip install --quiet --no-deps histomicstk==1.4.0
	@touch $@

.peers/elf/installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet python-elf==0.9.2 bioimage-cpp==0.9.0
	@touch $@

.peers/cellprofiler/installed:
	$(PYTHON39) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet wheel 'setuptools<70' numpy==1.23.5 'cython<3'
	$(@D)/bin/python -m pip install --quiet --prefer-binary --no-build-isolation \
		cellprofiler-core==4.2.8.1 scipy==1.9.0 numpy==1.23.5 'scikit-learn<1' mahotas \
		'inflect<7' jinja2 requests 'tifffile<2022.4.22'
	$(@D)/bin/python -m pip install --quiet --no-deps cellprofiler==4.2.8.1
	@touch $@

.peers/bigfish/installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet big-fish==0.6.2 'numpy<2' 'scikit-image<0.23' 'pandas<3'
	@touch $@
