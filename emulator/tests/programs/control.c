// Control flow and calls: recursion, jump tables, pointers to functions, variadic calls, structs by value,
// atomics.

#include <stdarg.h>

#include "common.h"

static int queens(int size, int row, unsigned columns, unsigned left, unsigned right) {
    if (row == size) {
        return 1;
    }
    int found = 0;
    for (unsigned open = ~(columns | left | right) & ((1U << size) - 1); open != 0; open &= open - 1) {
        unsigned bit = open & -open;
        found += queens(size, row + 1, columns | bit, (left | bit) << 1, (right | bit) >> 1);
    }
    return found;
}

static uint32_t interpret(const uint8_t *code, size_t length) {
    uint32_t stack[8] = {1, 2, 3, 4, 5, 6, 7, 8};
    unsigned top = 0;
    for (size_t at = 0; at < length; at++) {
        uint32_t other = stack[(top + 1) % 8];
        switch (code[at] % 9) {
        case 0:
            stack[top] += other;
            break;
        case 1:
            stack[top] *= other | 1;
            break;
        case 2:
            stack[top] ^= other >> (code[at] % 32);
            break;
        case 3:
            top = (top + 3) % 8;
            break;
        case 4:
            at += other & 1;
            break;
        case 5:
            stack[top] -= other / (code[at] + 1U);
            break;
        case 6:
            stack[top] += other % (code[at] + 1U);
            break;
        case 7:
            stack[top] = (uint32_t)(int16_t)other + code[at];
            break;
        default:
            top = other % 8;
        }
    }
    return stack[top];
}

struct node {
    struct node *child[2];
    int16_t key;
};

static struct node *insert(struct node *tree, struct node *leaf) {
    if (tree == NULL) {
        return leaf;
    }
    struct node **side = &tree->child[leaf->key > tree->key];
    *side = insert(*side, leaf);
    return tree;
}

static uint32_t fold(const struct node *tree, uint32_t value, uint32_t (*step)(uint32_t, int)) {
    return tree == NULL ? value
                        : fold(tree->child[1], step(fold(tree->child[0], value, step), tree->key), step);
}

static uint32_t mix(uint32_t value, int key) {
    return value * 31 + (uint32_t)key;
}

static uint32_t count_odd(uint32_t value, int key) {
    return value + (key & 1);
}

struct wide {
    int64_t sum;
    double weight;
    uint8_t tag[5];
};

__attribute__((noinline)) static struct wide merge(struct wide a, int8_t bias, struct wide b, int64_t more) {
    a.sum += b.sum * bias + more;
    a.weight = a.weight / 2 + b.weight;
    a.tag[bias & 3] ^= b.tag[4];
    return a;
}

__attribute__((noinline)) static double total(int count, ...) {
    va_list list;
    va_start(list, count);
    double sum = 0;
    for (int i = 0; i < count; i++) {
        sum += va_arg(list, int);
        sum += (double)va_arg(list, long long);
        sum *= va_arg(list, double);
    }
    va_end(list);
    return sum;
}

__attribute__((noinline)) static unsigned count_primes(unsigned limit) {
    uint8_t composite[limit];
    unsigned found = 0;
    __builtin_memset(composite, 0, limit);
    for (unsigned n = 2; n < limit; n++) {
        found += !composite[n];
        for (unsigned multiple = n * n; !composite[n] && multiple < limit; multiple += n) {
            composite[multiple] = 1;
        }
    }
    return found;
}

static void atomics(void) {
    static uint64_t wide;
    static uint32_t word;
    static uint8_t bytes[4];
    for (unsigned i = 0; i < 40; i++) {
        uint32_t expected = word + i % 2;
        __atomic_compare_exchange_n(&word, &expected, random_word(), 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
        __atomic_fetch_add(&wide, (uint64_t)word << 7, __ATOMIC_ACQ_REL);
        __atomic_fetch_xor(&bytes[i % 4], (uint8_t)expected, __ATOMIC_RELAXED);
    }
    SHOW(wide);
    SHOW(bytes);
}

int main(void) {
    printf("queens %d\n", queens(7 + (int)seed, 0, 0, 0, 0));
    static uint8_t code[3000];
    fill(code, sizeof code);
    printf("interpreter %x\n", (unsigned)interpret(code, sizeof code));

    static struct node nodes[300];
    struct node *tree = NULL;
    for (size_t i = 0; i < COUNT(nodes); i++) {
        nodes[i].key = (int16_t)random_word();
        tree = insert(tree, &nodes[i]);
    }
    uint32_t (*volatile steps[])(uint32_t, int) = {mix, count_odd};
    printf("tree %x %u\n", (unsigned)fold(tree, 0, steps[0]), (unsigned)fold(tree, 0, steps[1]));

    struct wide value = {1, 0.25, {1, 2, 3, 4, 5}};
    for (int i = 0; i < 20; i++) {
        struct wide other = {(int32_t)random_word(), i, {0, 0, 0, 0, (uint8_t)random_word()}};
        value = merge(value, (int8_t)random_word(), other, -((int64_t)1 << 40));
    }
    printf("structs %lld %.17g %d\n", (long long)value.sum, value.weight, value.tag[1]);
    printf("variadic %.17g\n", total(3, 1, 1LL << 40, 0.3, -7, -5LL, 1.5, 9, 2LL, -0.001));
    printf("primes %u\n", count_primes(2000 + random_word() % 100));
    atomics();
    return 0;
}
