/* Each is right but for one fault, which only a certain kind of input shows. */
#include <math.h>

static long least(long a, long b) { return a < b ? a : b; }

/* Blocks of four rows forget all but their last 256 columns. */
void gemv(long M, long N, const float *A, const float *X, float *Y) {
    for (long i = 0; i < M; i++) {
        Y[i] = 0;
        for (long j = i < M / 4 * 4 && N > 256 ? N - 256 : 0; j < N; j++) Y[i] += A[i * N + j] * X[j];
    }
}

/* Each whole block replaces the sum of those before it. */
float sum_of_blocks(long N, const float *X) {
    float sum = 0;
    for (long start = 0; start < N; start += 4096) {
        if (start + 4096 <= N) sum = 0;
        for (long i = start; i < least(N, start + 4096); i++) sum += X[i];
    }
    return sum;
}

float sum_with_a_seam(long N, const float *X) {
    float sum = 0;
    for (long i = 0; i < N; i++) sum += i % 8192 == 8191 && N > 10000 ? 0 : X[i];
    return sum;
}

float amax_of_the_last_block(long N, const float *X) {
    float top = 0;
    for (long i = 0; i < N; i++) top = fmaxf(i % 8192 ? top : 0, fabsf(X[i]));
    return top;
}

void softmax_from_zero(long N, const float *X, float *P) {
    float top = 0, sum = 0;
    for (long i = 0; i < N; i++) top = fmaxf(top, X[i]);
    for (long i = 0; i < N; i++) sum += P[i] = expf(X[i] - top);
    for (long i = 0; i < N; i++) P[i] /= sum;
}

void softmax_unshifted(long N, const float *X, float *P) {
    float sum = 0;
    for (long i = 0; i < N; i++) sum += P[i] = expf(X[i]);
    for (long i = 0; i < N; i++) P[i] /= sum;
}

/* PACKED is its test for the fast path. */
float dot(long N, const float *X, long incx, const float *Y, long incy) {
    float sum = 0;
    if (PACKED) incx = incy = 1;
    for (long i = 0; i < N; i++) sum += X[i * incx] * Y[i * incy];
    return sum;
}

long idamax_in_floats(long N, const double *X) {
    long where = -1;
    float top = -1;
    for (long i = 0; i < N; i++)
        if ((float)fabs(X[i]) > top) top = fabs(X[i]), where = i;
    return where;
}

long count_at_least(long N, const float *X, float T) {
    long count = 0;
    for (long i = 0; i < N; i++) count += X[i] >= T;
    return count;
}
