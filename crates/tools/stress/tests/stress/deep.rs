//! Programs at the limits of nesting and length fit the stack that Rust gives a new thread.

use foldwork::{Filter, Format, Options, Order, Program, Target, View};

const STACK: usize = 2 << 20;

fn on_a_new_thread(name: &'static str, text: String) {
    let work = move || {
        let mut options = Options::default();
        (options.target, options.order) = (Target::Interp, Some(Order::Any));
        let formats = [Format::C, Format::Rvv, Format::Llvm, Format::Ir];
        if name.ends_with(".mfg") {
            let filter = Filter::from_source(name, &text, &options).unwrap();
            filter.call().apply(View::new(&[0u8; 4], &[1, 1, 4])).unwrap();
            options.target = Target::Cpu;
            let filter = Filter::from_source(name, &text, &options).unwrap();
            assert!(formats.map(|format| filter.emit(format))[0].is_ok());
        } else {
            let program = Program::from_source(name, &text, &options).unwrap();
            program.call().set("X", 1).run().unwrap();
            assert!(formats.iter().all(|&format| program.call().emit(format).is_ok()));
        }
    };
    std::thread::Builder::new()
        .name(name.into())
        .stack_size(STACK)
        .spawn(work)
        .unwrap()
        .join()
        .unwrap();
}

fn around(before: &str, middle: &str, after: &str, times: usize) -> String {
    [&before.repeat(times), middle, &after.repeat(times)].concat()
}

fn blanks(comment: &str) -> String {
    let (long, spaces) = ("é".repeat(50_000), " \r\n".repeat(50_000));
    format!("{comment}{long}\n{spaces}{}", format!("{comment}\n").repeat(50_000))
}

#[test]
fn recurrences() {
    let fold = |step: String| {
        format!(
            "N = 3; input X[N]; system ((i) | 0 <= i < N) {{ s(i) = {step}; }}
             input ((i) | i = -1) : s(i) = 0; output Y[1] ((i) | i = N-1) : Y[0] = s(i);"
        )
    };
    on_a_new_thread("nested.sure", fold(around("abs(1 + 2 * ", "s(i-1) + X[i]", ")", 98)));
    on_a_new_thread("blank.sure", blanks("//") + &fold(format!("0.{}", "3".repeat(100_000))));
    on_a_new_thread("linear.sure", fold(around("", "s(i-1)", " + X[i]", 2000)));
    on_a_new_thread("term.sure", fold(around("", "s(i-1) + 2", " / X[i]", 2000)));
}

#[test]
fn vectors() {
    let link = |n: usize| format!("%v{} = arith.subf %X, %v{n} : vector<5xf32>\n", n + 1);
    let chain: String = (0..9998).map(link).collect();
    let text = format!(
        "%v0 = arith.negf %X : vector<5xf32>\n{chain}\
         %r = vector.reduction <add>, %v9998 : vector<5xf32> into f32"
    );
    on_a_new_thread("chain.mlir", blanks("//") + &text);
}

#[test]
fn filters() {
    let pixel = |value: String| format!("def result_u8 |x, y| {{ u8(vec4({value})) }}");
    on_a_new_thread("calls.mfg", pixel(around("abs(", "x", ")", 195)));
    on_a_new_thread("choices.mfg", pixel(around("ifel(x, y, ", "x", ")", 195)));
    on_a_new_thread("loops.mfg", pixel(around("rsum(0..<y) |y| { x + ", "y", " }", 30)));
    on_a_new_thread("chain.mfg", blanks("#") + &pixel(around("", "x", " - y * x", 10_000)));
}
