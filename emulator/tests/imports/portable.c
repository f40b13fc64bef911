// Prints what the C library and the compiler's helpers give. The host's own C library must print the same.

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

int printf(const char *format, ...);
int snprintf(char *to, size_t room, const char *format, ...);
int vsnprintf(char *to, size_t room, const char *format, va_list list);
int puts(const char *text);
int putchar(int character);
void *malloc(size_t bytes);
void *calloc(size_t count, size_t size);
void *realloc(void *block, size_t bytes);
int posix_memalign(void **block, size_t alignment, size_t bytes);
void free(void *block);
void *memmove(void *to, const void *from, size_t bytes);
void *memset(void *to, int byte, size_t bytes);
int memcmp(const void *first, const void *second, size_t bytes);
void *memchr(const void *start, int byte, size_t bytes);
size_t strlen(const char *text);
int strcmp(const char *first, const char *second);
int strncmp(const char *first, const char *second, size_t most);
char *strcpy(char *to, const char *from);
char *strncpy(char *to, const char *from, size_t bytes);
char *strncat(char *to, const char *from, size_t most);
char *strchr(const char *text, int character);
char *strrchr(const char *text, int character);
char *strstr(const char *text, const char *part);
size_t strspn(const char *text, const char *set);
char *strdup(const char *text);
int toupper(int character);
long long strtoll(const char *text, char **end, int base);
unsigned long long strtoull(const char *text, char **end, int base);
double strtod(const char *text, char **end);
void qsort(void *base, size_t count, size_t size, int (*compare)(const void *, const void *));
void *bsearch(const void *key, const void *base, size_t count, size_t size,
              int (*compare)(const void *, const void *));
char *strtok(char *text, const char *set);
char *strpbrk(const char *text, const char *set);
int *__errno_location(void);
double logb(double x);
float sinf(float x);
float powf(float x, float y);
double log2(double x);
double fmod(double x, double y);
double fma(double x, double y, double z);
double frexp(double x, int *power);
double ldexp(double x, int power);

#define COUNT(array) (sizeof(array) / sizeof(*(array)))

// Keeps the compiler from working a call out by itself.
static const char *hidden(const char *text) {
    const char *volatile copy = text;
    return copy;
}

static void print_through_list(const char *format, ...) {
    char text[24];
    va_list list;
    va_start(list, format);
    int length = vsnprintf(text, sizeof(text), format, list);
    va_end(list);
    printf("%d %s\n", length, text);
}

static void formats(void) {
    static const char *const of_integers[] = {"%d",  "%5d|", "%-5d|", "%05d",  "%+.3d", "% i", "%.0d",  "%u",
                                              "%#x", "%#8X", "%#o",   "%#.0o", "%hhd",  "%hu", "%08.3x"};
    static const char *const of_floats[] = {"%f", "%.0f", "%#.0f", "%012.3f", "%-+9.2f|", "%e", "%.0E",
                                            "%g", "%.3g", "%#.4g", "%G",      "%.17g",    "%a", "%.2a"};
    static const int integers[] = {0, 7, -1, 300, INT32_MIN};
    static const double floats[] = {0.0, -0.0, 0.5, 2.5, 1e-5, 0.0001234, 123456.5, -1e21, 1.0 / 0.0};
    for (size_t i = 0; i < COUNT(of_integers) * COUNT(integers); i++) {
        printf(of_integers[i / COUNT(integers)], integers[i % COUNT(integers)]);
        putchar('\n');
    }
    for (size_t i = 0; i < COUNT(of_floats) * COUNT(floats); i++) {
        printf(of_floats[i / COUNT(floats)], floats[i % COUNT(floats)]);
        putchar('\n');
    }
    printf("%c %lld %d %llx %*s|%-*.*s| %zu%%\n", 'x', -(1LL << 40), 3, ~0ULL, 4, "a", 4, 2, "abc",
           sizeof(int));
    print_through_list("%d %f %s", 1, 2.0, "a text that is cut short");
    printf("%d\n", snprintf(NULL, 0, hidden("%d"), 12345));
}

static void strings(void) {
    char text[16];
    const char *source = hidden("one, two, one");
    memset(text, 'x', sizeof(text));
    strncpy(text, hidden("ab"), 5);
    printf("%s %d %c\n", text, text[4], text[5]);
    puts(strncat(strcpy(text, hidden("abc")), source, 4));
    puts(memmove(text + 1, text, strlen(text) + 1));
    printf("%d %d %d %d\n", strcmp(source, "one") > 0, strncmp(source, "one", 3),
           strcmp(hidden("a"), "\xff") < 0, memcmp(source, hidden("one;"), 4) < 0);
    printf("%td %td %td %td\n", strchr(source, 'o') - source, strrchr(source, 'o') - source,
           strstr(source, "two") - source, strchr(source, 0) - source);
    printf("%d %zu %c\n", memchr(source, 't', 5) == NULL, strspn(source, "neo"), toupper(*source));
    puts(strpbrk(source, hidden("wt")));
    strcpy(text, hidden(" a,, bc,d"));
    for (const char *token = strtok(text, ", "); token; token = strtok(NULL, ", ")) {
        puts(token);
    }
}

