# Reading a run's folder is the command's job, and Jansson's reader cannot go into a shared library.
COMMAND_ONLY := %/report/run.o %/report/run_merge.o %/report/saved.o %/report/read_json.o \
	%/report/run_json.o %/report/write_sarif.o %/report/write_xml.o %/report/summary.o \
	%/report/run_explain.o
PRELOAD_FOLDERS := base abi ptx image analysis instrument prove report memory launch preload
PRELOAD_OBJECTS := $(filter-out $(COMMAND_ONLY),$(call objects,$(PRELOAD_FOLDERS)))

all: $(BUILD)/libwarpsan.so

# The build id is part of the key of each cached twin. -Bsymbolic keeps the table of hooks pointing
# at our own, whatever else defines their names.
$(BUILD)/libwarpsan.so: $(PRELOAD_OBJECTS) src/preload/exports.map
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -static-libgcc -Wl,--version-script=src/preload/exports.map \
	    -Wl,--build-id -Wl,-Bsymbolic -Wl,-z,defs,-z,nodelete,-z,now -Wl,--as-needed \
	    $(PRELOAD_OBJECTS) $(STATIC_LIBS) -lpthread -ldl -o $@
