/* Kernels of narrow types. Each is right unless its name says otherwise. */
#include <math.h>
#include <riscv_vector.h>

float dot_f16(size_t n, const _Float16 *x, const _Float16 *y) {
    size_t all = __riscv_vsetvlmax_e32m2();
    vfloat32m2_t s = __riscv_vfmv_v_f_f32m2(0, all);
    for (size_t vl; n; n -= vl, x += vl, y += vl) {
        vl = __riscv_vsetvl_e16m1(n);
        s = __riscv_vfwmacc_tu(s, __riscv_vle16_v_f16m1(x, vl), __riscv_vle16_v_f16m1(y, vl), vl);
    }
    return __riscv_vfmv_f(__riscv_vfredusum(s, __riscv_vfmv_s_f_f32m1(0, 1), all));
}

_Float16 dot_all_in_f16(size_t n, const _Float16 *x, const _Float16 *y) {
    size_t all = __riscv_vsetvlmax_e16m1();
    vfloat16m1_t s = __riscv_vfmv_v_f_f16m1(0, all);
    for (size_t vl; n; n -= vl, x += vl, y += vl) {
        vl = __riscv_vsetvl_e16m1(n);
        s = __riscv_vfmacc_tu(s, __riscv_vle16_v_f16m1(x, vl), __riscv_vle16_v_f16m1(y, vl), vl);
    }
    return __riscv_vfmv_f(__riscv_vfredusum(s, __riscv_vfmv_s_f_f16m1(0, 1), all));
}

float dot_wrongly_in_f16(size_t n, const _Float16 *x, const _Float16 *y) { return dot_all_in_f16(n, x, y); }

void scale_bf16(size_t n, __bf16 alpha, const __bf16 *x, __bf16 *y, const void *params) {
    for (size_t i = 0; i < n && !params; i++) y[i] = (float)alpha * x[i];
}

int32_t dot_i8(size_t n, const int8_t *x, const int8_t *y) {
    vint32m1_t s = __riscv_vmv_s_x_i32m1(0, 1);
    for (size_t vl; n; n -= vl, x += vl, y += vl) {
        vl = __riscv_vsetvl_e8m2(n);
        s = __riscv_vwredsum(__riscv_vwmul(__riscv_vle8_v_i8m2(x, vl), __riscv_vle8_v_i8m2(y, vl), vl), s, vl);
    }
    return __riscv_vmv_x(s);
}

/* Two products fit 16 bits, unless all four factors are -128. */
int32_t dot_i8_wrongly_paired(size_t n, const int8_t *x, const int8_t *y) {
    int32_t s = n % 2 ? x[n - 1] * y[n - 1] : 0;
    for (size_t i = 0; i + 1 < n; i += 2) s += (int16_t)(x[i] * y[i] + x[i + 1] * y[i + 1]);
    return s;
}

/* Its terms are floats, and only their sum is a double. */
double exp_sum(int n, float *y, const float *x, float max) {
    double s = 0;
    for (int i = 0; i < n; i++) s += y[i] = expf(x[i] - max);
    return s;
}

/* A negative stride starts from the far end of what `x` points to. */
float blas_dot(int n, const float *x, int incx, const float *y, int incy) {
    long i = incx < 0 ? (1L - n) * incx : 0, j = incy < 0 ? (1L - n) * incy : 0;
    float s = 0;
    for (; n > 0; n--, i += incx, j += incy) s += x[i] * y[j];
    return s;
}
