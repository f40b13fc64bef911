// Loops over arrays, which the compiler turns into hardware loops, pipelines and vectorises.

#include "common.h"

#define LENGTH 1000
#define SIDE 40

static uint8_t bytes[3 * LENGTH];
static int8_t signed_bytes[LENGTH];
static int16_t halves[LENGTH + 8];
static int32_t words[LENGTH];

static int clamp(int value, int least, int most) {
    if (value < least) {
        return least;
    }
    return value > most ? most : value;
}

static void pixels(int count) {
    static uint8_t blended[LENGTH];
    static uint8_t grey[LENGTH];
    static uint8_t nibbles[2 * LENGTH];
    for (int i = 0; i < count; i++) {
        blended[i] =
            (uint8_t)clamp(bytes[i] + signed_bytes[i] + ((bytes[i + 1] + bytes[i + 3] + 1) >> 1), 0, 255);
    }
    for (size_t i = 0; i < (size_t)count; i++) {
        grey[i] = (uint8_t)((77 * bytes[3 * i] + 150 * bytes[3 * i + 1] + 29 * bytes[3 * i + 2]) >> 8);
    }
    for (size_t i = 0; i < (size_t)count; i++) {
        nibbles[2 * i] = bytes[i] & 15;
        nibbles[2 * i + 1] = bytes[i] >> 4;
    }
    SHOW(blended);
    SHOW(grey);
    SHOW(nibbles);
}

static void signals(int count) {
    static int16_t filtered[LENGTH];
    static uint32_t mixed[LENGTH];
    static int32_t reversed[LENGTH];
    for (int i = 0; i < count; i++) {
        filtered[i] =
            (int16_t)clamp((halves[i] * 3 - halves[i + 1] * 70 + halves[i + 5] * 9) >> 4, -32768, 32767);
    }
    for (int i = 0; i < count; i++) {
        uint32_t word = (uint32_t)words[i];
        mixed[i] = halves[i] > 0 ? word * word : word >> (bytes[i] % 32);
    }
    for (int i = 0; i < count; i++) {
        reversed[count - 1 - i] = (int32_t)((int64_t)words[i] * halves[i] >> 16);
    }
    SHOW(filtered);
    SHOW(mixed);
    SHOW(reversed);
}

static void reductions(int count) {
    int32_t dot = 0;
    int32_t distance = 0;
    int32_t greatest = INT32_MIN;
    int64_t energy = 0;
    for (int i = 0; i < count; i++) {
        dot += bytes[i] * signed_bytes[i];
    }
    for (int i = 0; i < count; i++) {
        distance += __builtin_abs(bytes[i] - bytes[i + LENGTH]);
        greatest = words[i] > greatest ? words[i] : greatest;
    }
    for (int i = 0; i < count; i++) {
        energy += (int64_t)words[i] * halves[i];
    }
    printf("reductions %d %d %d %lld\n", (int)dot, (int)distance, (int)greatest, (long long)energy);
}

static void tables(int side) {
    static int32_t product[SIDE][SIDE];
    static uint16_t histogram[256];
    for (int row = 0; row < side; row++) {
        for (int k = 0; k < side / 2; k++) {
            for (int column = 0; column < side; column++) {
                product[row][column] += halves[row * SIDE / 2 + k] * signed_bytes[k * SIDE + column];
            }
        }
    }
    for (size_t i = 0; i < COUNT(bytes); i++) {
        histogram[bytes[i]]++;
    }
    SHOW(product);
    SHOW(histogram);
}

int main(void) {
    fill(bytes, sizeof bytes);
    fill(signed_bytes, sizeof signed_bytes);
    fill(halves, sizeof halves);
    fill(words, sizeof words);
    int count = LENGTH - (int)(random_word() % 16);
    pixels(count);
    signals(count);
    reductions(count);
    tables(SIDE - count % 2);
    return 0;
}
