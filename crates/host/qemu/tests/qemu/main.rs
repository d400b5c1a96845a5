use foldwork_ir::{Arguments, Kernel, Role, Type};
use foldwork_qemu::{Call, Error, Machine, Toolchain};

/// Runs `body` as `int f(const uint8_t X[4], uint8_t Y[4])`.
fn run(body: &str) -> Result<(u64, [u8; 4]), Error> {
    let mut kernel = Kernel::new("f");
    let four = kernel.arena.constant(4i64);
    kernel.arena.new_buffer("X", Type::U8, vec![four], Role::Input);
    kernel.arena.new_buffer("Y", Type::U8, vec![four], Role::Output);
    let text = format!(".text\nfw_f:\n{}\nli a0, 0\nret\n", body.replace("; ", "\n"));
    let executable = Toolchain::find()?.link(&[(&kernel, &text)])?.with_time_limit(1);
    let mut y = [0; 4];
    let arguments =
        Arguments { params: vec![], inputs: vec![&[1, 2, 3, 4]], outputs: vec![&mut y] };
    let retired = executable.run(Machine::new(128)?, &mut [Call { kernel: 0, arguments }])?;
    Ok((retired[0], y))
}

#[test]
#[ignore = "needs qemu"]
fn counts_each_instruction_of_a_loop() {
    assert_eq!(run("li t0, 1000; 1:; addi t0, t0, -1; bnez t0, 1b").unwrap().0, 2003);
}

#[test]
#[ignore = "needs qemu"]
fn agnostic_lanes_become_ones() {
    let body = "vsetivli zero, 2, e8, m1, ta, ma; vle8.v v1, (a0); \
                vsetivli zero, 4, e8, m1, ta, ma; vse8.v v1, (a1)";
    assert_eq!(run(body).unwrap(), (6, [1, 2, 255, 255]));
}

#[test]
#[ignore = "needs qemu"]
fn each_fault_is_named() {
    for (body, words) in [
        ("lb t0, 4(a0)", "outside its arrays"),
        ("li s3, 0", "must preserve"),
        ("fmv.d.x fs11, zero", "must preserve"),
        ("vadd.vv v1, v1, v1", "illegal instruction"),
        ("1:; j 1b", "out of time"),
        ("nonsense", "unrecognized opcode"),
    ] {
        let message = run(body).unwrap_err().to_string();
        assert!(message.contains(words), "{body}: {message}");
    }
}

#[test]
fn other_vector_lengths_are_refused() {
    assert!(Machine::new(2048).unwrap_err().to_string().contains("1024"));
}
