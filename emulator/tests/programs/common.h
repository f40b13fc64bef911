// What the programs share: random numbers that the compiler cannot foresee, and a checksum to print.
#pragma once

#include <stddef.h>
#include <stdint.h>

int printf(const char *format, ...);

#define COUNT(array) (sizeof(array) / sizeof(*(array)))

static volatile uint32_t seed = 1;

static inline uint32_t random_word(void) {
    uint32_t x = seed;
    x ^= x << 13;
    x ^= x >> 17;
    x ^= x << 5;
    seed = x;
    return x;
}

static inline void fill(void *to, size_t bytes) {
    for (size_t i = 0; i < bytes; i++) {
        ((uint8_t *)to)[i] = (uint8_t)(random_word() >> 8);
    }
}

static inline void show(const char *name, const void *from, size_t bytes) {
    uint32_t hash = 2166136261U;
    for (size_t i = 0; i < bytes; i++) {
        hash = (hash ^ ((const uint8_t *)from)[i]) * 16777619U;
    }
    printf("%s %08x\n", name, (unsigned)hash);
}

#define SHOW(variable) show(#variable, &(variable), sizeof(variable))
