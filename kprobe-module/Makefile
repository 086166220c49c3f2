# Builds sgxperf_paging.ko for the running kernel, or for the one whose headers are in KERNEL_DIR.
KERNEL_DIR ?= /lib/modules/$(shell uname -r)/build

.PHONY: modules modules_install clean
modules modules_install clean:
	$(MAKE) -C $(KERNEL_DIR) M=$(CURDIR) $@
