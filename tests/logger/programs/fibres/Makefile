APP_SOURCES := app.c stacks.c
include ../../../../examples/sgx.mk
