/* Sums products of 512-bit numbers by Karatsuba's method, which needs two subtractions for each. */
#include <inttypes.h>

#include "enclave_u.h"
#include "host.h"
#include "mix.h"

enum { SUM_WORDS = 17, ROUND_OPERANDS = 128 };

static uint64_t sum[SUM_WORDS];

/* Adds a·b, moved up by `shift` words, to the sum; or takes it away. */
static void accumulate(const uint64_t a[HALF], const uint64_t b[HALF], int shift, int subtract)
{
    uint64_t product[SUM_WORDS] = {0};
    for (int i = 0; i < HALF; i++) {
        unsigned __int128 carry = 0;
        for (int j = 0; j < HALF; j++, carry >>= 64) {
            carry += (unsigned __int128)a[i] * b[j] + product[shift + i + j];
            product[shift + i + j] = (uint64_t)carry;
        }
        product[shift + i + HALF] = (uint64_t)carry;
    }
    unsigned __int128 carry = subtract != 0;
    for (int i = 0; i < SUM_WORDS; i++, carry >>= 64) {
        carry += (unsigned __int128)sum[i] + (subtract ? ~product[i] : product[i]);
        sum[i] = (uint64_t)carry;
    }
}

/* The middle term of a·b is low·low + high·high − (a.low − a.high)·(b.low − b.high). */
static void add_product(const number_t pair[2], const difference_t differences[2])
{
    for (int half = 0; half <= HALF; half += HALF) {
        accumulate(pair[0].words + half, pair[1].words + half, 2 * half, 0);
        accumulate(pair[0].words + half, pair[1].words + half, HALF, 0);
    }
    int same_sign = differences[0].negative == differences[1].negative;
    accumulate(differences[0].words, differences[1].words, HALF, same_sign);
}

static void add_products(sgx_enclave_id_t enclave, const number_t *operands, size_t count)
{
    difference_t differences[ROUND_OPERANDS];
    for (size_t i = 0; i < count; i += 2) {
        CHECK(ecall_subtract_halves(enclave, &differences[i], operands[i]));
        CHECK(ecall_subtract_halves(enclave, &differences[i + 1], operands[i + 1]));
        add_product(&operands[i], &differences[i]);
    }
}

int main(int argc, char **argv)
{
    uint64_t remaining = 2 * (uint64_t)size_argument(argc, argv, "products", 50000);
    sgx_enclave_id_t enclave = create_enclave();

    double start = now_seconds();
    uint64_t seed = 0;
    while (remaining) { /* NOLINT(bugprone-infinite-loop): the inner loop counts it down */
        number_t operands[ROUND_OPERANDS];
        size_t count = 0;
        for (; count < ROUND_OPERANDS && remaining; count++, remaining--)
            for (int i = 0; i < WORDS; i++)
                operands[count].words[i] = mix(seed++);
        add_products(enclave, operands, count);
    }
    print_workload_time(start);

    printf("sum of products: 0x");
    for (int i = SUM_WORDS - 1; i >= 0; i--)
        printf("%016" PRIx64, sum[i]);
    printf("\n");
    CHECK(sgx_destroy_enclave(enclave));
    return 0;
}
