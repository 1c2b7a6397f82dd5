# A front for the CMake presets that first gets the dependencies. docs/building.md has the details.
SHELL := bash
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
RUN := source build/environment.sh &&

.PHONY: program configure test demo bench package site lint clean

program: configure
	$(RUN) cmake --build --preset default -j $(JOBS) --target bndbm_program

configure:
	scripts/setup.sh
	$(RUN) cmake --preset default --log-level=WARNING $(CMAKE_FLAGS)

test: configure
	$(RUN) cmake --build --preset default -j $(JOBS)
	$(RUN) OMP_WAIT_POLICY=passive ctest --preset default -j $(JOBS)
	$(RUN) scripts/test_wheel.sh $(JOBS)

demo: program
	scripts/demo.sh "$$(scripts/get_fashion_mnist.sh)" out

bench: configure
	$(RUN) cmake --build --preset default -j $(JOBS) --target bndbm_benchmarks bndbm_estimators bndbm_program
	$(RUN) scripts/bench.sh "$$(scripts/get_fashion_mnist.sh)" $(ALIGNMENT)

package: program
	$(RUN) cpack --config build/CPackConfig.cmake -B build

site:
	scripts/setup.sh
	$(RUN) scripts/site/build.sh

lint: configure
	$(RUN) scripts/lint.sh $(JOBS)

clean:
	rm -rf build out
