# Builds an ordinary SDK program: $(OUT)/app and $(OUT)/enclave.signed.so.
# With SGX_SDK set it uses Intel's SDK (SGX_MODE=SIM or HW); without it, the stand-in.
# A program's Makefile sets the variables below that it needs, then includes this file.

EXAMPLES := $(patsubst %/,%,$(dir $(lastword $(MAKEFILE_LIST))))
ROOT := $(EXAMPLES)/..

EDL ?= enclave.edl
CONFIG ?= $(firstword $(wildcard enclave.config.xml) $(EXAMPLES)/default.config.xml)
ENCLAVE_SOURCES ?= enclave.c
APP_SOURCES ?= $(firstword $(wildcard app.cpp) app.c)
# Extra flags.
ENCLAVE_CFLAGS ?=
ENCLAVE_LDFLAGS ?=
APP_CFLAGS ?=
APP_LDFLAGS ?=
EDGER8R_FLAGS ?=
# VARIANT=fixed builds a copy of the sources, in $(OUT)/source, with fix.patch applied.
VARIANT ?= original
# SHARED=1 makes the host side a library, libapp.so. SWITCHLESS=1 links switchless support.
SHARED ?=
SWITCHLESS ?=
# METHODS=1 builds the enclave for `sgxperf record --methods`; its EDL imports sgxperf_methods.edl.
METHODS ?=

SGX_MODE ?= SIM
RUNTIME := $(if $(SGX_SDK),intel-$(if $(filter HW,$(SGX_MODE)),hw,sim),standin)
PROGRAM := $(shell basename "$$PWD")
OUT ?= $(ROOT)/build/examples/$(RUNTIME)/$(PROGRAM)$(if $(filter fixed,$(VARIANT)),-fixed)
APP := $(OUT)/$(if $(SHARED),libapp.so,app)

.PHONY: all run clean always
.DELETE_ON_ERROR:
all: $(APP) $(OUT)/enclave.signed.so
	@echo "Built $(abspath $(APP))"

run: all
	$(APP) $(ARGS)

ifeq ($(filter SIM HW,$(SGX_MODE)),)
$(error SGX_MODE is "$(SGX_MODE)": use SIM or HW)
endif
# Each runtime names its tools, its flags, and in RUNTIME_FILES what a program depends on.
ifdef SGX_SDK
include $(EXAMPLES)/intel.mk
else
include $(ROOT)/standin/program.mk
endif

ifdef METHODS
SGXPERF ?= $(firstword $(wildcard $(ROOT)/.venv/bin/sgxperf) sgxperf)
override EDGER8R_FLAGS += $(shell $(SGXPERF) flags edl)
TRUSTED_CFLAGS += $(shell $(SGXPERF) flags compile)
TRUSTED_LIBRARIES := $(shell $(SGXPERF) flags link-enclave) $(TRUSTED_LIBRARIES)
UNTRUSTED_LIBRARIES += $(shell $(SGXPERF) flags link)
RUNTIME_FILES += $(wildcard $(ROOT)/build/libsgxperf_*methods.a)
endif

# Rewritten only when a setting changes, so that one output folder never mixes two builds.
SETTINGS := SGX_SDK SGX_MODE CC CXX EDL CONFIG ENCLAVE_SOURCES APP_SOURCES VARIANT SHARED SWITCHLESS \
    ENCLAVE_CFLAGS ENCLAVE_LDFLAGS APP_CFLAGS APP_LDFLAGS EDGER8R_FLAGS METHODS
PRINT_SETTINGS = printf '%s\n' $(foreach name,$(SETTINGS),'$(name)=$(subst ','\'',$($(name)))')
$(OUT)/settings: always
	@mkdir -p $(OUT)
	@$(PRINT_SETTINGS) | cmp -s - $@ || $(PRINT_SETTINGS) > $@

# A program is a few small files, so any change rebuilds all of it.
OWN_FILES := $(sort $(wildcard *.c *.cpp *.h *.edl *.xml) $(EDL) $(ENCLAVE_SOURCES) $(APP_SOURCES))
INPUTS := $(OWN_FILES) $(OUT)/settings $(RUNTIME_FILES) $(MAKEFILE_LIST) $(EXAMPLES)/enclave.lds

