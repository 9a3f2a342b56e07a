# `make bench` runs every benchmark; `make bench ONLY=load` runs one.

.PHONY: bench

bench: all
	python3 -B bench/run.py $(BUILD) $(ONLY)
