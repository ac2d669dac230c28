all: $(BUILD)/warpsan

$(BUILD)/warpsan: $(call objects,base ptx image analysis instrument report cli)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(STATIC_LIBS) -lpthread -lm -o $@
