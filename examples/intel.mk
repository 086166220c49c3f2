# The part of sgx.mk for Intel's SDK.

ifeq ($(wildcard $(SGX_SDK)/bin/x64/sgx_edger8r),)
$(error SGX_SDK is "$(SGX_SDK)", which has no bin/x64/sgx_edger8r: correct it, or unset it to use the stand-in)
endif

ifneq ($(SWITCHLESS),)
ifeq ($(wildcard $(SGX_SDK)/lib64/libsgx_uswitchless.a),)
$(error SGX_SDK is "$(SGX_SDK)", which has no lib64/libsgx_uswitchless.a: this program needs SDK 2.8 or later)
endif
endif

SIM := $(if $(filter HW,$(SGX_MODE)),,_sim)
SDK_INCLUDE := $(SGX_SDK)/include
SIGNING_KEY := $(ROOT)/build/examples/throw-away-key.pem
RUNTIME_FILES := $(SIGNING_KEY)

EDGER8R := $(SGX_SDK)/bin/x64/sgx_edger8r
SIGN := $(SGX_SDK)/bin/x64/sgx_sign sign -key $(SIGNING_KEY)

TRUSTED_CFLAGS := -fstack-protector -I$(SDK_INCLUDE)/tlibc
# Before SDK 1.9 the C++ library is STLport.
TRUSTED_CXX := $(if $(wildcard $(SGX_SDK)/lib64/libsgx_tcxx.a),-lsgx_tcxx,-lsgx_tstdcxx)
TRUSTED_LIBRARIES := -L$(SGX_SDK)/lib64 \
    -Wl,--whole-archive $(if $(SWITCHLESS),-lsgx_tswitchless) -lsgx_trts$(SIM) -Wl,--no-whole-archive \
    -Wl,--start-group -lsgx_tstdc $(TRUSTED_CXX) -lsgx_tcrypto -lsgx_tservice$(SIM) -Wl,--end-group

UNTRUSTED_LIBRARIES := -L$(SGX_SDK)/lib64 \
    $(if $(SWITCHLESS),-Xlinker --whole-archive -lsgx_uswitchless -Xlinker --no-whole-archive) -lsgx_urts$(SIM)
# DT_RPATH, unlike DT_RUNPATH, also finds the runtime's own dependencies. In hardware mode the SDK's
# folder holds only a link-time stub, and the platform's library must be the one that loads.
ifdef SIM
UNTRUSTED_LIBRARIES += -Wl,--disable-new-dtags,-rpath,$(abspath $(SGX_SDK))/lib64
endif

# A hard link fails if the key exists, so builds that race here agree on one.
# Older signing tools read only the traditional format, which is not OpenSSL 3's default.
$(SIGNING_KEY):
	@mkdir -p $(@D)
	openssl genrsa -3 3072 2>/dev/null | openssl pkey -traditional -out $@.$$$$ && \
	    { ln $@.$$$$ $@ 2>/dev/null; rm $@.$$$$; }
