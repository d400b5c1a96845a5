# long iamax(long N, const float *X): the maximum of each strip, and its first place if it is new.
    .text
    .globl iamax
iamax:
    li a2, -1
    fcvt.s.w fa0, a2
    li a3, 0
    beqz a0, 3f
1:  vsetvli t0, a0, e32, m4, ta, ma
    vle32.v v16, (a1)
    vfabs.v v16, v16
    vfredmax.vs v8, v16, v16
    vfmv.f.s fa1, v8
    flt.s t2, fa0, fa1
    beqz t2, 2f
    fmv.s fa0, fa1
    vmfeq.vf v0, v16, fa1
    vfirst.m a2, v0
    add a2, a2, a3
2:  add a3, a3, t0
    slli t1, t0, 2
    add a1, a1, t1
    sub a0, a0, t0
    bnez a0, 1b
3:  mv a0, a2
    ret
