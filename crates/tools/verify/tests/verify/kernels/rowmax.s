# The emitted signature, for the maxima of four rows of 32.
    .text
    .globl fw_rowmax
fw_rowmax:
    li a3, 4
1:  vsetivli zero, 1, e32, m1, ta, ma
    vle32.v v8, (a1)
    li a4, 32
2:  vsetvli t0, a4, e32, m1, ta, ma
    vle32.v v16, (a0)
    vfredmax.vs v8, v16, v8
    slli t1, t0, 2
    add a0, a0, t1
    sub a4, a4, t0
    bnez a4, 2b
    vfmv.f.s ft0, v8
    fsw ft0, (a2)
    addi a1, a1, 4
    addi a2, a2, 4
    addi a3, a3, -1
    bnez a3, 1b
    li a0, 0
    ret
