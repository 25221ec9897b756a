# Shortcuts over CMake. Each one first sets up what it needs.
#
#   make                                   the libraries and the command
#   make run [MATRIX=file] [DEVICE=spec]   solve a sparse system
#   make test [TESTS=regex]                the tests, on every device present
#   make test-large                        the slow ones, and those past 2^31 elements
#   make coverage                          the lines of src/ that the tests reach
#   make bench [DEVICE=spec]               the figures of docs/performance.md

BUILD ?= build
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CMAKE_FLAGS ?=
TESTS ?= .
RACES ?= spmv spmv-laplacian spmv-transposed spmv-symmetric spmv-coo spmv-bsr spmv-sliced \
         spmm-rows-8 spmm-rows-64 spmm-columns-8 sddmm-64 spsv spsm-rows spsm-columns ilu0 ic0 ic0-cg spgemm spgemm-values spadd csr2csc \
         axpy dot nrm2 iamax tiny-call gemm trsm trsm-skinny syrk-skinny batch-gemm batch-trsm \
         transpose transpose-square transpose-rectangle

# These two reach the shell through its environment, so that any file name stays a file name.
override MATRIX := $(value MATRIX)
override DEVICE := $(or $(value DEVICE),auto)
export MATRIX DEVICE
MAKEFLAGS += --no-print-directory

.PHONY: all command tests run test test-large coverage bench clean

all: command
	@cmake --build $(BUILD) --parallel $(JOBS)

command:
	@cmake/setup build
	@cmake -S . -B $(BUILD) --log-level=WARNING $(CMAKE_FLAGS)
	@cmake --build $(BUILD) --parallel $(JOBS) --target plait_command

tests:
	@cmake/setup build test
	@python=ON; cmake/venv $(BUILD)/venv test || { python=OFF; echo "The Python package's tests are left out." >&2; }; \
	    cmake -S . -B $(BUILD) --log-level=WARNING -DPLAIT_TESTS=ON -DPLAIT_PYTHON=$$python \
	        -DPython_EXECUTABLE="$(abspath $(BUILD))/venv/bin/python" $(CMAKE_FLAGS)
	@cmake --build $(BUILD) --parallel $(JOBS)

run: command
	@$(BUILD)/bin/plait solve --device "$$DEVICE" $${MATRIX:+-- "$$MATRIX"}

test: tests
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --label-exclude 'large|thorough' \
	    --tests-regex '$(TESTS)'

test-large: tests
	ctest --test-dir $(BUILD) --output-on-failure --label-regex large

coverage:
	@cmake/setup build test
	cmake -S . -B $(BUILD)/coverage --log-level=WARNING -DPLAIT_TESTS=ON -DPLAIT_COVERAGE=ON $(CMAKE_FLAGS)
	cmake --build $(BUILD)/coverage --parallel $(JOBS)
	find $(BUILD)/coverage -name '*.gcda' -delete
	ctest --test-dir $(BUILD)/coverage --parallel $(JOBS) --output-on-failure --exclude-regex '^(docs|install)$$' \
	    --label-regex '^(cpu|once|opencl|cuda|hip|hip_on_cuda)$$'
	tests/coverage $(BUILD)/coverage

bench: all
	OMP_PROC_BIND=true $(BUILD)/bin/plait bench --device "$$DEVICE" --race "$$(echo $(RACES) | tr ' ' ,)" \
	    --markdown $(BUILD)/bench.md $${MATRIX:+"$$MATRIX"}
	python3 bench/chart.py $(BUILD)/bench.md --out $(BUILD)/bench.svg

clean:
	rm -rf $(BUILD)
