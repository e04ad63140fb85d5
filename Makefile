# Every target sets up what it needs on first use.

PYTHON ?= python3
BIN := .venv/bin
MODELS_BIN := .venv-models/bin
# setuptools refuses to install a package whose folder is missing.
GENERATED_PACKAGES := $(addprefix generated/python/opfit_validators/,runtime _operators) \
	generated/vectors/opfit_vectors generated/c
TYPED := opfit_codegen=codegen opfit_spec=spec opfit=opfit \
	opfit_validators=generated/python/opfit_validators opfit_vectors=generated/vectors/opfit_vectors \
	opfit_tpulang=generated/tpulang/opfit_tpulang

.PHONY: generate fresh test test-models test-install test-tpulang test-ethos-u test-rk3588 test-x5 lint bench clean

generate: .venv/.base
	$(BIN)/opfit generate spec --out generated
	@$(BIN)/python -m compileall -q generated/python generated/vectors

# With an empty cache, so that everything is made anew.
fresh: .venv/.base
	@! git -C generated ls-files | grep -vxF -e MANIFEST -f generated/MANIFEST || \
		{ echo "generated/MANIFEST doesn't list the files above; remove them" >&2; exit 1; }
	cache=$$(mktemp -d) && trap 'rm -rf "$$cache"' EXIT && \
		OPFIT_CACHE=$$cache $(BIN)/opfit generate spec --out generated --check

test: .venv/.dev
	$(BIN)/pytest -n auto --dist loadfile

test-models: .venv-models/.models
	$(MODELS_BIN)/pytest -n 2 --dist loadfile tests/models

test-install: .venv/.dev
	$(BIN)/pytest -n 2 --dist loadfile tests/install

# The simulator's libraries must be on the path before Python starts.
test-tpulang:
	tests/tpulang/setup.sh .tpu
	LD_LIBRARY_PATH='$(CURDIR)/.tpu/lib/python3.10/site-packages/tpu_mlir/lib' OMP_NUM_THREADS=1 \
		.tpu/bin/python -m pytest generated/tpulang tests/tpulang \
		-o pythonpath='generated/python generated/vectors generated/tpulang tests/tpulang' \
		-o addopts= --noconftest

test-ethos-u: .venv/.dev .vela/.installed
	OPFIT_VELA='$(CURDIR)/.vela/bin/python' $(BIN)/pytest -n 2 tests/ethos_u

# The compiler is proprietary, so CI leaves this out.
test-x5: .venv/.dev .hb-mapper/.installed
	OPFIT_HB_MAPPER='$(CURDIR)/.hb-mapper/bin/python' $(BIN)/pytest tests/x5

# Not for CI: the compiler's licence is proprietary.
test-rk3588: .venv/.dev .rknn/.installed
	OPFIT_RKNN='$(CURDIR)/.rknn/bin/python' $(BIN)/pytest tests/rk3588

# mypy can't follow an editable install's renamed folders, so it is given links.
lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/black --check .
	$(BIN)/lint-imports --no-cache --no-logo
	mkdir -p build/typed
	$(foreach pair,$(TYPED),ln -sfn ../../$(word 2,$(subst =, ,$(pair))) build/typed/$(word 1,$(subst =, ,$(pair)));)
	cd build/typed && ../../$(BIN)/mypy --config-file ../../pyproject.toml \
		$(foreach pair,$(TYPED),-p $(word 1,$(subst =, ,$(pair))))

bench: .venv-models/.models
	for script in bench/[!_]*.py; do echo "== $$script"; $(MODELS_BIN)/python $$script || exit; done

clean:
	rm -rf .venv .venv-models .tpu .vela .rknn .hb-mapper build *.egg-info

define install
	mkdir -p $(GENERATED_PACKAGES)
	test -x $(@D)/bin/pip || $(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --editable '$(1)'
	$(@D)/bin/python -m compileall -q codegen opfit generated/python generated/vectors
	touch $@
endef

.venv/.base: pyproject.toml
	$(call install,.)

.venv/.dev: pyproject.toml
	$(call install,.[dev])

# The version that the Ethos-U targets name.
.vela/.installed: spec/chips/ethos-u/targets.op
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet ethos-u-vela==$$(sed -n 's/^ *compiler vela "\([^"]*\)".*/\1/p' $< | head -1)
	touch $@

.hb-mapper/.installed: tests/x5/setup.sh
	$< '$(CURDIR)/$(@D)'
	touch $@

# The version that the RK3588 target names. Its pinned dependencies are those of Python 3.11.
.rknn/.installed: tests/rk3588/requirements.txt
	python3.11 -m venv $(@D)
	$(@D)/bin/pip install --quiet --no-compile -r $<
	$(@D)/bin/pip install --quiet --no-deps \
		rknn-toolkit2==$$(sed -n 's/^ *compiler rknn_toolkit2 "\([^"]*\)".*/\1/p' spec/chips/rk3588/target.op)
	touch $@

# Apart from .venv, because torchvision brings a PyTorch of several gigabytes.
.venv-models/.models: pyproject.toml
	$(call install,.[models])
