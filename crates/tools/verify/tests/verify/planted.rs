//! A right kernel with one fault planted in it gets that verdict, and no other.

use crate::{ASUM, IAMAX, LIBRARY, PLAIN, ROWMAX, SUM, compile, judge, once, request, rows, says};
use foldwork_ir::Order;
use foldwork_verify::{Assumption, Kind, Objects, Report, Request, Verdict};

const FLOAT: &str = "float f(size_t N, const float *X)";
const INDEX: &str = "long f(long N, const float *X)";

fn plant(kernel: &str, edits: &[(&str, &str)]) -> Objects {
    let edit = |text: String, (right, wrong): &(&str, &str)| {
        assert!(text.contains(right), "{right}");
        text.replacen(right, wrong, 1)
    };
    compile("kernel.s", &edits.iter().fold(kernel.to_owned(), edit), "").unwrap()
}

#[track_caller]
fn asum(edits: &[(&str, &str)], faults: &[Kind]) -> Report {
    let request = request("asum", Order::Any, FLOAT, "");
    let request = if faults == [Kind::Vlen] { request } else { once(request) };
    judge(&plant(ASUM, edits), &request, faults)
}

#[test]
#[ignore = "needs qemu"]
fn a_maximum_that_starts_from_zero() {
    let kernel = plant(ROWMAX, &[("vle32.v v8, (a1)", "vmv.s.x v8, zero")]);
    let mut request = request(&rows("maxnumf"), Order::Any, "", "");
    request.settings.push(("acc".into(), vec![f32::NEG_INFINITY.into()]));
    says(
        &judge(&kernel, &request, &[Kind::Seed]),
        &["starts from 0.0", "found result0 = [0.0, 0.0, 0.0, 0.0]"],
    );
}

#[test]
#[ignore = "needs qemu"]
fn an_accumulator_that_is_ignored_or_counted_in_every_lane() {
    let lowest = ("vle32.v v8, (a1)", "li t0, 0xff800000\nvmv.s.x v8, t0");
    let widest = |kind| once(request(&rows(kind), Order::Any, "", ""));
    let finite = Request { assumptions: vec![Assumption::Finite], ..widest("maxnumf") };
    says(&judge(&plant(ROWMAX, &[lowest]), &finite, &[Kind::Seed]), &["starts from -inf"]);
    let lanes = "flw ft0, (a1)\nvsetivli zero, 4, e32, m1, ta, ma\nvfmv.v.f v9, ft0\nvmv.s.x v8, zero\nvfredusum.vs v8, v9, v8";
    let kernel = plant(ROWMAX, &[("vle32.v v8, (a1)", lanes), ("vfredmax", "vfredusum")]);
    says(&judge(&kernel, &widest("add"), &[Kind::Seed]), &["counted 4 times"]);
}

#[test]
#[ignore = "needs qemu"]
fn a_kernel_of_another_signature() {
    let request = once(request("asum", Order::Any, "", ""));
    let report = judge(&plant(ASUM, &[]), &request, &[Kind::Value]);
    says(&report, &["unwritten", "give it with --signature"]);
    assert!(!report.to_string().contains("--bind"), "{report}");
}

#[test]
#[ignore = "needs qemu"]
fn a_seed_reset_in_each_strip() {
    let kernel =
        plant(SUM, &[("vfredosum.vs v8, v16, v8", "vmv.s.x v8, zero\nvfredosum.vs v8, v16, v8")]);
    let report = judge(&kernel, &request("sum", Order::Any, FLOAT, ""), &[Kind::SeedReset]);
    says(
        &report,
        &[
            "N = 5, VLEN 128 X = [1.0, 2.0, 3.0, 4.0, 5.0] expected return = 15.0 found return = 5.0",
        ],
    );
}

#[test]
#[ignore = "needs qemu"]
fn a_reset_that_the_widest_machine_hides() {
    let kernel = plant(
        ROWMAX,
        &[("vfredmax.vs v8, v16, v8", "vfredmax.vs v8, v16, v9"), ("vle32.v v8", "vle32.v v9")],
    );
    says(
        &judge(&kernel, &request(&rows("maxnumf"), Order::Any, "", ""), &[Kind::SeedReset]),
        &["at VLEN 128, 256, 512 smallest"],
    );
}

