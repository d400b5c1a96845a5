//! The arguments that several commands share.

use crate::console::{Failure, Result};
use crate::scheduling::TypeChoice;
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use foldwork::{Call, Element, Language, Number, Options, Order, Program, Target, View};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

/// A program, and how to compile it.
#[derive(Args)]
pub(crate) struct ProgramArguments {
    /// A path, or a name from `foldwork list`
    pub(crate) program: PathBuf,
    #[command(flatten)]
    pub(crate) choices: Choices,
}

#[derive(Args)]
pub(crate) struct Choices {
    /// Set a parameter, or fill an input with a number, a list or `iota`
    #[arg(long = "set", value_name = "NAME=VALUE")]
    pub(crate) settings: Vec<Setting>,
    /// The type to compute in: f32, f64, or i32 or i64, which wrap [default: by the inputs, with
    /// integers exact]. NAME=TYPE is how an input or an output is stored, such as A=i8 or X=bf16
    #[arg(long = "type", value_name = "[NAME=]TYPE")]
    types: Vec<TypeChoice>,
    /// How far float arithmetic may be regrouped [default: tree for .sure and .py]
    #[arg(long, value_parser = word::<Order>(Order::WORDS))]
    order: Option<Order>,
    /// What runs the kernel
    #[arg(long, default_value_t, value_parser = word::<Target>(Target::WORDS))]
    target: Target,
    /// The bits in a RISC-V vector register, which sets the size of scalable vectors
    #[arg(long, value_name = "BITS")]
    vlen: Option<u32>,
    /// The RISC-V vector registers in a group: 1, 2, 4 or 8 [default: by register pressure]
    #[arg(long, value_name = "N")]
    lmul: Option<u32>,
    /// The function to take from an MLIR or a Python file that has several
    #[arg(long, value_name = "NAME")]
    func: Option<String>,
}

impl Choices {
    pub(crate) fn options(&self) -> Options {
        let mut options = Options::default();
        options.precision = self.types.iter().rev().find_map(|choice| match choice {
            TypeChoice::Arithmetic(precision) => Some(*precision),
            TypeChoice::Stored(..) => None,
        });
        options.order = self.order;
        options.target = self.target;
        options.vlen = self.vlen;
        options.lmul = self.lmul;
        options.function = self.func.clone();
        options
    }

    pub(crate) fn stored_types(&self) -> impl Iterator<Item = (String, Element)> {
        self.types.iter().filter_map(|choice| match choice {
            TypeChoice::Stored(name, element) => Some((name.clone(), *element)),
            TypeChoice::Arithmetic(_) => None,
        })
    }

    /// A call with the settings and the stored types, for a kernel that is only shown.
    pub(crate) fn shown_call<'a>(&'a self, program: &'a Program) -> Result<Call<'a>> {
        Ok(self.call(program)?.shown_as(&Vec::from_iter(self.stored_types()))?)
    }

    /// A call with the settings applied. The stored types are left to the caller.
    pub(crate) fn call<'a>(&'a self, program: &'a Program) -> Result<Call<'a>> {
        self.settings.iter().try_fold(program.call(), |call, setting| {
            match setting.integers(program)? {
                Some(list) => Ok(call.input(&setting.name, View::from(list).listed())),
                None if program.language() == Language::Python => setting.apply_as_python(call),
                None => setting.apply(call),
            }
        })
    }
}

impl ProgramArguments {
    pub(crate) fn open(&self) -> Result<Program> {
        Ok(Program::open(&self.program, &self.choices.options())?)
    }
}

#[cfg(feature = "filters")]
impl ProgramArguments {
    pub(crate) fn is_filter(&self) -> bool {
        Language::of(&self.program) == Language::Mfg
    }

    /// Prints the filter's warnings, and checks the settings against it.
    pub(crate) fn open_filter(&self, options: &Options) -> Result<foldwork::Filter> {
        if let Some((name, _)) = self.choices.stored_types().next() {
            return Err(Failure::new(format_args!("`--type {name}=TYPE` is not for a filter"))
                .note("an image has the depth of its file, and --depth sets the result's"));
        }
        let filter = foldwork::Filter::open(&self.program, options)?;
        filter.warnings().iter().for_each(crate::console::remark);
        self.filter_call(&filter).map(drop)?;
        Ok(filter)
    }

    /// A call with the settings applied.
    pub(crate) fn filter_call<'a>(
        &self,
        filter: &'a foldwork::Filter,
    ) -> Result<foldwork::FilterCall<'a>> {
        let mut settings = self.choices.settings.iter();
        Ok(settings
            .try_fold(filter.call(), |call, setting| call.set(&setting.name, &setting.text))?)
    }
}

/// Parses one of an enum's words, and lists them in the help.
pub(crate) fn word<T>(words: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = foldwork::Error> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(words).try_map(|word| word.parse::<T>())
}

/// One `--set`. A filter reads `text` by its parameter's kind.
#[derive(Clone)]
pub(crate) struct Setting {
    pub(crate) name: String,
    pub(crate) text: String,
    /// `text` as numbers, if it is a list of several.
    list: Option<List>,
}

