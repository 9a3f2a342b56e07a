# `make bench` runs every benchmark; `make bench ONLY=load` runs one. PEER=/path/libmpiP.so times
# another profiler beside the collector.

.PHONY: bench

$(BUILD)/bench/calls: bench/calls.c $(COLLECTORS) $(HEADERS)
	$(link_measurable)

bench: all $(BUILD)/bench/calls
	python3 -B bench/run.py $(BUILD) $(ONLY)