#[test]
#[ignore = "needs qemu"]
fn an_assumed_vlen() {
    let report = asum(&[("slli t1, t0, 2", "li t1, 32")], &[Kind::Vlen]);
    says(&report, &["right only at VLEN 128,", "N = 17, VLEN 256"]);
}

#[test]
#[ignore = "needs qemu"]
fn a_missing_tu_beside_a_wrong_seed_and_a_clobbered_register() {
    let edits =
        [("tu", "ta"), ("vmv.s.x v24, zero", "li s3, 0x3f800000\nvmv.s.x v24, s3\nfmv.s fs1, fa0")];
    let report = asum(&edits, &[Kind::Seed, Kind::Tail, Kind::Clobber]);
    says(&report, &["needs `tu`", "starts from 1.0", "It changes s3, fs1,"]);
}

#[test]
#[ignore = "needs qemu"]
fn a_missing_mu() {
    let edits =
        [("vfabs.v v16, v16", "fmv.w.x ft0, zero\nvmflt.vf v0, v16, ft0\nvfneg.v v16, v16, v0.t")];
    says(&asum(&edits, &[Kind::Tail]), &["needs `mu`"]);
}

#[test]
#[ignore = "needs qemu"]
fn an_accumulator_that_is_never_cleared() {
    asum(&[("vmv.v.i v8, 0", "")], &[Kind::Uninitialised, Kind::Empty]);
}

#[test]
#[ignore = "needs qemu"]
fn a_seed_that_is_lost_at_vl_0_unless_that_is_assumed_away() {
    let kernel = plant(SUM, &[("vsetivli zero, 1,", "vsetvli t0, a0,")]);
    let mut request = once(request("sum", Order::Any, FLOAT, ""));
    says(&judge(&kernel, &request, &[Kind::Empty]), &["N = 0", "At vl = 0"]);
    request.assumptions.push(Assumption::Nonempty);
    judge(&kernel, &request, &[]);
}

#[test]
#[ignore = "needs qemu"]
fn a_nan_that_is_dropped() {
    let (kernel, mut request) =
        (plant(ROWMAX, &[]), request(&rows("maximumf"), Order::Any, "", ""));
    says(&judge(&kernel, &request, &[Kind::Nan]), &["vcpop"]);
    request.assumptions.push(Assumption::Finite);
    judge(&kernel, &request, &[]);
}

#[test]
#[ignore = "needs qemu"]
fn the_last_of_equal_strips() {
    let report = judge(
        &plant(IAMAX, &[("flt.s", "fle.s")]),
        &request("iamax", Order::Any, INDEX, ""),
        &[Kind::Tie],
    );
    says(&report, &["N = 17, VLEN 128", "takes a later one"]);
}

#[test]
#[ignore = "needs qemu"]
fn another_order() {
    let report = judge(
        &plant(ASUM, &[]),
        &once(request("asum", Order::Sequential, FLOAT, "")),
        &[Kind::Order],
    );
    says(&report, &["within the error bound"]);
    let request = once(request("sum", Order::Sequential, FLOAT, ""));
    let report = judge(&plant(SUM, &[("vfredosum", "vfredusum")]), &request, &[]);
    assert!(
        report.verdicts.iter().any(|it| matches!(it, (Kind::Order, Verdict::Unproven(_)))),
        "{report}"
    );
}

#[test]
#[ignore = "needs qemu"]
fn a_read_past_the_end() {
    let whole =
        "vsetvli t2, zero, e32, m2, ta, ma\nvle32.v v16, (a1)\nvsetvli t0, a0, e32, m2, tu, ma";
    says(
        &asum(&[("vle32.v v16, (a1)", whole)], &[Kind::Read]),
        &["N = 1,", "reads X[1], past the end", "`vle32.v v16,(a1)` at asum+"],
    );
}

#[test]
#[ignore = "needs qemu"]
fn a_write_to_the_input() {
    says(
        &asum(&[("vfadd.vv", "vse32.v v16, (a1)\nvfadd.vv")], &[Kind::Write]),
        &["writes X[0], which is an input"],
    );
}

#[test]
#[ignore = "needs qemu"]
fn a_hang() {
    let request = once(request("asum", Order::Any, FLOAT, ""));
    let kernel = plant(ASUM, &[("bnez a0, 1b", "bgez a0, 1b")]);
    says(
        &judge(&kernel, &request, &[Kind::Hang]),
        &["N = 1,", "untested NaN rule: another fault hides it"],
    );
}

