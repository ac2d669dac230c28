# The software device: stand-ins for NVIDIA's driver and runtime libraries.
CPU_GENERATED := $(BUILD)/generated/cpu
CPU_LIBRARIES := $(BUILD)/cpu/libcuda.so.1 $(BUILD)/cpu/libcudart.so.13

.PHONY: cpu-device
all: cpu-device
cpu-device: $(CPU_LIBRARIES)

# Registers are bytes that each instruction reads as its own type. No kernel sees errno or a
# floating-point exception, and caring for them would keep loops from being vectorised.
$(BUILD)/obj/src/cpu/%.o: PROJECT_FLAGS += -fno-strict-aliasing -fno-math-errno -fno-trapping-math \
	-ffp-contract=off -ftree-vectorize

# Lists of names come from the toolkit's headers, so they cannot fall behind.
cpu_declarations = printf '\043include <%s>\n' $(1) | $(CC) -E -P -isystem $(CUDA_HOME)/include -x c -
cpu_list = grep -oP $(1) | tr -d ' (=' | LC_ALL=C sort -u | sed 's/.*/$(2)(&)/' > $@

$(CPU_GENERATED): | $(NEED_CUDA)
	@mkdir -p $@
$(CPU_GENERATED)/driver_functions.def: | $(CPU_GENERATED)
	$(call cpu_declarations,cuda.h) | $(call cpu_list,'\bcu[A-Z]\w* *\x28',FUNCTION)
$(CPU_GENERATED)/driver_errors.def: | $(CPU_GENERATED)
	$(call cpu_declarations,cuda.h) | $(call cpu_list,'\bCUDA_(SUCCESS|ERROR_\w*) *=',ERROR)
$(CPU_GENERATED)/runtime_functions.def: | $(CPU_GENERATED)
	$(call cpu_declarations,cuda_runtime_api.h) | $(call cpu_list,'\bcuda[A-Z]\w*\x28',FUNCTION)
$(CPU_GENERATED)/runtime_errors.def: | $(CPU_GENERATED)
	$(call cpu_declarations,driver_types.h) | $(call cpu_list,'\bcuda(Success|Error\w*) *=',ERROR)

# The legacy stream's order is the stricter one, so a function's form for per-thread default streams
# can be the function itself. The exceptions, a launch and the start of a capture, are written out.
cpu_aliases = sed -nE 's/^ *.define +\w+ +__CUDA(RT)?_API_PT(SZ|DS)\((\w+)\).*/\3_pt\L\2\E = \3;/p' \
	$(CUDA_HOME)/include/$(1) | grep -vE '(StreamBeginCapture(_v2)?|cudaLaunchKernel)_ptsz' > $@

$(CPU_GENERATED)/driver_aliases.ld: src/cpu/cpu.mk | $(CPU_GENERATED)
	$(call cpu_aliases,cuda.h)
$(CPU_GENERATED)/runtime_aliases.ld: src/cpu/cpu.mk | $(CPU_GENERATED)
	$(call cpu_aliases,cuda_runtime_api.h)

$(call objects,cpu/driver): | $(CPU_GENERATED)/driver_functions.def $(CPU_GENERATED)/driver_errors.def
$(call objects,cpu/runtime): | $(CPU_GENERATED)/runtime_functions.def $(CPU_GENERATED)/runtime_errors.def

# -Bsymbolic keeps a library's calls to itself away from whatever is preloaded.
CPU_LINK = $(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(@F),-Bsymbolic,-z,defs,-z,nodelete

$(BUILD)/cpu/libcuda.so.1: $(CPU_GENERATED)/driver_aliases.ld \
		$(call objects,base ptx image $(addprefix cpu/,common memory machine decode instructions driver))
	@mkdir -p $(@D)
	$(CPU_LINK) $^ -Wl,--exclude-libs,ALL $(STATIC_LIBS) -lpthread -ldl -lm -o $@
	ln -sf $(@F) $(@D)/libcuda.so

$(BUILD)/cpu/libcudart.so.13: $(CPU_GENERATED)/runtime_aliases.ld src/cpu/runtime/versions.map \
		$(call objects,cpu/common cpu/runtime)
	@mkdir -p $(@D)
	$(CPU_LINK) $(filter-out %.map,$^) -Wl,--version-script,$(filter %.map,$^) -lpthread -ldl -o $@
