# Each target works on a fresh clone: it makes the virtual environment that it needs.
PYTHON ?= python3
VENV ?= .venv
PEERS ?= .venv-peers
PEER_SYSTEMS = jax torch torch-compile pytensor-numba pytensor-c
MODULE ?= models

.PHONY: demo test sanitize doc bench sweep gpu two-hosts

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

# Looks for shapes, dtypes and layouts on which a peer is faster.
sweep: $(VENV)/installed $(PEERS)/installed
	$(VENV)/bin/python benchmarks/sweep.py $(PEERS)/bin/python

# On a machine with an NVIDIA card and nvcc: the GPU's tests, then training beside the peers.
gpu: $(VENV)/installed $(PEERS)/installed
	$(VENV)/bin/pip install -q -e ".[cuda]"
	$(PEERS)/bin/pip install -q "jax[cuda13]"
	THEANO_TEST_DEVICE=cuda $(VENV)/bin/python -m pytest -q theano/tests/gpu
	$(VENV)/bin/python benchmarks/run.py theano-gpu \
		$(foreach system,jax torch-gpu torch-compile-gpu,$(system)=$(PEERS)/bin/python) \
		--only logreg mlp lenet conv256 vgg lstm

# As root on Linux: data-parallel training across two network namespaces.
two-hosts: $(VENV)/installed
	$(VENV)/bin/pip install -q mpi4py mpich
	PYTHON=$(abspath $(VENV))/bin/python .ci/two-hosts

$(VENV)/installed: pyproject.toml setup.py $(wildcard theano/native/*.[ch] theano/native/*/*.[ch])
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install -q -e ".[test,examples]"
	touch $@

$(PEERS)/installed: benchmarks/peers.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install -q -r benchmarks/peers.txt
	touch $@