ifeq ($(VARIANT),fixed)
SOURCE := $(OUT)/source/
$(OUT)/patched: fix.patch $(INPUTS)
	@mkdir -p $(SOURCE)
	cp $(OWN_FILES) $(SOURCE)
	patch --quiet --fuzz=0 --no-backup-if-mismatch -p1 -d $(SOURCE) < fix.patch
	@touch $@
INPUTS += $(OUT)/patched
else ifeq ($(VARIANT),original)
SOURCE :=
else
$(error VARIANT is "$(VARIANT)": use original or fixed)
endif

BRIDGE := $(OUT)/$(basename $(notdir $(EDL)))
COMMON_FLAGS = -O2 -g -Wall -Wextra -I$(OUT) -I$(or $(SOURCE),.) -I$(EXAMPLES)/include -I$(SDK_INCLUDE)
TRUSTED_FLAGS = $(COMMON_FLAGS) -fpie -fvisibility=hidden -nostdinc $(TRUSTED_CFLAGS) $(ENCLAVE_CFLAGS)
HOST_FLAGS = $(COMMON_FLAGS) -fPIC -pthread -D_GNU_SOURCE $(if $(SHARED),-DHOST_IS_LIBRARY) $(APP_CFLAGS)
HOST_COMPILER = $(if $(filter %.cpp,$(APP_SOURCES)),$(CXX),$(CC))

# Headers from other folders count too. The empty rules forgive a source that has been renamed.
LIST_HEADERS = $(1) -w -MM -MP -MT $@ $(addprefix $(SOURCE),$(2)) > $@.d && \
    echo '$(addprefix $(SOURCE),$(2)):' >> $@.d
-include $(OUT)/enclave.so.d $(APP).d

$(OUT)/generated: $(INPUTS)
	$(EDGER8R) $(EDGER8R_FLAGS) --search-path $(or $(SOURCE),.) --search-path $(SDK_INCLUDE) \
	    --trusted-dir $(OUT) --untrusted-dir $(OUT) $(SOURCE)$(EDL)
	@touch $@

$(OUT)/enclave.so: $(OUT)/generated
	@$(call LIST_HEADERS,$(CC) $(TRUSTED_FLAGS),$(ENCLAVE_SOURCES))
	$(CC) $(TRUSTED_FLAGS) -o $@ $(addprefix $(SOURCE),$(ENCLAVE_SOURCES)) $(BRIDGE)_t.c $(ENCLAVE_LDFLAGS) \
	    -nostdlib -Wl,-pie,-eenclave_entry,-Bstatic,-Bsymbolic,--no-undefined,--export-dynamic \
	    -Wl,-z,relro,-z,now,-z,noexecstack,--defsym,__ImageBase=0 \
	    -Wl,--version-script=$(EXAMPLES)/enclave.lds $(TRUSTED_LIBRARIES)

$(OUT)/enclave.signed.so: $(OUT)/enclave.so $(CONFIG)
	$(SIGN) -enclave $< -config $(CONFIG) -out $@ > $(OUT)/sign.log 2>&1 || { cat $(OUT)/sign.log >&2; false; }

# The bridge is C even where the host code is C++.
$(OUT)/untrusted_bridge.o: $(OUT)/generated
	$(CC) $(filter-out -std=%,$(HOST_FLAGS)) -c -o $@ $(BRIDGE)_u.c

$(APP): $(OUT)/untrusted_bridge.o
	@$(call LIST_HEADERS,$(HOST_COMPILER) $(HOST_FLAGS),$(APP_SOURCES))
	$(HOST_COMPILER) $(HOST_FLAGS) $(if $(SHARED),-shared) -o $@ \
	    $(addprefix $(SOURCE),$(APP_SOURCES)) $< $(UNTRUSTED_LIBRARIES) $(APP_LDFLAGS)

clean:
	rm -f $(APP) $(APP).d $(BRIDGE)_[tu].[ch] $(addprefix $(OUT)/,enclave.so enclave.so.d enclave.signed.so \
	    untrusted_bridge.o generated patched settings sign.log $(addprefix source/,$(notdir $(OWN_FILES))))
