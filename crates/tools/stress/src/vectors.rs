//! Random MLIR functions: reductions of every kind, and the operations around them.

use crate::{EXTENTS, pick};
use fastrand::Rng;
use std::fmt;

const FLOATS: &[&str] = &["f32", "f32", "f64"];
const INTEGERS: &[&str] = &["i8", "i16", "i32", "i64"];
/// The most in one vector, at vscale 1.
const ELEMENTS: usize = 17_000;

pub fn vectors(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let (mut dims, mut room) = (Vec::new(), ELEMENTS >> rng.u32(..7));
    for _ in 0..pick(&mut rng, &[1, 1, 2, 2, 2, 3, 4]) {
        let fitting = EXTENTS.iter().copied().filter(|n| (1..=room).contains(n));
        let extent = pick(&mut rng, &fitting.collect::<Vec<_>>());
        let scalable = extent <= 16 && room >= 8 * extent && rng.u8(..4) == 0;
        room /= extent * if scalable { 8 } else { 1 };
        dims.push(Dim { extent, scalable });
    }
    rng.shuffle(&mut dims);
    let element = if rng.bool() { pick(&mut rng, FLOATS) } else { pick(&mut rng, INTEGERS) };
    let mut writer = Writer { rng, arguments: Vec::new(), body: String::new(), values: Vec::new() };
    let first = writer.argument(Type { dims, element });
    let results: Vec<Value> = (0..writer.rng.usize(1..4)).map(|_| writer.chain(&first)).collect();
    let list = |part: fn(&Value) -> String| results.iter().map(part).collect::<Vec<_>>().join(", ");
    let (names, types) = (list(|value| value.name.clone()), list(|value| value.ty.to_string()));
    let (arguments, body) = (writer.arguments.join(", "), writer.body);
    format!("func.func @f({arguments}) -> ({types}) {{\n{body}  return {names} : {types}\n}}\n")
}

#[derive(Clone, Copy, PartialEq)]
struct Dim {
    extent: usize,
    scalable: bool,
}

#[derive(Clone, PartialEq)]
struct Type {
    dims: Vec<Dim>,
    element: &'static str,
}

impl Type {
    fn of(&self, element: &'static str) -> Type {
        Type { dims: self.dims.clone(), element }
    }

    fn along(&self, axes: &[usize]) -> Type {
        Type { dims: axes.iter().map(|&axis| self.dims[axis]).collect(), element: self.element }
    }

    fn is_float(&self) -> bool {
        self.element.starts_with('f')
    }

    fn bits(&self) -> u32 {
        self.element[1..].parse().unwrap_or_default()
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let dim = |&Dim { extent, scalable }| {
            if scalable { format!("[{extent}]x") } else { format!("{extent}x") }
        };
        match self.dims.iter().map(dim).collect::<String>() {
            dims if dims.is_empty() => f.write_str(self.element),
            dims => write!(f, "vector<{dims}{}>", self.element),
        }
    }
}

#[derive(Clone)]
struct Value {
    name: String,
    ty: Type,
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.name)
    }
}

struct Writer {
    rng: Rng,
    arguments: Vec<String>,
    body: String,
    values: Vec<Value>,
}

impl Writer {
    fn chain(&mut self, first: &Value) -> Value {
        let mut x = first.clone();
        for _ in 0..self.rng.usize(..5) {
            x = match self.rng.u8(..10) {
                0..3 => self.binary(&x),
                3 => self.unary(&x),
                4 => self.cast(&x),
                5 => {
                    let (mask, other) = (self.mask(&x), self.operand(&x.ty));
                    let text = format!("arith.select {mask}, {x}, {other} : {}, {}", mask.ty, x.ty);
                    self.define(x.ty, text)
                }
                _ if x.ty.dims.is_empty() => x,
                6 => self.rearrange(&x),
                7 => self.reduce(&x).0,
                _ => self.reduce_and_spread(&x),
            };
        }
        match self.rng.u8(..12) {
            _ if x.ty.dims.is_empty() => x,
            0 | 1 => x,
            2 => {
                let truths = self.mask(&x);
                self.reduce(&truths).0
            }
            _ => self.reduce(&x).0,
        }
    }

