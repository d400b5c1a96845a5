/* The clock of the benchmarks, so that no interpreter stands between it and a short call. */

#include <stdint.h>
#include <time.h>

typedef intptr_t word;
typedef void function(word, word, word, word, word, word, word, word, word, word, word, word, word, word, word, word);

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

/* Seconds for one call of a function that takes integers and pointers. It ignores the spare ones. */
double time_calls(function *f, const word *a, int64_t calls) {
    const double start = now();
    for (int64_t n = 0; n < calls; n++)
        f(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13], a[14], a[15]);
    return (now() - start) / calls;
}
