# The tests in tests/ptx reach the reader, the writer and instrument_kernel through this program.
$(BUILD)/tests/rewrite: $(BUILD)/obj/tests/ptx/rewrite.o $(call objects,base ptx analysis instrument)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(STATIC_LIBS) -lpthread -o $@

$(BUILD)/obj/tests/unit/instrument/mutate.o: tests/ptx/sources/by_hand.ptx

test-build: $(BUILD)/tests/rewrite
