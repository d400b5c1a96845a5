/* The peers of bench/rvv_library.py. Each is compiled alone, with its name defined as fw_k. */
#include <math.h>
#include <riscv_vector.h>
#include <stddef.h>
#include <stdint.h>

/* The plain loops, for clang to vectorise. */

#ifdef plain_dot_i8
int32_t plain_dot_i8(size_t n, const int8_t *x, const int8_t *y) {
    int32_t sum = 0;
    for (size_t i = 0; i < n; i++) sum += x[i] * y[i];
    return sum;
}
#endif

#ifdef plain_dot_f16
float plain_dot_f16(size_t n, const _Float16 *x, const _Float16 *y) {
    float sum = 0;
    for (size_t i = 0; i < n; i++) sum += (float)x[i] * (float)y[i];
    return sum;
}
#endif

#ifdef plain_rmsnorm
void plain_rmsnorm(size_t n, const float *x, const float *w, float *restrict y) {
    float sum = 0;
    for (size_t i = 0; i < n; i++) sum += x[i] * x[i];
    float rms = sqrtf(sum / n + 1e-5f);
    for (size_t i = 0; i < n; i++) y[i] = x[i] / rms * w[i];
}
#endif

/* exp(x) is 2^k times a polynomial in r = x - k ln 2. It serves from -87 up, as libraries' do. */
#define LEAST -87.0f
#define LOG2_E 1.44269504f
#define LN2_HIGH 0.693145752f
#define LN2_LOW 1.42860677e-6f
#define SERIES(TERM) TERM(8.36885226e-3f) TERM(4.16684013e-2f) TERM(0.166665195f) TERM(0.499999934f) TERM(1.0f) TERM(1.0f)
#define LEADING 1.38143080e-3f

#ifdef plain_softmax
/* With expf, clang would make a call for each element. */
void plain_softmax(size_t n, const float *x, float *restrict y) {
    float top = -3e38f, sum = 0;
    for (size_t i = 0; i < n; i++) top = fmaxf(top, x[i]);
    for (size_t i = 0; i < n; i++) {
        float shifted = fmaxf(x[i] - top, LEAST);
        /* A cast would be a vfcvt.rtz, on which qemu 7.2 aborts. */
        union { float number; int32_t bits; } rounded = {fmaf(shifted, LOG2_E, 0x1.8p23f)};
        int32_t k = rounded.bits - 0x4b400000;
        float r = fmaf(k, -LN2_LOW, fmaf(k, -LN2_HIGH, shifted));
        union { float number; uint32_t bits; } power = {LEADING};
#define TERM(c) power.number = fmaf(power.number, r, c);
        SERIES(TERM)
        power.bits += (uint32_t)k << 23;
        sum += y[i] = power.number;
    }
    for (size_t i = 0; i < n; i++) y[i] /= sum;
}
#endif

/* The same with intrinsics. */

#ifdef hand_dot_i8
int32_t hand_dot_i8(size_t n, const int8_t *x, const int8_t *y) {
    size_t all = __riscv_vsetvlmax_e32m8();
    vint32m8_t sums = __riscv_vmv_v_x_i32m8(0, all);
    for (size_t vl; n; n -= vl, x += vl, y += vl) {
        vl = __riscv_vsetvl_e8m2(n);
        vint16m4_t products = __riscv_vwmul(__riscv_vle8_v_i8m2(x, vl), __riscv_vle8_v_i8m2(y, vl), vl);
        sums = __riscv_vwadd_wv_tu(sums, sums, products, vl);
    }
    return __riscv_vmv_x(__riscv_vredsum(sums, __riscv_vmv_s_x_i32m1(0, 1), all));
}
#endif

#ifdef other_dot_i8
/* A reduction for each strip lets the strips be twice as long. */
int32_t other_dot_i8(size_t n, const int8_t *x, const int8_t *y) {
    vint32m1_t sum = __riscv_vmv_s_x_i32m1(0, 1);
    for (size_t vl; n; n -= vl, x += vl, y += vl) {
        vl = __riscv_vsetvl_e8m4(n);
        sum = __riscv_vwredsum(__riscv_vwmul(__riscv_vle8_v_i8m4(x, vl), __riscv_vle8_v_i8m4(y, vl), vl), sum, vl);
    }
    return __riscv_vmv_x(sum);
}
#endif

