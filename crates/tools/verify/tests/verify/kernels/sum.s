# float sum(size_t N, const float *X): in order, each strip seeded with the last.
    .text
    .globl sum
sum:
    vsetivli zero, 1, e32, m1, ta, ma
    vmv.s.x v8, zero
1:  vsetvli t0, a0, e32, m1, ta, ma
    vle32.v v16, (a1)
    vfredosum.vs v8, v16, v8
    slli t1, t0, 2
    add a1, a1, t1
    sub a0, a0, t0
    bnez a0, 1b
    vfmv.f.s fa0, v8
    ret
