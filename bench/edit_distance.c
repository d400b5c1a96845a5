/* The textbook loop over one row. ELEMENT is the type of a symbol, and DISTANCE that of a cell. */
#include <stdint.h>

static DISTANCE least(DISTANCE a, DISTANCE b) { return a < b ? a : b; }

void plain(int64_t m, int64_t n, const ELEMENT *restrict a, const ELEMENT *restrict b, DISTANCE *restrict row) {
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