#[test]
#[ignore = "needs qemu"]
fn a_kernel_that_cannot_return() {
    says(&asum(&[("    ret\n", "")], &[Kind::Crash]), &["no `ret`"]);
    for loss in ["jal 3f\n3: ret\n", "li ra, 0\nret\n"] {
        says(&asum(&[("ret\n", loss)], &[Kind::Clobber]), &["It overwrites ra"]);
    }
}

#[test]
#[ignore = "needs qemu"]
fn an_index_that_counts_from_one_always_or_once() {
    let request = once(request("iamax", Order::Any, INDEX, ""));
    let hints = |ending| {
        let kernel = plant(IAMAX, &[("mv a0, a2", ending)]);
        let report = crate::verify(&kernel, &request).unwrap();
        let (_, failure) = report.failures().find(|(kind, _)| *kind == Kind::Value).unwrap();
        failure.cause.contains("return=I+1")
    };
    assert!(hints("addi a0, a2, 1"));
    assert!(!hints("addi t0, a2, -2\nseqz t0, t0\nadd a0, a2, t0"));
}

#[test]
#[ignore = "needs qemu"]
fn a_vector_instruction_before_any_vsetvli() {
    let request = once(request("sum", Order::Any, FLOAT, ""));
    let kernel = plant(SUM, &[("vsetivli zero, 1, e32, m1, ta, ma", "")]);
    says(
        &judge(&kernel, &request, &[Kind::Crash]),
        &["illegal instruction, in `vmv.s.x v8,zero` at sum"],
    );
}

#[test]
#[ignore = "needs qemu"]
fn a_dropped_tail() {
    says(
        &asum(&[("beqz a0, 2f", "andi a0, a0, -4\nbeqz a0, 2f")], &[Kind::Value]),
        &["last whole strip of 4"],
    );
}

#[test]
#[ignore = "needs qemu"]
fn a_pointer_that_stays_and_a_magnitude_that_is_not_taken() {
    let stays = plant(ASUM, &[("slli t1, t0, 2", "li t1, 0")]);
    let request = Request { least_vlen: Some(512), ..request("asum", Order::Any, FLOAT, "") };
    says(&judge(&stays, &request, &[Kind::Value]), &["N = 33, VLEN 512", "between strips"]);
    says(&asum(&[("vfabs.v v16, v16", "")], &[Kind::Value]), &["X = [-2.0]", "on negative ones"]);
}

#[test]
#[ignore = "needs qemu and clang"]
fn a_tie_that_goes_to_the_first_lane_of_the_widest_strip() {
    let kernel = compile(
        "k.c",
        &LIBRARY
            .replace(
                "__riscv_vredminu(tied, where, __riscv_vmv_s_x_u64m1(-1, 1), all)",
                "__riscv_vslidedown(where, __riscv_vfirst(tied, all), all)",
            )
            .replace("64m4", "64m8")
            .replace("vbool16", "vbool8"),
        "-DSTRIDE=8",
    )
    .unwrap();
    let mut request = request(
        "iamax",
        Order::Any,
        "long idamax_k(long n, double *x, long inc_x)",
        "inc_x=1 return=I+1",
    );
    request.assumptions = vec![Assumption::Finite, Assumption::Nonempty];
    says(&judge(&kernel, &once(request), &[Kind::Tie]), &["N = 129,", "takes a later one"]);
}

#[test]
#[ignore = "needs qemu and clang"]
fn a_stride_that_is_ignored() {
    let request = request(
        "iamax",
        Order::Any,
        "long idamax_k(long n, double *x, long inc_x)",
        "inc_x=stride(X) return=I+1",
    );
    let request = once(request);
    says(
        &judge(&compile("k.c", LIBRARY, "-DSTRIDE=8").unwrap(), &request, &[Kind::Stride]),
        &["N = 2, stride(X) = 2"],
    );
}

#[test]
#[ignore = "needs qemu and clang"]
fn norms_that_overflow_or_divide_by_their_scale() {
    let kernels = compile("k.c", PLAIN, "-DERROR=1").unwrap();
    let norm = |name| {
        once(request("nrm2_safe", Order::Any, &format!("float {name}(long N, const float *X)"), ""))
    };
    judge(&kernels, &norm("unscaled"), &[Kind::Range]);
    judge(&kernels, &norm("scaled"), &[Kind::Infinity, Kind::Zero]);
}
