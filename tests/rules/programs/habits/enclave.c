/* Each ecall has one habit on which the advice must be right. */
#include "enclave_t.h"
#include "mix.h"

static volatile int total;

static int compute(int steps)
{
    uint64_t state = (uint64_t)total;
    while (steps--)
        state = mix(state);
    return total = (int)(state & 0xff);
}

void ecall_order(int item)
{
    int price = 0;
    ocall_ask_shop(&price, item);
    total += price;
}

int ecall_price(int item)
{
    return 3 * item;
}

void ecall_measure(int rounds)
{
    while (rounds--) {
        ocall_timer_begin();
        compute(10);
        ocall_timer_end();
    }
}

void ecall_journal(int file, int lines)
{
    long written = 0;
    while (lines--)
        ocall_append(&written, file, "entry\n", 6);
}

void ecall_admit(int guests)
{
    while (guests--) {
        int age = 0, seat = 0;
        ocall_age(&age, guests);
        if (age > 17)
            ocall_seat(&seat, guests);
        total += seat;
    }
}

static __attribute__((noinline)) void count_years(int guest)
{
    int age = 0;
    ocall_age(&age, guest);
    total += age;
}

static __attribute__((noinline)) void count_rows(int guest)
{
    int seat = 0;
    ocall_seat(&seat, guest);
    total += seat / 8;
}

void ecall_audit(int guests)
{
    while (guests--) {
        count_years(guests);
        count_rows(guests);
    }
}

void ecall_halves(void)
{
    ocall_left();
    ocall_left();
    ocall_right();
}

int ecall_fault_peek(void)
{
    return total;
}

void ecall_fault_clear(void)
{
    total = 0;
}

int ecall_depth(void)
{
    return total + 1;
}

int ecall_width(void)
{
    return total + 2;
}

int ecall_height(void)
{
    return total + 3;
}

int ecall_serve(int request)
{
    total = request;
    return compute(200000);
}
