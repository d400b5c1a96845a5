//! What a prototype says of a program's types, before the program has been lowered.

use crate::signature::Parameter;
use crate::{Formula, Name, Names, Prototype};
use foldwork_ir::{BinaryOp, CompareOp, Expr, Kernel, Stored, Type};

pub struct Types {
    /// How each input is stored, where the prototype says so.
    pub inputs: Vec<Option<Stored>>,
    /// The type to compute in, if the prototype settles it.
    pub arithmetic: Option<Type>,
}

impl Prototype {
    /// For a program with these sizes, inputs and outputs. Faults are left for [`Convention::new`].
    ///
    /// [`Convention::new`]: crate::Convention::new
    pub fn types(&self, sizes: &[&str], inputs: &[&str], outputs: &[&str]) -> Types {
        let arrays = inputs.iter().chain(outputs).zip((0..).map(Name::Array));
        let names = sizes.iter().zip((0..).map(Name::Size)).chain(arrays);
        let names = Names(names.map(|(text, name)| (text.to_string(), name)).collect());
        let parameters = self.signature.iter().flat_map(|signature| &signature.parameters);
        let holder = |array: usize| {
            let mut holders = parameters.clone();
            holders.find(|it| self.held(it, &names).contains(&Formula::Name(Name::Array(array))))
        };
        let holders: Vec<_> = (0..inputs.len() + outputs.len()).map(holder).collect();
        let stored = |holder: &Option<&Parameter>| {
            let (parameter, own) = holder.map(|it| (it, it.ty.stored()))?;
            let array = holders.iter().position(|it| *it == Some(parameter))?;
            own.or_else(|| self.stated(names.text(Name::Array(array))))
        };
        let (given, results) = holders.split_at(inputs.len());
        let returned = self.signature.as_ref().and_then(|it| it.returns.stored());
        let returned = returned.filter(|_| self.bound("return") != Some("_"));
        let results: Vec<Stored> = results.iter().filter_map(stored).chain(returned).collect();
        let data = given.iter().filter(|it| it.is_some_and(|it| it.ty.is_pointer()));
        let data: Vec<Option<Stored>> = data.map(stored).collect();
        let inputs: Vec<Option<Stored>> = given.iter().map(stored).collect();
        Types { arithmetic: arithmetic(&data, &inputs, &results), inputs }
    }

    /// Gives each length that no parameter takes the least value that the others require of it. A
    /// function that counts to its argument `n` then has arrays of `n` elements.
    pub fn tie_lengths(&self, kernel: &mut Kernel) {
        let Some(signature) = &self.signature else { return };
        let names = Names::of(kernel);
        let held: Vec<Formula> =
            signature.parameters.iter().flat_map(|it| self.held(it, &names)).collect();
        let is_taken =
            |n| held.iter().any(|it| it.leaves().contains(&&Formula::Name(Name::Size(n))));
        let loose: Vec<_> =
            (0..kernel.params.len()).filter(|n| !is_taken(*n)).map(|n| kernel.params[n]).collect();
        for &length in &loose {
            let Kernel { arena, requires, .. } = &mut *kernel;
            let (own, zero) = (arena.var(length), arena.constant(0i64));
            let mut least = zero;
            requires.retain(|requirement| match arena[requirement.condition] {
                Expr::Compare(CompareOp::Le, needed, size)
                    if size == own && !arena.uses(needed, |var| loose.contains(&var)) =>
                {
                    least = arena.binary(BinaryOp::Max, least, needed);
                    arena.as_const(needed).is_some()
                }
                _ => true,
            });
            if least != zero {
                kernel.params.retain(|param| *param != length);
                kernel.rewrite(|_, expr| (expr == Expr::Var(length)).then_some(least));
            }
        }
    }

    /// What a parameter stands for: two things, if it is used in place.
    fn held(&self, parameter: &Parameter, names: &Names) -> Vec<Formula> {
        let sides = self.bound(&parameter.name).unwrap_or(&parameter.name).split(':');
        sides.filter_map(|side| Formula::parse(side, names).ok()).collect()
    }
}

/// The widest float among the arrays and the results, else among the scalars. Without one, data of
/// integers is computed on in 32 bits if that holds every input and result.
fn arithmetic(
    data: &[Option<Stored>],
    inputs: &[Option<Stored>],
    results: &[Stored],
) -> Option<Type> {
    let types = |list: &[Option<Stored>]| -> Vec<Type> {
        list.iter().flatten().map(|stored| stored.value_type()).collect()
    };
    let results: Vec<Type> = results.iter().map(|stored| stored.value_type()).collect();
    let widest_float = |types: &[Type]| types.iter().copied().filter(|ty| ty.is_float()).max();
    let float = widest_float(&[types(data), results.clone()].concat());
    if let Some(float) = float.or_else(|| widest_float(&types(inputs))) {
        return Some(float);
    } else if data.is_empty() || data.contains(&None) {
        return None;
    }
    let narrow = types(inputs).iter().all(|ty| ty.bits() < 32 || *ty == Type::I32)
        && results.iter().all(|ty| ty.bits() <= 32);
    Some(if narrow { Type::I32 } else { Type::I64 })
}