/// A list in each form that an input may take, since a call only borrows its arrays.
#[derive(Clone)]
struct List {
    exact: Vec<Number>,
    floats: Vec<f64>,
    /// The low 64 bits of each whole number.
    integers: Vec<i64>,
    unsigned: Vec<u64>,
}

impl From<Vec<Number>> for List {
    fn from(exact: Vec<Number>) -> List {
        let low = |number: &Number| match *number {
            Number::Integer(n) => n as i64,
            float => float.to_f64() as i128 as i64,
        };
        let floats = exact.iter().map(|number| number.to_f64()).collect();
        let unsigned = exact.iter().map(|number| low(number).cast_unsigned()).collect();
        List { floats, integers: exact.iter().map(low).collect(), unsigned, exact }
    }
}

impl List {
    /// Floats, unless all are integers of one 64-bit type and floats might round one.
    fn view(&self) -> View<'_> {
        let are = |read: fn(i64) -> i128| {
            let mut pairs = self.exact.iter().zip(&self.integers);
            pairs.all(|(number, &low)| *number == Number::Integer(read(low)))
        };
        let is_large = self.floats.iter().any(|x| x.abs() >= 2f64.powi(53));
        if is_large && are(i128::from) {
            View::from(&self.integers)
        } else if is_large && are(|low| low.cast_unsigned().into()) {
            View::from(&self.unsigned)
        } else {
            View::from(&self.floats)
        }
    }
}

/// A whole number keeps all its digits, with or without `.0`. Only a float has a negative zero.
fn number(text: &str) -> Option<Number> {
    let float: f64 = text.parse().ok()?;
    let digits = text.trim_end_matches('0').strip_suffix('.').unwrap_or(text);
    let whole = digits.parse().ok().filter(|&n| n != 0 || float.is_sign_positive());
    Some(whole.map_or(Number::F64(float), Number::Integer))
}

impl FromStr for Setting {
    type Err = &'static str;

    fn from_str(typed: &str) -> std::result::Result<Setting, Self::Err> {
        let (name, text) = typed.split_once('=').ok_or("expected NAME=VALUE")?;
        let (name, text) = (name.trim().to_owned(), text.trim().to_owned());
        let items = text.trim_matches(['{', '}', '[', ']']);
        let is_list = items.contains(',') || items != text;
        let list = items.split_terminator(',').map(|item| number(item.trim()));
        let list = list.collect::<Option<Vec<_>>>().filter(|_| is_list).map(List::from);
        Ok(Setting { name, text, list })
    }
}

impl Setting {
    pub(crate) fn apply<'a>(&'a self, call: Call<'a>) -> Result<Call<'a>> {
        let Setting { name, text, list } = self;
        match (number(text), list) {
            (Some(number), _) => Ok(call.set(name, number)),
            (_, Some(list)) => Ok(call.input(name, list.view().listed())),
            _ if text == "iota" => Ok(call.iota(name)),
            _ => Err(Failure::new(format_args!(
                "--set {name}={text}: expected a number, a list such as 1,2,3, or iota"
            ))),
        }
    }

    /// In Python, `1.0` is a float and `True` a number.
    fn apply_as_python<'a>(&'a self, call: Call<'a>) -> Result<Call<'a>> {
        match (&*self.text, number(&self.text)) {
            ("True" | "False", _) => Ok(call.flag(&self.name, self.text == "True")),
            (text, Some(number)) if text.contains('.') => Ok(call.set(&self.name, number.to_f64())),
            _ => self.apply(call),
        }
    }

    /// The list, if it is for an input of integers.
    fn integers(&self, program: &Program) -> Result<Option<&[i64]>> {
        let input = program.inputs().iter().find(|input| input.name == self.name);
        let is_whole = input.and_then(|input| input.element).is_some_and(|it| !it.is_float());
        let Some(list) = self.list.as_ref().filter(|_| is_whole) else { return Ok(None) };
        // The low bits do not show whether a number fits, so each is first tried as a fill.
        for &number in &list.exact {
            program.call().set(&self.name, number).check()?;
        }
        Ok(Some(&list.integers))
    }
}

/// Splits `NAME=REST`. Text before `=` that holds a `/` or a `.` is part of a path, not a name.
pub(crate) fn split_name(typed: &OsStr) -> Option<(&str, &OsStr)> {
    let bytes = typed.as_bytes();
    let at = bytes.iter().position(|&byte| byte == b'=')?;
    let name = str::from_utf8(&bytes[..at]).ok().filter(|name| !name.contains(['/', '.']))?;
    Some((name, OsStr::from_bytes(&bytes[at + 1..])))
}

/// The same for every path to one existing file.
pub(crate) fn identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().filter(|found| found.is_file()).map(|found| (found.dev(), found.ino()))
}

/// Refuses to write `output` over `source`, which it could not be made from again.
pub(crate) fn protect(source: &Path, output: &Path) -> Result<()> {
    if identity(output).is_some_and(|output| identity(source) == Some(output)) {
        return Err(Failure::cannot_write(output, "this command reads it; choose another name"));
    }
    Ok(())
}
