//! What the emitted text says.

use crate::loops::fold;
use crate::{analysed, mlir};
use foldwork_ir::{Order, Type};

fn emit(text: &str, order: Option<Order>) -> String {
    crate::module(&analysed(mlir(text, order)))
}

#[test]
fn a_row_is_one_intrinsic_with_the_flags_that_were_given() {
    let rows = [
        ("add", "none", "4xf32", "call float @llvm.vector.reduce.fadd.v4f32(float %"),
        ("add", "reassoc", "4xf32", "call reassoc float @llvm.vector.reduce.fadd.v4f32(float %"),
        ("add", "none", "[4]xf64", "call double @llvm.vector.reduce.fadd.nxv4f64("),
        ("mul", "fast", "8xf32", "call reassoc nnan float @llvm.vector.reduce.fmul.v8f32("),
        ("maxnumf", "none", "32xf32", "call float @llvm.vector.reduce.fmax.v32f32("),
        ("maximumf", "none", "4xf32", "call float @llvm.vector.reduce.fmaximum.v4f32("),
        ("minimumf", "nnan", "4xf32", "call nnan float @llvm.vector.reduce.fminimum.v4f32("),
        ("maxui", "none", "16xi8", "call i8 @llvm.vector.reduce.umax.v16i8("),
        ("minsi", "none", "[2]xi64", "call i64 @llvm.vector.reduce.smin.nxv2i64("),
    ];
    for (kind, flags, shape, call) in rows {
        let element = shape.rsplit('x').next().unwrap();
        let text = emit(
            &format!(
                "%r = vector.reduction <{kind}>, %x, %a fastmath<{flags}> : vector<{shape}> into {element}"
            ),
            None,
        );
        assert!(text.contains(call), "{text}");
        assert_eq!(text.matches("@llvm.vector.reduce").count(), 2, "{text}");
        assert_eq!(text.contains("reassoc"), call.contains("reassoc"), "{text}");
    }
}

#[test]
fn only_any_order_is_reassociated() {
    for order in [Order::Sequential, Order::Tree, Order::Any] {
        let kernel = analysed(fold(Type::F32, &[0f32.into()], order, |s, x, _| vec![s[0] + x * x]));
        let text = crate::module(&kernel);
        assert!(text.contains("define i32 @fw_fold(i64 %N, ptr %X, ptr %R)"), "{text}");
        assert!(text.contains("@llvm.vector.reduce.fadd"), "{text}");
        assert_eq!(text.contains("reassoc"), order == Order::Any, "{text}");
    }
}

#[test]
fn names_stay_distinct_identifiers() {
    let text = emit("func.func @\"a b\\0A\"(%0: f32, %_0: f32) -> f32 { return %0 : f32 }", None);
    assert!(text.contains("define i32 @fw_a_b_0A(ptr %_0, ptr %_0.1, ptr %result0)"), "{text}");
}
