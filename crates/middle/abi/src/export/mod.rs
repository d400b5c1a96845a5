//! Gives a kernel the user's prototype.
//!
//! The kernel is rewritten to take the prototype's own scalars and arrays. An [`Export`] then tells
//! a back end which argument is which, and writes the declaration and the header.

mod in_place;
mod narrow;
mod scalars;
mod strides;
mod text;

use crate::{Convention, Error, Formula, Name, Passing, Prototype};
use foldwork_ir::{
    Arena, BinaryOp, BufferId, CompareOp, Encoding, Expr, ExprId, Kernel, Role, Stmt, Stored,
    Value, VarId,
};
use scalars::Known;

/// The C function that a back end is to write.
#[derive(Clone, Debug)]
pub struct Export {
    pub name: String,
    pub arguments: Vec<Slot>,
    pub returns: Returns,
    /// The returned type, as C spells it.
    pub returned_type: String,
    /// Lines that tell its caller what each argument holds, and what it returns.
    pub about: Vec<String>,
    /// The program's names that it takes or gives.
    pub uses: Vec<String>,
    /// Structures that it takes pointers to, and knows nothing of.
    pub tags: Vec<String>,
}

/// One of its parameters.
#[derive(Clone, Debug)]
pub struct Slot {
    /// Fit for C and for C++.
    pub name: String,
    /// As C spells it, ready for the name to follow.
    pub c_type: String,
    /// Of the scalar, or of what the pointer points to.
    pub stored: Stored,
    pub is_pointer: bool,
    pub takes: Takes,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Takes {
    Nothing,
    /// The scalar's bits, or those that the pointer points to, are this parameter of the kernel's.
    Parameter(VarId),
    Array(BufferId),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Returns {
    Status,
    /// For sizes that it cannot serve it does nothing. Any other failure stops the process.
    Nothing,
    /// The same, with the one element of this output, which no loop stores. If it does nothing, it
    /// gives [`Returns::refusal`].
    Value(BufferId, Stored),
}

impl Returns {
    /// The bits of a NaN, or of -1.
    pub fn refusal(stored: Stored) -> Value {
        Value::from_bits(stored.raw_type(), if stored == Stored::Truth { 0 } else { u64::MAX })
    }
}

impl Export {
    /// Sizes, inputs and outputs, as the kernel has them; and a status.
    pub fn plain(kernel: &Kernel) -> Export {
        let convention = Convention::plain(kernel);
        let arrays = kernel.inputs().chain(kernel.outputs()).map(Takes::Array);
        let takes = kernel.params.iter().map(|var| Takes::Parameter(*var)).chain(arrays).collect();
        text::export(&convention, takes, Returns::Status, text::about(kernel, &convention, &[]))
    }

    /// `given` has the numbers of each size and input that the prototype need not take.
    pub fn bind(
        kernel: &mut Kernel,
        prototype: &Prototype,
        name: Option<&str>,
        given: &[(String, Vec<Value>)],
    ) -> Result<Export, Error> {
        let values = |name: &str| given.iter().find(|row| row.0 == name).map(|row| &row.1[..]);
        let mut convention = Convention::new(kernel, prototype, |name| values(name).is_some())?;
        convention.signature.name = text::symbol(name.unwrap_or(&convention.signature.name))?;
        let about = text::about(kernel, &convention, given);
        let arrays: Vec<BufferId> = kernel.inputs().chain(kernel.outputs()).collect();
        let mut takes = vec![Takes::Nothing; convention.arguments.len()];
        let known = Known::take(kernel, &convention, &arrays, &mut takes, values)?;
        let returns = known.give_results(kernel, &convention, &arrays, &mut takes);
        take_arrays(kernel, &convention, &arrays, &mut takes, values)?;
        narrow::sums(kernel);
        strides::apply(kernel, &known.strides(&convention, &arrays));
        let Kernel { requires, arena, .. } = kernel;
        requires.retain(|requirement| !always_holds(arena, requirement.condition));
        Ok(text::export(&convention, takes, returns, about))
    }
}

/// As does the test of a length that has been raised to 0.
fn always_holds(arena: &Arena, condition: ExprId) -> bool {
    match arena[condition] {
        Expr::Compare(CompareOp::Le, least, size) => {
            matches!(arena[size], Expr::Binary(BinaryOp::Max, _, floor) if floor == least)
        }
        other => other == Expr::Const(true.into()),
    }
}

/// Gives each array its encoding and its pointer, or else takes it out of the signature.
fn take_arrays<'v>(
    kernel: &mut Kernel,
    convention: &Convention,
    arrays: &[BufferId],
    takes: &mut [Takes],
    values: impl Fn(&str) -> Option<&'v [Value]>,
) -> Result<(), Error> {
    for (n, &buffer) in arrays.iter().enumerate() {
        let slots = convention.arguments.iter().zip(&mut *takes);
        let mut pointers = slots.filter(|(argument, _)| argument.passing == Passing::Array(n));
        let stored = convention.stored(Name::Array(n));
        let is_replaced = convention.sharers(n)[1] != n;
        if let Some((_, takes)) = pointers.next() {
            *takes = Takes::Array(buffer);
        } else if !is_replaced {
            let name = kernel.arena[buffer].name.clone();
            leave_out(kernel, buffer, values(&name).unwrap_or_default())?;
            continue;
        }
        match (stored.expect("a pointer holds it"), pointers.next()) {
            (stored, _) if n < convention.inputs => {
                if stored != Stored::As(kernel.arena[buffer].ty) {
                    kernel.set_encoding(buffer, Encoding { stored, big_endian: false });
                }
            }
            (stored, None) => kernel.set_output_encoding(buffer, stored),
            (_, Some((second, _))) => {
                return Err(Error(format!("`{}` is a second pointer to one output", second.name)));
            }
        }
    }
    for argument in &convention.arguments {
        if let (&Some(Formula::Name(Name::Array(input))), Passing::Array(output)) =
            (&argument.on_entry, argument.passing)
        {
            in_place::merge(kernel, arrays[input], arrays[output])?;
        }
    }
    Ok(())
}

/// An output becomes the kernel's own memory, and an input becomes its `values`.
fn leave_out(kernel: &mut Kernel, buffer: BufferId, values: &[Value]) -> Result<(), Error> {
    let own = kernel.arena[buffer].clone();
    kernel.arena.make_temp(buffer);
    let values: Vec<Value> = values.iter().map(|value| value.cast(own.ty)).collect();
    let table = match (own.role, &values[..]) {
        (Role::Output, _) => {
            kernel.body.insert(0, Stmt::Alloc(buffer));
            return Ok(());
        }
        (Role::Input, [_]) => None,
        (Role::Input, _) if kernel.arena.constant_length(buffer) == Some(values.len() as i64) => {
            Some(kernel.arena.new_buffer(own.name, own.ty, own.shape, Role::Table(values.clone())))
        }
        (Role::Input, _) => {
            return Err(Error(format!(
                "the kernel does not take the input `{}`, whose size varies: bind a pointer to it, \
                 or give it one number with --set",
                own.name
            )));
        }
        _ => return Ok(()),
    };
    kernel.rewrite(|arena, expr| match (expr, table) {
        (Expr::Load(from, index), Some(table)) if from == buffer => Some(arena.load(table, index)),
        (Expr::Load(from, _), None) if from == buffer => Some(arena.constant(values[0])),
        _ => None,
    });
    Ok(())
}
