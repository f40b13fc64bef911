// Integers of every width, bit fields, and scalar floats with their conversions.

#include "common.h"

#define ROUNDS 500

// A number of any size, so that short and long paths of a division both run.
static uint64_t random_long(void) {
    uint64_t high = random_word();
    uint64_t bits = high << 32 | random_word();
    return bits >> (random_word() % 64);
}

static void integers(void) {
    static uint64_t arithmetic[ROUNDS][6];
    static uint32_t bits[ROUNDS][6];
    for (int i = 0; i < ROUNDS; i++) {
        uint64_t a = random_long();
        uint64_t b = random_long() | 1;
        uint32_t word = (uint32_t)b;
        uint64_t product = 0;
        arithmetic[i][0] = a / b + a % b;
        arithmetic[i][1] = (uint64_t)(-(int64_t)(a >> 1) / (int64_t)b);
        arithmetic[i][2] = __builtin_mul_overflow(a, b, &product) ? ~product : product;
        arithmetic[i][3] = (uint64_t)((int64_t)(int32_t)a * (int32_t)b) + a / 1000003;
        arithmetic[i][4] = (uint64_t)((int64_t)-a >> (b % 64)) ^ a << (b % 61);
        arithmetic[i][5] = (uint64_t)((int32_t)a % 7) + (uint64_t)((int16_t)a / ((int8_t)b | 1));
        bits[i][0] =
            (uint32_t)(__builtin_popcountll(a) + __builtin_clzll(b) * 64 + __builtin_ctz(word << 3 | 256));
        bits[i][1] = __builtin_bswap32(word) ^ (uint32_t)__builtin_bswap64(a);
        bits[i][2] = __builtin_rotateleft32(word, 11) + __builtin_bitreverse32(word);
        bits[i][3] = (uint32_t)__builtin_elementwise_add_sat((int32_t)a, (int32_t)word);
        bits[i][4] =
            (uint32_t)(a < b) | (uint32_t)((int8_t)a > (int8_t)b) << 1 | (uint32_t)((uint16_t)a == 1) << 2;
        bits[i][5] = (word & 0xff00ffU) | ((uint32_t)a >> 5 & 0x7fU) << 8;
    }
    SHOW(arithmetic);
    SHOW(bits);
}

static void fields(void) {
    static struct __attribute__((packed)) {
        int32_t small : 5;
        uint32_t middle : 19;
        int64_t large : 40;
        uint16_t odd;
        uint8_t last;
    } records[50];
    fill(records, sizeof records);
    for (size_t i = 1; i < COUNT(records); i++) {
        records[i].large += (int64_t)records[i - 1].small * (int32_t)records[i].middle;
        records[i].middle ^= records[i - 1].odd;
        records[i].last |= 4;
    }
    SHOW(records);
}

static void floats(void) {
    static float singles[ROUNDS][6];
    static double doubles[ROUNDS][6];
    static int64_t whole[ROUNDS][4];
    for (int i = 0; i < ROUNDS; i++) {
        float a = (float)(int32_t)random_word() / 65536;
        float b = (float)(random_long() | 1);
        double x = (double)random_long() * 1e-7;
        double y = (double)(random_word() | 1) / -3;
        singles[i][0] = a * b + a;
        singles[i][1] = a / b;
        singles[i][2] = __builtin_sqrtf(b);
        singles[i][3] = __builtin_fmaf(a, a, -b);
        singles[i][4] = __builtin_fminf(a, b) - __builtin_fabsf(a);
        singles[i][5] = (float)x * 1e-38F;
        doubles[i][0] = x * y;
        doubles[i][1] = x / y;
        doubles[i][2] = x - y + a;
        doubles[i][3] = __builtin_sqrt(x);
        doubles[i][4] = x * 1e-160 * 1e-160;
        doubles[i][5] = x > b ? x : y;
        whole[i][0] = (int32_t)a;
        whole[i][1] = (int64_t)(y * 1000);
        whole[i][2] = (uint32_t)-y;
        whole[i][3] = (int64_t)(uint64_t)(b / 4);
    }
    SHOW(singles);
    SHOW(doubles);
    SHOW(whole);
}

int main(void) {
    integers();
    fields();
    floats();
    return 0;
}
