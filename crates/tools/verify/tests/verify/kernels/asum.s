# float asum(size_t N, const float *X): one accumulator, and one reduction at the end.
    .text
    .globl asum
asum:
    vsetvli t0, zero, e32, m2, ta, ma
    vmv.v.i v8, 0
    beqz a0, 2f
1:  vsetvli t0, a0, e32, m2, tu, ma
    vle32.v v16, (a1)
    vfabs.v v16, v16
    vfadd.vv v8, v8, v16
    slli t1, t0, 2
    add a1, a1, t1
    sub a0, a0, t0
    bnez a0, 1b
2:  vsetvli t0, zero, e32, m2, ta, ma
    vmv.s.x v24, zero
    vfredusum.vs v24, v8, v24
    vfmv.f.s fa0, v24
    ret
