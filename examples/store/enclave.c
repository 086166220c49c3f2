/* Keeps accounts, masked, in a file of the host's. The index stays in the enclave. */
#include <string.h>

#include "enclave_t.h"
#include "mix.h"

enum { CAPACITY = 8192, PAGE_RECORDS = 64, RECORD_SIZE = sizeof(struct account) };
enum { EMPTY = 0 };

static int store_file;
static uint64_t numbers[CAPACITY];

/* The slot that holds this account or would take it; -1 when the store is full. */
static int64_t find_slot(uint64_t number)
{
    for (uint64_t probe = 0; probe < CAPACITY; probe++) {
        uint64_t slot = (mix(number) + probe) % CAPACITY;
        if (numbers[slot] == number || numbers[slot] == EMPTY)
            return (int64_t)slot;
    }
    return -1;
}

/* Masks a record, or unmasks a masked one. */
static struct account toggle_mask(struct account record, int64_t slot)
{
    uint64_t words[RECORD_SIZE / sizeof(uint64_t)];
    memcpy(words, &record, sizeof words);
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        words[i] ^= mix((uint64_t)slot << 8 | i);
    memcpy(&record, words, sizeof words);
    return record;
}

static int write_record(int64_t slot, const struct account *record)
{
    int64_t result = 0;
    if (ocall_lseek(&result, store_file, slot * RECORD_SIZE) != SGX_SUCCESS || result < 0)
        return -1;
    if (ocall_write(&result, store_file, record) != SGX_SUCCESS)
        return -1;
    return result == RECORD_SIZE ? 0 : -1;
}

static int read_page(int64_t first_slot, struct account page[PAGE_RECORDS])
{
    int64_t size = 0;
    sgx_status_t status = ocall_read_page(&size, store_file, first_slot * RECORD_SIZE, page);
    return status == SGX_SUCCESS && size >= 0 ? 0 : -1;
}

void ecall_open(int file)
{
    store_file = file;
    ocall_log("store opened");
}

int ecall_put_batch(const struct account *accounts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        int64_t slot = find_slot(accounts[i].number);
        if (slot < 0 || accounts[i].number == EMPTY)
            return -1;
        struct account record = toggle_mask(accounts[i], slot);
        if (write_record(slot, &record) != 0)
            return -1;
        numbers[slot] = accounts[i].number;
    }
    return 0;
}

int ecall_get(uint64_t number, struct account *found)
{
    struct account page[PAGE_RECORDS];
    int64_t slot = find_slot(number);
    if (!found || slot < 0 || numbers[slot] == EMPTY ||
        read_page(slot - slot % PAGE_RECORDS, page) != 0)
        return -1;
    *found = toggle_mask(page[slot % PAGE_RECORDS], slot);
    return 0;
}

int64_t ecall_total_balance(void)
{
    struct account page[PAGE_RECORDS];
    int64_t total = 0;
    for (int64_t slot = 0; slot < CAPACITY; slot++) {
        if (slot % PAGE_RECORDS == 0 && read_page(slot, page) != 0)
            return -1;
        if (numbers[slot] != EMPTY)
            total += toggle_mask(page[slot % PAGE_RECORDS], slot).balance;
    }
    return total;
}
