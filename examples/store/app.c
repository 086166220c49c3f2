/* Updates bank accounts in an enclave's key-value store, then reads them back. */
#include <inttypes.h>
#include <unistd.h>

#include "enclave_u.h"
#include "host.h"
#include "mix.h"

enum { ACCOUNTS = 4000, BATCH = 250, PAGE_RECORDS = 64 };

int64_t ocall_lseek(int file, int64_t offset)
{
    return lseek(file, offset, SEEK_SET);
}

int64_t ocall_write(int file, const struct account *record)
{
    return write(file, record, sizeof *record);
}

int64_t ocall_read_page(int file, int64_t offset, struct account page[PAGE_RECORDS])
{
    return pread(file, page, PAGE_RECORDS * sizeof *page, offset);
}

void ocall_log(const char *message)
{
    puts(message);
}

static void require(int condition, const char *failure)
{
    if (!condition) {
        fprintf(stderr, "%s\n", failure);
        exit(EXIT_FAILURE);
    }
}

static struct account make_update(uint64_t update)
{
    struct account account = {1 + update % ACCOUNTS, (int64_t)(mix(update) % 100000), ""};
    snprintf(account.owner, sizeof account.owner, "customer %" PRIu64, account.number);
    return account;
}

int main(int argc, char **argv)
{
    unsigned updates = size_argument(argc, argv, "updates", 40000);
    FILE *file = tmpfile();
    require(file != NULL, "cannot make a temporary file");
    sgx_enclave_id_t enclave = create_enclave();
    CHECK(ecall_open(enclave, fileno(file)));

    double start = now_seconds();
    int error = 0;
    for (unsigned done = 0; done < updates;) {
        struct account batch[BATCH];
        size_t count = 0;
        while (count < BATCH && done < updates)
            batch[count++] = make_update(done++);
        CHECK(ecall_put_batch(enclave, &error, batch, count));
        require(!error, "cannot store the accounts");
    }
    struct account first;
    CHECK(ecall_get(enclave, &error, 1, &first));
    int64_t total = 0;
    CHECK(ecall_total_balance(enclave, &total));
    require(!error && total >= 0, "cannot read the accounts");
    print_workload_time(start);

    printf("%s has %" PRId64 "\ntotal balance: %" PRId64 "\n", first.owner, first.balance, total);
    CHECK(sgx_destroy_enclave(enclave));
    return 0;
}
