# SQLite, as the distribution built it, in an enclave whose file layer makes an ocall for each
# system call. The fix merges lseek and write.
SQLITE_LIBRARY ?= $(shell $(CC) -print-file-name=libsqlite3.a)
SQLITE_INCLUDE ?= /usr/include
ifeq ($(wildcard $(SQLITE_LIBRARY)),)
$(error $(SQLITE_LIBRARY) is missing: install libsqlite3-dev, or set SQLITE_LIBRARY and SQLITE_INCLUDE)
endif

ENCLAVE_SOURCES = enclave.c vfs.c libc.c
ENCLAVE_CFLAGS = -I$(OUT)/sqlite
ENCLAVE_LDFLAGS = $(SQLITE_LIBRARY)
APP_LDFLAGS = -lsqlite3
include ../sgx.mk

# The library also holds code that never runs here: its Unix file layer, threads, dlopen, dates and
# mathematics. What that code needs differs by version, so whatever is still undefined at the end
# of the link becomes abort(). A real enclave would compile SQLite without those parts.
TRUSTED_LIBRARIES += $(OUT)/sqlite/absent.ld
$(OUT)/enclave.so: $(OUT)/sqlite/absent.ld $(OUT)/sqlite/sqlite3.h

$(OUT)/sqlite/absent.ld: $(SQLITE_LIBRARY) $(OUT)/settings
	@mkdir -p $(@D)
	nm --quiet -u $< | awk '$$1 == "U" && $$2 !~ /sqlite3|_GLOBAL_/ { print "PROVIDE(" $$2 " = abort);" }' > $@

# A copy, so that the enclave sees none of the host's other headers.
$(OUT)/sqlite/sqlite3.h: $(SQLITE_INCLUDE)/sqlite3.h $(OUT)/settings
	@mkdir -p $(@D)
	cp $< $@
