/* The plain loops that a programmer would write. ELEMENT is float or double, and DISTANCE a cell's type. */

#include <math.h>
#include <stdint.h>

void horner(int64_t n, const ELEMENT *c, const ELEMENT *t, ELEMENT *result) {
    ELEMENT p = 0;
    for (int64_t i = n - 1; i >= 0; i--) p = p * t[0] + c[i];
    *result = p;
}

void best_run(int64_t n, const ELEMENT *x, ELEMENT *result) {
    ELEMENT run = 0, best = -INFINITY;
    for (int64_t i = 0; i < n; i++) {
        run = run + x[i] > x[i] ? run + x[i] : x[i];
        best = run > best ? run : best;
    }
    *result = best;
}

void ema(int64_t n, const ELEMENT *x, const ELEMENT *alpha, ELEMENT *result) {
    ELEMENT level = x[0];
    for (int64_t i = 0; i < n; i++) level = level * (1 - alpha[0]) + alpha[0] * x[i];
    *result = level;
}

void max_drawdown(int64_t n, const ELEMENT *x, ELEMENT *result) {
    ELEMENT peak = -INFINITY, worst = 0;
    for (int64_t i = 0; i < n; i++) {
        peak = x[i] > peak ? x[i] : peak;
        worst = peak - x[i] > worst ? peak - x[i] : worst;
    }
    *result = worst;
}

void running_sum(int64_t n, const ELEMENT *x, ELEMENT *sums) {
    ELEMENT sum = 0;
    for (int64_t i = 0; i < n; i++) sums[i] = sum += x[i];
}

static DISTANCE least(DISTANCE a, DISTANCE b) { return a < b ? a : b; }

void edit_distance(int64_t m, int64_t n, const ELEMENT *restrict a, const ELEMENT *restrict b, DISTANCE *restrict row) {
    for (int64_t j = 0; j <= n; j++) row[j] = j;
    for (int64_t i = 0; i < m; i++) {
        DISTANCE diagonal = row[0], left = row[0] = i + 1;
        for (int64_t j = 0; j < n; j++) {
            const DISTANCE above = row[j + 1];
            row[j + 1] = left = least(least(above, left) + 1, diagonal + (a[i] != b[j]));
            diagonal = above;
        }
    }
}
