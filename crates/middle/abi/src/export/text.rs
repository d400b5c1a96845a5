//! The declaration, what its caller must know, and the header.

use super::{Export, Returns, Slot, Takes};
use crate::signature::{Base, CType, c_name};
use crate::{Argument, Convention, Error, Formula, Name, Passing};
use foldwork_ir::{BinaryOp, Kernel, Stored, Type, Value, identifier};
use std::collections::HashSet;

/// Those of C, then those that C++ adds.
const KEYWORDS: &str = "alignas alignof asm auto bool break case char const constexpr continue default do \
    double else enum extern false float for goto if inline int long nullptr register restrict return \
    short signed sizeof static static_assert struct switch thread_local true typedef typeof union \
    unsigned void volatile while \
    and bitand bitor catch class compl concept decltype delete explicit export friend mutable namespace \
    new noexcept not operator or private protected public requires template this throw try typeid \
    typename using virtual xor";

pub(super) fn symbol(name: &str) -> Result<String, Error> {
    if identifier(name) != name || KEYWORDS.split(' ').any(|word| word == name) {
        let name = name.escape_debug();
        return Err(Error(format!("`{name}` cannot name a function in C and C++")));
    }
    Ok(name.to_owned())
}

/// A name that only a library's header defines gives way to the type that it stands for.
fn spell(ty: &CType, stored: Stored) -> String {
    let base = match ty.base {
        Base::Opaque if is_tag(ty) => &ty.words,
        Base::Void | Base::Opaque => "void",
        Base::ProgramFloat => c_name(stored),
        Base::Number(own) if ty.is_library_name() => {
            c_name(if own.is_half_width_float() { Stored::As(Type::U16) } else { own })
        }
        Base::Number(_) => &ty.words,
    };
    let constness = if ty.is_const && ty.is_pointer() { "const " } else { "" };
    format!("{constness}{base} {}", "*".repeat(ty.stars))
}

fn is_tag(ty: &CType) -> bool {
    matches!(ty.words.split_once(' '), Some(("struct" | "union", tag)) if identifier(tag) == tag)
}

pub(super) fn export(
    convention: &Convention,
    takes: Vec<Takes>,
    returns: Returns,
    about: Vec<String>,
) -> Export {
    let signature = &convention.signature;
    let slots =
        signature.parameters.iter().zip(&convention.arguments).zip(takes).zip(names(convention));
    let arguments = slots.map(|(((parameter, argument), takes), name)| Slot {
        name,
        c_type: spell(&parameter.ty, argument.stored),
        stored: argument.stored,
        is_pointer: parameter.ty.is_pointer(),
        takes,
    });
    let returned = convention.returned.as_ref().map_or(Stored::As(Type::F64), |it| it.0);
    let tags =
        signature.parameters.iter().filter(|it| is_tag(&it.ty)).map(|it| it.ty.words.clone());
    Export {
        name: signature.name.clone(),
        arguments: arguments.collect(),
        returns,
        returned_type: spell(&signature.returns, returned).trim_end().to_owned(),
        about: [about, outcome(returns)].concat(),
        uses: convention
            .names
            .0
            .iter()
            .filter(|row| convention.mentions(row.1))
            .map(|row| row.0.clone())
            .collect(),
        tags: tags.collect(),
    }
}

fn names(convention: &Convention) -> Vec<String> {
    let mut taken: HashSet<String> = KEYWORDS.split(' ').map(String::from).collect();
    let fit = |argument: &Argument| {
        let mut name = identifier(&argument.name);
        while !taken.insert(name.clone()) {
            name.push('_');
        }
        name
    };
    convention.arguments.iter().map(fit).collect()
}