    fn name(&mut self, ty: Type) -> Value {
        let value = Value { name: format!("%v{}", self.values.len()), ty };
        self.values.push(value.clone());
        value
    }

    fn argument(&mut self, ty: Type) -> Value {
        let value = self.name(ty);
        self.arguments.push(format!("{value}: {}", value.ty));
        value
    }

    fn define(&mut self, ty: Type, text: String) -> Value {
        let value = self.name(ty);
        self.body += &format!("  {value} = {text}\n");
        value
    }

    fn convert(&mut self, head: String, x: &Value, ty: Type) -> Value {
        let text = format!("{head} : {} to {ty}", x.ty);
        self.define(ty, text)
    }

    /// A value so far, a constant, a broadcast or a new argument.
    fn operand(&mut self, ty: &Type) -> Value {
        let known: Vec<_> = self.values.iter().filter(|value| value.ty == *ty).cloned().collect();
        match self.rng.u8(..6) {
            0 | 1 if !known.is_empty() => known[self.rng.usize(..known.len())].clone(),
            2 if ty.element != "i1" => {
                let numbers = [["0", "1", "-1", "7"], ["0.0", "-0.0", "1.0", "-2.5"]];
                let number = pick(&mut self.rng, &numbers[usize::from(ty.is_float())]);
                let number =
                    if ty.dims.is_empty() { number.to_owned() } else { format!("dense<{number}>") };
                self.define(ty.clone(), format!("arith.constant {number} : {ty}"))
            }
            3 if !ty.dims.is_empty() => {
                let trailing: Vec<_> = (self.rng.usize(1..=ty.dims.len())..ty.dims.len()).collect();
                let small = self.operand(&ty.along(&trailing));
                self.convert(format!("vector.broadcast {small}"), &small, ty.clone())
            }
            _ => self.argument(ty.clone()),
        }
    }

