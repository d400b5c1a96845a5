/* Scalar C, for the compiler to vectorise or not. */
#include <math.h>

/* Every argument by reference, and more of them than there are registers. */
float snrm2_(int a, int b, int c, int d, int e, int f, int g, const int *n, const float *x, const int *incx) {
    double sum = 0;
    for (int i = *n - 1; i >= 0; i--) sum += (double)x[i * *incx] * x[i * *incx];
    return sqrt(sum) + (a + b + c + d + e + f + g - 7);
}

float unscaled(long N, const float *X) {
    float sum = 0;
    for (long i = 0; i < N; i++) sum += X[i] * X[i];
    return sqrtf(sum);
}

float scaled(long N, const float *X) {
    float scale = 0, sum = 0;
    for (long i = 0; i < N; i++) scale = fmaxf(scale, fabsf(X[i]));
    for (long i = 0; i < N; i++) sum += X[i] / scale * (X[i] / scale);
    return scale * sqrtf(sum);
}

void softmax(long n, const float *x, float *y) {
    float top = -INFINITY, sum = 0;
    for (long i = 0; i < n; i++) top = fmaxf(top, x[i]);
    for (long i = n - 1; i >= 0; i--) sum += y[i] = expf(x[i] - top) * ERROR;
    for (long i = 0; i < n; i++) y[i] *= ERROR / sum;
}

void gemv(long M, long N, const float *A, long lda, const float *X, float *Y, long incy) {
    for (long i = 0; i < M; i++) {
        float sum = 0;
        for (long j = N - 1; j >= 0; j--) sum = fmaf(A[i * lda + j], X[j], sum);
        Y[i * incy] = sum;
    }
}

void axpy(long n, float alpha, const float *x, float *y, long incy) {
    for (long i = 0; i < n; i++) y[i * incy] += alpha * x[i];
}

void add_to(long n, const float *x, float *s) {
    for (long i = 0; i < n; i++) *s += x[i];
}

void softmax_in_base_2(long M, long N, const float *X, float *P) {
    for (; M--; X += N, P += N) {
        float top = -INFINITY, sum = 0;
        for (long i = 0; i < N; i++) top = fmaxf(top, X[i]);
        for (long i = 0; i < N; i++) sum += P[i] = exp2f((X[i] - top) * 1.44269504f);
        for (long i = 0; i < N; i++) P[i] /= sum;
    }
}

/* One sum over a window as large as the image, where the program sums each row first. */
void conv2d(long P, long Q, const float *X, const float *W, float *Y) {
    *Y = 0;
    for (long i = 0; i < P * Q; i++) *Y = fmaf(W[i], X[i], *Y);
}

float product(long N, const float *X) {
    double product = 1;
    for (long i = 0; i < N; i++) product *= X[i];
    return product;
}

int main(void) { return 1; }
