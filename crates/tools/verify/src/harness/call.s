# Calls the kernel with every register in a known state, and notes which ones it failed to preserve.
    .option norelax

# Offsets in driver.c's struct frame.
    .equ INTS, 0
    .equ FLOATS, 64
    .equ JUNK, 128
    .equ STACK, 136
    .equ STACK_WORDS, 144
    .equ RETURNED_INT, 152
    .equ RETURNED_FLOAT, 160
    .equ CLOBBERED, 168
    .equ ENTRY_SP, 176

# Each preserved register holds this plus its number.
    .equ MARK, 0x5a3c96e1d2b4f700
# Words of the caller's stack that are watched, just above the arguments.
    .equ WATCHED, 8

    .bss
    .balign 8
saved:
    .zero 8 * 29
    .equ SAVED_SP, 8 * 24
    .equ SAVED_GP, 8 * 25
    .equ SAVED_TP, 8 * 26
    .equ SAVED_RA, 8 * 27
    .equ FRAME, 8 * 28

# Sets a bit of t6 unless the two registers are equal.
    .macro compare found, wanted, bit
    beq \found, \wanted, 1f
    li t5, 1 << (\bit)
    or t6, t6, t5
1:
    .endm

    .text
    .globl fw_verify_call
fw_verify_call:
    lla t0, saved
    sd sp, SAVED_SP(t0)
    sd gp, SAVED_GP(t0)
    sd tp, SAVED_TP(t0)
    sd ra, SAVED_RA(t0)
    sd a0, FRAME(t0)
    li t1, MARK
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
    sd s\n, 8 * \n(t0)
    fsd fs\n, 8 * (12 + \n)(t0)
    addi s\n, t1, \n
    addi t2, t1, 12 + \n
    fmv.d.x fs\n, t2
    .endr

    addi sp, sp, -8 * WATCHED
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    sd t1, 8 * \n(sp)
    .endr
    ld t2, STACK(a0)
    ld t3, STACK_WORDS(a0)
    slli t3, t3, 3
    add t2, t2, t3
    sub t4, sp, t3
2:  beq sp, t4, 3f
    addi sp, sp, -8
    addi t2, t2, -8
    ld t5, (t2)
    sd t5, (sp)
    j 2b
3:  sd sp, ENTRY_SP(a0)

    ld t0, JUNK(a0)
    vsetvli t1, zero, e64, m8, ta, ma
    .irp n, 0, 8, 16, 24
    vmv.v.x v\n, t0
    .endr
    # A caller need not leave a valid vtype.
    li t1, -1
    vsetvl zero, t1, t1
    fscsr zero
    li t1, 0xffffffff00000000
    or t1, t1, t0
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
    fmv.d.x ft\n, t1
    .endr
    .irp n, 1, 2, 3, 4, 5, 6
    mv t\n, t0
    .endr
    .irp n, 7, 6, 5, 4, 3, 2, 1, 0
    fld fa\n, FLOATS + 8 * \n(a0)
    ld a\n, INTS + 8 * \n(a0)
    .endr
    ld ra, fw_verify_kernel
    jalr ra

    .globl fw_verify_return
fw_verify_return:
    lla t0, saved
    ld t4, FRAME(t0)
    sd a0, RETURNED_INT(t4)
    fsd fa0, RETURNED_FLOAT(t4)
    li t6, 0
    li t1, MARK
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
    addi t2, t1, \n
    compare s\n, t2, \n
    addi t2, t1, 12 + \n
    fmv.x.d t3, fs\n
    compare t3, t2, 12 + \n
    ld s\n, 8 * \n(t0)
    fld fs\n, 8 * (12 + \n)(t0)
    .endr
    ld t2, ENTRY_SP(t4)
    compare sp, t2, 24
    ld t2, SAVED_GP(t0)
    compare gp, t2, 25
    ld t2, SAVED_TP(t0)
    compare tp, t2, 26
    frrm t2
    compare t2, zero, 27
    ld t3, SAVED_SP(t0)
    .irp n, 1, 2, 3, 4, 5, 6, 7, 8
    ld t2, -8 * \n(t3)
    compare t2, t1, 28
    .endr
    sd t6, CLOBBERED(t4)
    mv sp, t3
    ld gp, SAVED_GP(t0)
    ld tp, SAVED_TP(t0)
    ld ra, SAVED_RA(t0)
    ret

# The handler of every signal. C needs gp and tp, which the kernel may have lost.
    .globl fw_verify_signal
fw_verify_signal:
    lla t0, saved
    ld gp, SAVED_GP(t0)
    ld tp, SAVED_TP(t0)
    tail fw_verify_stopped

    .section .note.GNU-stack, "", @progbits
