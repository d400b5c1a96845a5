# Makes the calls that a job file lists; job.rs writes it, and describes it. No libc is needed.
# The file's name is the only argument, and `kernels` is a table of functions.

    .equ BASE, 0x1000000000
    .equ PAGE, 4096
    .equ CANARY, 0x5eed0000
    .equ NEXT, 0
    .equ KERNEL, 8
    .equ DONE, 16
    .equ STATUS, 24
    .equ RETIRED, 32
    .equ CLOBBERED, 40
    .equ GUARDS, 48
    .equ STACKED, 56
    .equ INTS, 64
    .equ FLOATS, 128
    .equ LISTS, 192

    .macro system number
    li a7, \number
    ecall
    .endm

    .option norelax
    .text
    .globl _start
_start:
    li a0, -100                     # openat(AT_FDCWD, argv[1], O_RDWR)
    ld a1, 16(sp)
    li a2, 2
    system 56
    bltz a0, fail
    mv s0, a0
    li a1, 0                        # lseek(file, 0, SEEK_END)
    li a2, 2
    system 62
    mv a1, a0                       # mmap(BASE, size, read and write, shared and fixed, file, 0)
    li a0, BASE
    li a2, 3
    li a3, 0x11
    mv a4, s0
    li a5, 0
    system 222
    bltz a0, fail
    mv s0, a0
    li a1, 0                        # RLIMIT_CPU
    mv a2, s0
    ld t0, 0(s0)
    beqz t0, 1f
    jal limit
1:  li a1, 4                        # RLIMIT_CORE
    addi a2, s0, 16
    jal limit
    ld s0, 32(s0)

next:
    beqz s0, finish
    li a2, 0
    jal protect
    sd s0, record, t0
    sd sp, outer_sp, t0
    ld t0, GUARDS(s0)
    ld t1, STACKED(s0)
    add t0, t0, t1
    slli t0, t0, 3
    add t0, t0, s0
    andi t2, t1, 1                  # the stack stays aligned to 16 bytes
    slli t2, t2, 3
    sub sp, sp, t2
    j 2f
1:  addi t0, t0, -8
    ld t2, LISTS(t0)
    addi sp, sp, -8
    sd t2, 0(sp)
    addi t1, t1, -1
2:  bnez t1, 1b
    sd sp, inner_sp, t0

    li t0, 0x7b                     # a kernel may assume nothing of the vector unit
    vsetvli t1, zero, e8, m8, ta, ma
    .irp n, 0, 8, 16, 24
    vmv.v.x v\n, t0
    .endr
    li t0, -1
    vsetvl zero, t1, t0

    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    ld a\n, INTS + 8 * \n(s0)
    fld fa\n, FLOATS + 8 * \n(s0)
    .endr
    ld t0, KERNEL(s0)
    slli t0, t0, 3
    lla t1, kernels
    add t0, t0, t1
    ld t0, 0(t0)
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
    li s\n, CANARY + \n
    fmv.d.x fs\n, s\n
    .endr
    li tp, 0
    jalr t0

    ld t2, inner_sp
    xor t2, t2, sp
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
    li t0, CANARY + \n
    fmv.x.d t1, fs\n
    xor t1, t1, t0
    xor t0, t0, s\n
    or t2, t2, t0
    or t2, t2, t1
    .endr
    ld sp, outer_sp
    ld s0, record
    sd a0, STATUS(s0)
    sd tp, RETIRED(s0)
    sd t2, CLOBBERED(s0)
    li t0, 1
    sd t0, DONE(s0)
    li a2, 3
    jal protect
    ld s0, NEXT(s0)
    j next

finish:
    li a0, 0
    system 93
fail:
    li a0, 1
    system 93

# Sets the resource a1 to the limits at a2.
limit:
    li a0, 0
    li a3, 0
    system 261
    ret

# Gives the protection a2 to the guard pages of the call at s0.
protect:
    ld t0, GUARDS(s0)
    mv t1, s0
    j 2f
1:  ld a0, LISTS(t1)
    li a1, PAGE
    system 226
    addi t1, t1, 8
    addi t0, t0, -1
2:  bnez t0, 1b
    ret

# A block's length stands before it. Both functions spoil registers, as those of a libc may.
    .globl malloc, free
malloc:
    addi a1, a0, 16
    li a0, 0
    li a2, 3
    li a3, 0x22
    li a4, -1
    li a5, 0
    system 222
    bltz a0, 1f
    sd a1, 0(a0)
    addi a0, a0, 16
    j spoil
1:  li a0, 0
    j spoil
free:
    beqz a0, spoil
    addi a0, a0, -16
    ld a1, 0(a0)
    system 215
spoil:
    .irp r, t0, t1, t2, t3, t4, t5, t6, a1, a2, a3, a4, a5, a6, a7
    li \r, -1
    fmv.d.x f\r, \r
    .endr
    .irp r, fa0, ft7, ft8, ft9, ft10, ft11
    fmv.d.x \r, t0
    .endr
    vsetvl zero, t0, t0
    ret

    .bss
    .balign 8
record:
    .zero 8
outer_sp:
    .zero 8
inner_sp:
    .zero 8
