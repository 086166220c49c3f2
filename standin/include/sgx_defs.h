/* Calling conventions, which are all the same on x86-64, and C linkage. */
#ifndef STANDIN_SGX_DEFS_H
#define STANDIN_SGX_DEFS_H

#define SGXAPI
#define SGX_CDECL

#ifdef __cplusplus
#define SGX_EXTERNC extern "C"
#else
#define SGX_EXTERNC extern
#endif

#endif
