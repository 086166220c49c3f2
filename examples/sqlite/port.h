/* What SQLite needs in an enclave. Each returns an SQLite result code. */
#ifndef EXAMPLES_SQLITE_PORT_H
#define EXAMPLES_SQLITE_PORT_H

/* Call it before SQLite is first used. */
int use_enclave_heap(void);

/* Makes SQLite reach its files through ocalls. */
int register_ocall_vfs(void);

#endif
