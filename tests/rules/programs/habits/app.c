/* Usage: app HABIT */
#include <unistd.h>

#include "enclave_u.h"
#include "host.h"

enum { TIMES = 5000, REQUESTS = 100 };

static sgx_enclave_id_t enclave, shop;
static double timed_seconds;

int ocall_ask_shop(int item)
{
    int price = 0;
    CHECK(ecall_price(shop, &price, item));
    return price;
}

void ocall_timer_begin(void)
{
    timed_seconds -= now_seconds();
}

void ocall_timer_end(void)
{
    timed_seconds += now_seconds();
}

long ocall_append(int file, const void *line, size_t size)
{
    return write(file, line, size);
}

int ocall_age(int guest)
{
    return 18 + guest % 50;
}

int ocall_seat(int guest)
{
    return guest / 2;
}

void ocall_left(void)
{
}

void ocall_right(void)
{
}

static void serve(int request)
{
    int answer = 0;
    for (int round = 0; round < 2; round++) {
        CHECK(ecall_fault_peek(enclave, &answer));
        CHECK(ecall_fault_clear(enclave));
    }
    CHECK(ecall_depth(enclave, &answer));
    CHECK(ecall_width(enclave, &answer));
    CHECK(ecall_height(enclave, &answer));
    CHECK(ecall_serve(enclave, &answer, request));
}

int main(int argc, char **argv)
{
    const char *habit = argc > 1 ? argv[1] : "";
    enclave = create_enclave();
    if (!strcmp(habit, "order")) {
        shop = create_enclave();
        for (int item = 0; item < TIMES; item++)
            CHECK(ecall_order(enclave, item));
    } else if (!strcmp(habit, "measure")) {
        CHECK(ecall_measure(enclave, TIMES));
    } else if (!strcmp(habit, "journal")) {
        FILE *file = tmpfile();
        CHECK(ecall_journal(enclave, file ? fileno(file) : -1, TIMES));
    } else if (!strcmp(habit, "admit")) {
        CHECK(ecall_admit(enclave, TIMES));
    } else if (!strcmp(habit, "audit")) {
        CHECK(ecall_audit(enclave, TIMES));
    } else if (!strcmp(habit, "halves")) {
        CHECK(ecall_halves(enclave));
    } else {
        for (int request = 0; request < REQUESTS; request++)
            serve(request);
    }
    return 0;
}