#ifdef hand_dot_f16
float hand_dot_f16(size_t n, const _Float16 *x, const _Float16 *y) {
    size_t all = __riscv_vsetvlmax_e32m8();
    vfloat32m8_t sums = __riscv_vfmv_v_f_f32m8(0, all);
    for (size_t vl; n; n -= vl, x += vl, y += vl) {
        vl = __riscv_vsetvl_e16m4(n);
        sums = __riscv_vfwmacc_tu(sums, __riscv_vle16_v_f16m4(x, vl), __riscv_vle16_v_f16m4(y, vl), vl);
    }
    return __riscv_vfmv_f(__riscv_vfredusum(sums, __riscv_vfmv_s_f_f32m1(0, 1), all));
}
#endif

#define STRIPS(lmul) for (size_t i = 0, vl; i < n && (vl = __riscv_vsetvl_e32##lmul(n - i), 1); i += vl)

#ifdef hand_rmsnorm
void hand_rmsnorm(size_t n, const float *x, const float *w, float *y) {
    size_t all = __riscv_vsetvlmax_e32m8();
    vfloat32m8_t sums = __riscv_vfmv_v_f_f32m8(0, all);
    STRIPS(m8) {
        vfloat32m8_t v = __riscv_vle32_v_f32m8(x + i, vl);
        sums = __riscv_vfmacc_tu(sums, v, v, vl);
    }
    float sum = __riscv_vfmv_f(__riscv_vfredusum(sums, __riscv_vfmv_s_f_f32m1(0, 1), all));
    float scale = 1 / sqrtf(sum / n + 1e-5f);
    STRIPS(m8) {
        vfloat32m8_t scaled = __riscv_vfmul(__riscv_vle32_v_f32m8(x + i, vl), scale, vl);
        __riscv_vse32(y + i, __riscv_vfmul(scaled, __riscv_vle32_v_f32m8(w + i, vl), vl), vl);
    }
}
#endif

#ifdef hand_softmax
void hand_softmax(size_t n, const float *x, float *y) {
    size_t all = __riscv_vsetvlmax_e32m8();
    vfloat32m8_t tops = __riscv_vfmv_v_f_f32m8(-INFINITY, all);
    STRIPS(m8) tops = __riscv_vfmax_tu(tops, tops, __riscv_vle32_v_f32m8(x + i, vl), vl);
    float top = __riscv_vfmv_f(__riscv_vfredmax(tops, __riscv_vfmv_s_f_f32m1(-INFINITY, 1), all));

    all = __riscv_vsetvlmax_e32m4();
    vfloat32m4_t sums = __riscv_vfmv_v_f_f32m4(0, all);
    STRIPS(m4) {
        vfloat32m4_t r = __riscv_vfmax(__riscv_vfsub(__riscv_vle32_v_f32m4(x + i, vl), top, vl), LEAST, vl);
        vint32m4_t k = __riscv_vfcvt_x(__riscv_vfmul(r, LOG2_E, vl), vl);
        vfloat32m4_t whole = __riscv_vfcvt_f(k, vl), power = __riscv_vfmv_v_f_f32m4(LEADING, vl);
        r = __riscv_vfnmsac(__riscv_vfnmsac(r, LN2_HIGH, whole, vl), LN2_LOW, whole, vl);
#define TERM(c) power = __riscv_vfmadd(power, r, __riscv_vfmv_v_f_f32m4(c, vl), vl);
        SERIES(TERM)
        power = __riscv_vreinterpret_f32m4(__riscv_vadd(__riscv_vreinterpret_i32m4(power), __riscv_vsll(k, 23, vl), vl));
        __riscv_vse32(y + i, power, vl);
        sums = __riscv_vfadd_tu(sums, sums, power, vl);
    }
    float scale = 1 / __riscv_vfmv_f(__riscv_vfredusum(sums, __riscv_vfmv_s_f_f32m1(0, 1), all));

    STRIPS(m8) __riscv_vse32(y + i, __riscv_vfmul(__riscv_vle32_v_f32m8(y + i, vl), scale, vl), vl);
}
#endif