static void numbers(void) {
    static const char *const texts[] = {" -42x", "0x1F", "0xg", "077", "+", "99999999999999999999", "-1"};
    char *end = NULL;
    for (size_t i = 0; i < COUNT(texts); i++) {
        *__errno_location() = 0;
        long long value = strtoll(texts[i], &end, 0);
        int error = *__errno_location();
        printf("%lld %d [%s] %llu\n", value, error, end, strtoull(texts[i], NULL, 10));
    }
    double value = strtod(hidden(" -1.5e3e"), &end);
    printf("%g [%s]\n", value, end);
}

static void heap(void) {
    char *block = strdup(hidden("kept"));
    // NOLINTNEXTLINE(bugprone-suspicious-realloc-usage): a failure would show in the output
    block = realloc(block, 100000);
    puts(block);
    free(block);
    for (int turn = 0; turn < 2; turn++) {
        volatile int *zeros = calloc(4, sizeof(int));
        printf("%d\n", zeros[3]);
        zeros[3] = 1;
        free((void *)zeros);
    }
    void *aligned = NULL;
    int error = posix_memalign(&aligned, 2048, 10);
    printf("%d %d\n", error, (int)((uintptr_t)aligned % 2048));
    free(aligned);
}

static int compare(const void *first, const void *second) {
    return *(const short *)first - *(const short *)second;
}

static void sorting(void) {
    short values[37];
    for (size_t count = 0; count <= COUNT(values); count += 1 + count / 4) {
        for (size_t i = 0; i < count; i++) {
            values[i] = (short)((i * 23 + count) % 41);
        }
        qsort(values, count, sizeof(short), compare);
        for (short key = 0; key < 41; key++) {
            const short *found = bsearch(&key, values, count, sizeof(short), compare);
            printf("%td ", found ? found - values : -1);
        }
        putchar('\n');
    }
}

static void divisions(void) {
    static volatile const int64_t values[] = {1, -2, 7, 1000003, INT32_MIN, INT64_MAX - 4, -123456789012345};
    for (size_t i = 0; i < COUNT(values) * COUNT(values); i++) {
        int64_t a = values[i / COUNT(values)];
        int64_t b = values[i % COUNT(values)];
        printf("%d %d %u %u ", (int32_t)a / (int32_t)b, (int32_t)a % (int32_t)b, (uint32_t)a / (uint32_t)b,
               (uint32_t)a % (uint32_t)b);
        printf("%lld %lld %llu %llu ", (long long)(a / b), (long long)(a % b),
               (unsigned long long)a / (unsigned long long)b, (unsigned long long)a % (unsigned long long)b);
        printf("%a %a %a\n", (double)a / (double)b, (double)a * (double)b, (double)((float)a / (float)b));
    }
}

static void floats(void) {
    // The last lies just above a tie of half floats, which is lost on the way through a float.
    static volatile const double values[] = {0.3, 2.0, 65519.0, 3e-7, 0x1.0020000001p0};
    for (size_t i = 0; i < COUNT(values); i++) {
        double x = values[i];
        volatile _Float16 from_double = (_Float16)x;
        volatile _Float16 from_float = (_Float16)(float)x;
        int power = 0;
        double fraction = frexp(x, &power);
        printf("%a %a %a %d %a %g ", (double)from_double, (double)from_float, fraction, power, ldexp(x, 3),
               logb(x));
        printf("%.5g %.5g %.12g %a %a ", sinf((float)x), powf((float)x, 1.5F), log2(x), fmod(x, 0.25),
               fma(x, x, -1));
        volatile _Complex double z = __builtin_complex(x, 2.0);
        volatile _Complex float w = __builtin_complex(1.0F, (float)x);
        printf("%a %.10g %.10g %.4g\n", __builtin_powi(x, (int)i - 2), __imag__(z * z), __real__(3 / z),
               __real__(3 / w));
    }
}

// At -Os these save and restore their registers through the system, the second before a tail call.
__attribute__((noinline)) static int busy(const int *values, int depth) {
    int a = values[0] * depth;
    int b = values[1] + depth;
    int c = values[2] ^ depth;
    int d = values[3] - depth;
    int e = values[4] << depth;
    int f = values[5] | depth;
    int g = values[6] & depth;
    int inner = depth > 0 ? busy(values, depth - 1) : 1;
    return (((inner ^ a) * 3 + b) * (c & 3) + (d ^ inner) - (e | inner) + (f & inner) + g * inner) % 1000;
}

__attribute__((noinline)) static int busy_then_tail_call(const int *values, const char *text) {
    int a = busy(values, 1);
    int b = busy(values, 2);
    int c = busy(values, 3);
    int d = busy(values, 4);
    int e = busy(values, 5);
    int f = busy(values, 6);
    printf("%d %d %d %d %d %d\n", a, b, c, d, e, f);
    printf("%d %d %d %d %d %d\n", f, e, d, c, b, a);
    return puts(text);
}

int main(void) {
    static int values[] = {1, 2, 3, 4, 5, 6, 7};
    formats();
    strings();
    numbers();
    heap();
    sorting();
    divisions();
    floats();
    values[0] = (int)strlen(hidden("abc"));
    return busy_then_tail_call(values, hidden("end")) < 0;
}
