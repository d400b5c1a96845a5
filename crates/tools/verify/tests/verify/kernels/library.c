/* Right kernels, in the shapes that libraries give them. */
#include <math.h>
#include <riscv_vector.h>
#include <stddef.h>

/* Strided, counting from 1, with an index in each lane. */
long idamax_k(long n, double *x, long inc_x) {
    size_t all = __riscv_vsetvlmax_e64m4();
    vfloat64m4_t best = __riscv_vfmv_v_f_f64m4(-1, all);
    vuint64m4_t where = __riscv_vmv_v_x_u64m4(0, all);
    for (long i = 0, vl; i < n; i += vl) {
        vl = __riscv_vsetvl_e64m4(n - i);
        vfloat64m4_t v = __riscv_vfabs(__riscv_vlse64_v_f64m4(x + i * inc_x, STRIDE, vl), vl);
        vbool16_t better = __riscv_vmfgt(v, best, vl);
        where = __riscv_vadd_tumu(better, where, __riscv_vid_v_u64m4(vl), i + 1, vl);
        best = __riscv_vmerge_tu(best, best, v, better, vl);
    }
    double top = __riscv_vfmv_f(__riscv_vfredmax(best, __riscv_vfmv_s_f_f64m1(-1, 1), all));
    vbool16_t tied = __riscv_vmfeq(best, top, all);
    return __riscv_vmv_x(__riscv_vredminu(tied, where, __riscv_vmv_s_x_u64m1(-1, 1), all));
}

/* The result goes through a pointer, and the sum is kept in doubles. */
void vec_dot_f32(int n, float *s, size_t bs, const void *vx, size_t bx, const void *vy, size_t by, int nrc) {
    const float *x = vx, *y = vy;
    size_t all = __riscv_vsetvlmax_e64m8();
    vfloat64m8_t sum = __riscv_vfmv_v_f_f64m8(0, all);
    for (int i = 0, vl; i < n && nrc == 1; i += vl) {
        vl = __riscv_vsetvl_e32m4(n - i);
        sum = __riscv_vfwmacc_tu(sum, __riscv_vle32_v_f32m4(x + i, vl), __riscv_vle32_v_f32m4(y + i, vl), vl);
    }
    *s = __riscv_vfmv_f(__riscv_vfredusum(sum, __riscv_vfmv_s_f_f64m1(0, 1), all));
}
