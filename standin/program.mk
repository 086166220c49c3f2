# The part of examples/sgx.mk for the stand-in.

STANDIN := $(ROOT)/standin
include $(STANDIN)/flags.mk

LIBRARIES := $(ROOT)/build/standin
SDK_INCLUDE := $(STANDIN)/include
RUNTIME_FILES := $(LIBRARIES)/built $(wildcard $(STANDIN)/tools/*.py $(SDK_INCLUDE)/*.edl)

# The bridge generator imports sgxperf.
STANDIN_PYTHON ?= $(firstword $(wildcard $(ROOT)/.venv/bin/python) python3)
EDGER8R := $(STANDIN_PYTHON) $(STANDIN)/tools/edger8r.py
SIGN := $(STANDIN_PYTHON) $(STANDIN)/tools/sign.py

TRUSTED_CFLAGS := $(FREESTANDING_FLAGS) -fbuiltin -I$(SDK_INCLUDE)/tlibc
TRUSTED_LIBRARIES := -Wl,--undefined=enclave_entry $(LIBRARIES)/libsgx_trts_standin.a -lgcc
UNTRUSTED_LIBRARIES := -L$(LIBRARIES) \
    $(if $(SWITCHLESS),-Xlinker --whole-archive -lsgx_uswitchless_standin -Xlinker --no-whole-archive) \
    -lsgx_urts_standin -Wl,-rpath,"$(abspath $(LIBRARIES))"

# Programs that are built at the same time share the libraries, hence the lock.
$(LIBRARIES)/built: $(STANDIN)/Makefile $(STANDIN)/flags.mk $(wildcard $(STANDIN)/*/*.[chS] $(SDK_INCLUDE)/tlibc/*.h)
	@mkdir -p $(@D)
	@flock $(@D)/lock $(MAKE) --no-print-directory -s -C $(STANDIN)