/// A line for each argument that its type does not explain, and for each requirement.
pub(super) fn about(
    kernel: &Kernel,
    convention: &Convention,
    given: &[(String, Vec<Value>)],
) -> Vec<String> {
    let (arena, arrays): (_, Vec<_>) =
        (&kernel.arena, kernel.inputs().chain(kernel.outputs()).collect());
    let mut lines = Vec::new();
    for (argument, name) in convention.arguments.iter().zip(names(convention)) {
        let meaning = show(&argument.formula, convention);
        let Passing::Array(array) = argument.passing else {
            if meaning != name {
                let is_number = matches!(argument.formula, Formula::Number(_));
                lines
                    .push(format!("  {name} is {}", if is_number { "not read" } else { &meaning }));
            }
            continue;
        };
        let shape =
            arena[arrays[array]].shape.iter().map(|&extent| format!("[{}]", arena.show(extent)));
        let role = if array < convention.inputs { "input " } else { "output" };
        let mut line = format!("  {role} {name}{}", shape.collect::<String>());
        let sharable = kernel.in_place.iter().filter(|pair| pair.0 == arrays[array]);
        let sharable: Vec<String> = sharable.map(|pair| identifier(&arena[pair.1].name)).collect();
        match &argument.on_entry {
            Some(input @ Formula::Name(_)) => {
                line += &match show(input, convention) {
                    input if input == meaning => ", which is updated in place".into(),
                    input => format!(", which is {input} on entry and {meaning} on return"),
                }
            }
            _ if !sharable.is_empty() => {
                line += &format!(", which may be the very array {}", sharable.join(" or "))
            }
            _ => {}
        }
        lines.push(line);
    }
    for (name, values) in given {
        if let (Some(found), [value]) = (convention.names.find(name), &values[..])
            && !convention.mentions(found)
        {
            lines.push(format!("  {name} is always {value}"));
        }
    }
    let is_taken = |var| {
        (0..kernel.params.len())
            .any(|n| kernel.params[n] == var && convention.mentions(Name::Size(n)))
    };
    let requirements = kernel.requires.iter().filter(|it| arena.uses(it.condition, is_taken));
    lines.extend(requirements.map(|requirement| format!("  needs  {}", requirement.text)));
    lines.push(String::new());
    lines.push(
        "Arrays are row-major, at any element alignment, and outputs overlap nothing else.".into(),
    );
    if !convention.strided().is_empty() {
        lines.push(
            "Strides count elements. As in BLAS, a negative one starts from the far end.".into(),
        );
    }
    if let Some((_, formula)) =
        convention.returned.as_ref().filter(|_| !convention.returns_status())
    {
        lines.push(format!("It returns {}.", show(formula, convention)));
    } else if convention.returns_status() && kernel.late_requirements().next().is_some() {
        lines.push(
            "It returns 3 or more if a size or an index that it works out is not allowed.".into(),
        );
    }
    // Users' names are in these, so nothing that could end a comment or a line may stay.
    let is_unsafe = |c: char| c.is_control() || "\\?".contains(c);
    lines
        .iter()
        .map(|line| line.replace(is_unsafe, " ").replace("*/", "* /").replace("/*", "/ *"))
        .collect()
}

fn outcome(returns: Returns) -> Vec<String> {
    let result = match returns {
        Returns::Status => {
            return vec![
                "It returns 0; or 1 for sizes that it cannot serve, 2 if memory runs out.".into(),
            ];
        }
        Returns::Nothing => String::new(),
        Returns::Value(_, stored) if stored.value_type().is_float() => ", and returns NaN".into(),
        Returns::Value(_, stored) => format!(", and returns {}", Returns::refusal(stored)),
    };
    vec![
        format!("For sizes that it cannot serve it writes nothing{result}."),
        "It has no status, so any other failure, such as a lack of memory, is a trap.".into(),
    ]
}

fn show(formula: &Formula, convention: &Convention) -> String {
    match formula {
        Formula::Number(number) => number.to_string(),
        Formula::Name(name) => identifier(convention.names.text(*name)),
        Formula::Stride(array) => {
            format!("the stride of {}", identifier(convention.names.text(Name::Array(*array))))
        }
        Formula::Binary(op, operands) => {
            let [a, b] = [0, 1].map(|n| match &operands[n] {
                inner @ Formula::Binary(..) => format!("({})", show(inner, convention)),
                leaf => show(leaf, convention),
            });
            let sign = match op {
                BinaryOp::Add => '+',
                BinaryOp::Sub => '-',
                BinaryOp::Mul => '*',
                _ => '/',
            };
            format!("{a} {sign} {b}")
        }
    }
}

impl Export {
    /// The prototype, without a semicolon.
    pub fn declaration(&self) -> String {
        let parameters: Vec<String> =
            self.arguments.iter().map(|it| format!("{}{}", it.c_type, it.name)).collect();
        let parameters = if parameters.is_empty() { "void".into() } else { parameters.join(", ") };
        format!("{} {}({parameters})", self.returned_type, self.name)
    }

    /// What C or C++ needs, beyond `stdint.h`, before it can read the declaration.
    pub fn preamble(&self) -> String {
        let mut words = self.arguments.iter().map(|it| &it.c_type).chain([&self.returned_type]);
        let mut text = String::new();
        if words.clone().any(|ty| ty.contains("size_t") || ty.contains("ptrdiff_t")) {
            text += "#include <stddef.h>\n";
        }
        if words.any(|ty| ty.split(' ').any(|word| word == "bool")) {
            text += "#include <stdbool.h>\n";
        }
        text + &self.tags.iter().map(|tag| format!("{tag};\n")).collect::<String>()
    }

    /// For C and C++.
    pub fn header(&self) -> String {
        let guard = format!("FOLDWORK_{}_H", self.name);
        let about: String = self
            .about
            .iter()
            .map(|line| format!("{}\n", format!(" * {line}").trim_end()))
            .collect();
        format!(
            "/* Written by Foldwork. */\n#ifndef {guard}\n#define {guard}\n\n#include <stdint.h>\n{}\n\
             #ifdef __cplusplus\nextern \"C\" {{\n#endif\n\n/*\n{about} */\n{};\n\n\
             #ifdef __cplusplus\n}}\n#endif\n\n#endif\n",
            self.preamble(),
            self.declaration(),
        )
    }
}
