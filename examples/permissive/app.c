/* Writes invoices and has the enclave sign them. */
#include <inttypes.h>

#include "enclave_u.h"
#include "host.h"

enum { PIN = 2468, INVOICE_ITEMS = 400, LINE_SIZE = 32 };

static sgx_enclave_id_t enclave;

void ocall_ask_for_pin(void)
{
    CHECK(ecall_enter_pin(enclave, PIN));
}

static size_t write_invoice(char *text, unsigned invoice)
{
    size_t size = 0;
    for (unsigned item = 0; item < INVOICE_ITEMS; item++) {
        double price = (invoice % 1000 + item) / 4.0;
        size += (size_t)snprintf(text + size, LINE_SIZE, "item %u: %.2f\n", item, price);
    }
    return size;
}

int main(int argc, char **argv)
{
    unsigned invoices = size_argument(argc, argv, "invoices", 60);
    enclave = create_enclave();

    double start = now_seconds();
    uint64_t combined = 0;
    for (unsigned invoice = 0; invoice < invoices; invoice++) {
        char text[INVOICE_ITEMS * LINE_SIZE];
        uint64_t signature = 0;
        CHECK(ecall_sign(enclave, &signature, text, write_invoice(text, invoice)));
        if (!signature) {
            fprintf(stderr, "invoice %u was not signed\n", invoice);
            return EXIT_FAILURE;
        }
        combined ^= signature;
    }
    CHECK(ecall_lock(enclave));
    print_workload_time(start);

    printf("combined signature: %" PRIu64 "\n", combined);
    CHECK(sgx_destroy_enclave(enclave));
    return 0;
}
