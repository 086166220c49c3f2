/* Each thread slot has its own errno, apart from the host's. */
#ifndef STANDIN_TLIBC_ERRNO_H
#define STANDIN_TLIBC_ERRNO_H

int *enclave_errno(void);
#define errno (*enclave_errno())

#define EPERM 1
#define ENOENT 2
#define EIO 5
#define EBADF 9
#define ENOMEM 12
#define EBUSY 16
#define EINVAL 22

#endif