    fn word(&mut self, x: &Value, floats: &'static str, integers: &'static str) -> &'static str {
        let words: Vec<_> = if x.ty.is_float() { floats } else { integers }.split(' ').collect();
        pick(&mut self.rng, &words)
    }

    fn binary(&mut self, x: &Value) -> Value {
        let op = self.word(
            x,
            "addf subf mulf mulf mulf divf maxnumf minnumf maximumf minimumf",
            "addi subi muli divsi divui remsi remui andi ori xori shli shrsi shrui maxsi minui",
        );
        let y = self.operand(&x.ty);
        let (a, b) = pick(&mut self.rng, &[(x, &y), (&y, x)]);
        self.define(x.ty.clone(), format!("arith.{op} {a}, {b} : {}", x.ty))
    }

    fn unary(&mut self, x: &Value) -> Value {
        if !x.ty.is_float() {
            return self.cast(x);
        }
        let op = self.word(x, "arith.negf math.absf math.absf math.sqrt math.exp math.log", "");
        self.define(x.ty.clone(), format!("{op} {x} : {}", x.ty))
    }

    /// A float is never bit-cast, since that would show a NaN's payload.
    fn cast(&mut self, x: &Value) -> Value {
        let ty = x.ty.of(pick(&mut self.rng, &[FLOATS, INTEGERS].concat()));
        let (wider, signed) = (ty.bits() > x.ty.bits(), usize::from(self.rng.bool()));
        let op = match (x.ty.is_float(), ty.is_float()) {
            _ if ty == x.ty => return x.clone(),
            (true, true) => ["truncf", "extf"][usize::from(wider)],
            (true, false) => ["fptoui", "fptosi"][signed],
            (false, true) if ty.bits() == x.ty.bits() && self.rng.bool() => "bitcast",
            (false, true) => ["uitofp", "sitofp"][signed],
            (false, false) if wider => ["extui", "extsi"][signed],
            (false, false) => "trunci",
        };
        self.convert(format!("arith.{op} {x}"), x, ty)
    }

    fn mask(&mut self, x: &Value) -> Value {
        let ty = x.ty.of("i1");
        let text = match self.rng.u8(..4) {
            0 => return self.operand(&ty),
            1 if !ty.dims.is_empty() => {
                let bound = |dim: &Dim| {
                    let (name, at) = (self.values.len(), self.rng.usize(..dim.extent + 2));
                    self.define(
                        Type { dims: Vec::new(), element: "index" },
                        format!("arith.constant {at} : index"),
                    );
                    format!("%v{name}")
                };
                let bounds: Vec<String> = ty.dims.iter().map(bound).collect();
                format!("vector.create_mask {} : {ty}", bounds.join(", "))
            }
            _ => {
                let test = self.word(
                    x,
                    "oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno",
                    "eq ne slt sle sgt sge ult ule ugt uge",
                );
                let (op, y) = (if x.ty.is_float() { "cmpf" } else { "cmpi" }, self.operand(&x.ty));
                format!("arith.{op} {test}, {x}, {y} : {}", x.ty)
            }
        };
        self.define(ty, text)
    }

    fn shuffled_axes(&mut self, x: &Value) -> Vec<usize> {
        let mut axes: Vec<usize> = (0..x.ty.dims.len()).collect();
        self.rng.shuffle(&mut axes);
        axes
    }

    fn rearrange(&mut self, x: &Value) -> Value {
        let (axes, dims) = (self.shuffled_axes(x), &x.ty.dims);
        match self.rng.u8(..4) {
            0 if dims.iter().all(|dim| !dim.scalable) => {
                self.convert(format!("vector.shape_cast {x}"), x, x.ty.along(&axes))
            }
            1 => {
                let at = self.rng.usize(..dims[0].extent);
                let row = Type { dims: dims[1..].to_vec(), element: x.ty.element };
                if self.rng.bool() {
                    let text = format!("vector.extract {x}[{at}] : {row} from {}", x.ty);
                    return self.define(row, text);
                }
                let text = format!(
                    "vector.insert {}, {x}[{at}] : {row} into {}",
                    self.operand(&row),
                    x.ty
                );
                self.define(x.ty.clone(), text)
            }
            _ => self.convert(format!("vector.transpose {x}, {axes:?}"), x, x.ty.along(&axes)),
        }
    }

    /// Also gives the axes: first those that were reduced, then those that are left.
    fn reduce(&mut self, x: &Value) -> (Value, Vec<usize>) {
        let kind = self.word(
            x,
            "add add add add mul maxnumf minnumf maximumf minimumf",
            "add add mul maxsi minsi maxui minui and or xor",
        );
        let mut axes = self.shuffled_axes(x);
        let count = self.rng.usize(1..=axes.len()).min(self.rng.usize(1..=axes.len()));
        axes[count..].sort_unstable();
        let (from, to) = (&x.ty, x.ty.along(&axes[count..]));
        let (seed, reduced) = (self.operand(&to), &axes[..count]);
        let mut text = match self.rng.u8(..3) {
            0 if axes.len() == 1 => format!("vector.reduction <{kind}>, {x} : {from} into {to}"),
            1 if axes.len() == 1 => {
                format!("vector.reduction <{kind}>, {x}, {seed} : {from} into {to}")
            }
            _ => {
                format!("vector.multi_reduction <{kind}>, {x}, {seed} {reduced:?} : {from} to {to}")
            }
        };
        if self.rng.u8(..4) == 0 {
            let mask = self.mask(x);
            text = format!("vector.mask {mask} {{ {text} }} : {} -> {to}", mask.ty);
        }
        (self.define(to, text), axes)
    }

    /// As in a softmax, along any axes.
    fn reduce_and_spread(&mut self, x: &Value) -> Value {
        let (total, axes) = self.reduce(x);
        let wide = self.convert(format!("vector.broadcast {total}"), &total, x.ty.along(&axes));
        let mut back: Vec<usize> = (0..axes.len()).collect();
        back.sort_unstable_by_key(|&place| axes[place]);
        let spread =
            self.convert(format!("vector.transpose {wide}, {back:?}"), &wide, x.ty.clone());
        let op = self.word(x, "subf mulf divf", "subi xori");
        self.define(x.ty.clone(), format!("arith.{op} {x}, {spread} : {}", x.ty))
    }
}
