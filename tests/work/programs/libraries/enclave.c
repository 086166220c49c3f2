/* A table of records in a protected file, tasks on threads, and hashing. */
#include <pthread.h>
#include <sgx_tcrypto.h>
#include <sgx_tprotected_fs.h>

#include "enclave_t.h"

enum { RECORD_BYTES = 128, HASHED_BYTES = 1 << 18, STOP = -1 };

static const sgx_key_128bit_t key = {7};
static SGX_FILE *table;
static char record_data[RECORD_BYTES];

int ecall_fill(int records, int cache_kib)
{
    table = sgx_fopen_ex("table.bin", "w+", &key, (uint64_t)cache_kib << 10);
    while (table && records--)
        sgx_fwrite(record_data, RECORD_BYTES, 1, table);
    return sgx_fflush(table);
}

int ecall_look_up(int record)
{
    sgx_fseek(table, (int64_t)record * RECORD_BYTES, SEEK_SET);
    return sgx_fread(record_data, RECORD_BYTES, 1, table) != 1;
}

int ecall_change(int record, int flushes)
{
    sgx_fseek(table, (int64_t)record * RECORD_BYTES, SEEK_SET);
    return sgx_fwrite(record_data, RECORD_BYTES, 1, table) != 1 || (flushes && sgx_fflush(table));
}

int ecall_reopen_and_look_up(int record)
{
    sgx_fclose(table);
    table = sgx_fopen("table.bin", "r", &key);
    return ecall_look_up(record);
}

static void *task(void *steps)
{
    for (volatile int left = *(int *)steps; left > 0; left--) {
    }
    return NULL;
}

void ecall_fork_and_join(int steps)
{
    pthread_t thread;
    if (!pthread_create(&thread, NULL, task, &steps))
        pthread_join(thread, NULL);
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_t worker;
static int waiting_steps;

static void *serve(void *unused)
{
    pthread_mutex_lock(&mutex);
    while (waiting_steps != STOP) {
        task(&waiting_steps);
        waiting_steps = 0;
        pthread_cond_signal(&changed);
        while (!waiting_steps)
            pthread_cond_wait(&changed, &mutex);
    }
    pthread_mutex_unlock(&mutex);
    return unused;
}

void ecall_hand_to_pool(int steps)
{
    if (!worker)
        pthread_create(&worker, NULL, serve, NULL);
    pthread_mutex_lock(&mutex);
    waiting_steps = steps;
    pthread_cond_signal(&changed);
    while (waiting_steps > 0)
        pthread_cond_wait(&changed, &mutex);
    pthread_mutex_unlock(&mutex);
}

int ecall_hash(void)
{
    static const uint8_t text[HASHED_BYTES];
    sgx_sha256_hash_t hash;
    return sgx_sha256_msg(text, sizeof text, &hash) != SGX_SUCCESS || !hash[0];
}

int ecall_finish(void)
{
    if (worker) {
        ecall_hand_to_pool(STOP);
        pthread_join(worker, NULL);
    }
    return table ? sgx_fclose(table) : 0;
}
