# Each target works on a fresh clone: it makes the virtual environment that it needs.
PYTHON ?= python3
VENV ?= .venv
PEERS ?= .venv-peers
PEER_SYSTEMS = jax torch torch-compile pytensor-numba pytensor-c
BUILDER ?= .venv-wheels
MODULE ?= models

.PHONY: pymc onnx-models demo test sanitize doc bench sweep gpu two-hosts wheels test-arm test-installs test-windows

demo: $(VENV)/installed
	$(VENV)/bin/python examples/digits.py

test: $(VENV)/installed
	$(VENV)/bin/theano-nose --theano -q -n auto

sanitize: $(VENV)/installed
	$(VENV)/bin/pip install -q --upgrade setuptools
	PYTHON=$(abspath $(VENV))/bin/python .ci/sanitize

doc: $(VENV)/installed
	$(VENV)/bin/pip install -q sphinx
	$(VENV)/bin/sphinx-build -q -W -b doctest doc doc/_build/doctest
	$(VENV)/bin/sphinx-build -q -W -b html doc doc/_build/html

# `make bench MODULE=workloads ONLY="mlp logreg"` runs some of another file's jobs.
bench: $(VENV)/installed $(PEERS)/installed
	$(VENV)/bin/python benchmarks/run.py theano --module $(MODULE) \
		$(foreach system,$(PEER_SYSTEMS),$(system)=$(PEERS)/bin/python) $(if $(ONLY),--only $(ONLY))
	$(VENV)/bin/python benchmarks/scaling.py
	$(VENV)/bin/python benchmarks/per_example.py $(PEERS)/bin/python

# Checks many of PyMC's distributions, and then times whole models beside Numba.
pymc: $(VENV)/installed
	$(VENV)/bin/pip install -q pymc nutpie
	$(VENV)/bin/python -m theano.tests.interop.distributions
	$(VENV)/bin/python benchmarks/pymc_models.py
	$(VENV)/bin/python benchmarks/pymc_models.py --sample

# Looks for shapes, dtypes and layouts on which a peer is faster.
sweep: $(VENV)/installed $(PEERS)/installed
	$(VENV)/bin/python benchmarks/sweep.py $(PEERS)/bin/python

# On a machine with an NVIDIA card: the GPU's tests, then training beside the peers.
gpu: $(VENV)/installed $(PEERS)/installed
	$(VENV)/bin/pip install -q -e ".[cuda]"
	$(PEERS)/bin/pip install -q "jax[cuda13]"
	$(VENV)/bin/python benchmarks/gpu.py --peers $(PEERS)/bin/python

# Exports a Lasagne CNN and a Keras LSTM, and compares their outputs in onnxruntime.
onnx-models: $(VENV)/installed
	$(VENV)/bin/theano-run --install lasagne==0.1
	$(VENV)/bin/theano-run --install keras==2.2.4
	THEANO_FLAGS=floatX=float32 $(VENV)/bin/theano-run benchmarks/onnx_models.py

# Fills dist/. `make wheels ONLY=linux-aarch64` builds one; other platforms than yours need micromamba.
wheels: $(BUILDER)/installed
	$(BUILDER)/bin/python .ci/wheels.py $(ONLY)

# Under qemu, which is ten times slower: `make test-arm TESTS=codegen`, or `EVERY=20` for a sample.
test-arm: $(BUILDER)/installed
	$(BUILDER)/bin/python .ci/wheels.py linux-aarch64
	PYTHON=$(abspath $(BUILDER))/bin/python .ci/arm $(TESTS)

# The wheel, the sdist and a git URL each run the demo, on the oldest Python and the newest.
test-installs:
	.ci/installs

# Runs tests from the Windows wheel under Wine: `make test-windows TESTS=gof EVERY=5`.
test-windows: $(BUILDER)/installed
	$(BUILDER)/bin/python .ci/wheels.py windows-x86_64
	PYTHON=$(abspath $(BUILDER))/bin/python .ci/windows $(TESTS)

# As root on Linux: data-parallel training across two network namespaces.
two-hosts: $(VENV)/installed
	$(VENV)/bin/pip install -q mpi4py mpich
	PYTHON=$(abspath $(VENV))/bin/python .ci/two-hosts

$(VENV)/installed: pyproject.toml setup.py $(wildcard theano/native/*.[ch] theano/native/*/*.[ch])
	@echo "Installing into $(VENV), once. The C runtime is built last, which takes about a minute."
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install -e ".[test,examples,compiler]"
	touch $@

$(BUILDER)/installed: setup.py
	$(PYTHON) -m venv --clear $(BUILDER)
	$(BUILDER)/bin/pip install -q --upgrade build "setuptools>=77" "numpy>=2" "ziglang>=0.17,<0.18" \
		"auditwheel>=6.8; sys_platform == 'linux'"
	touch $@

$(PEERS)/installed: benchmarks/peers.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install -q -r benchmarks/peers.txt
	touch $@
