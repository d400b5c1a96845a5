//! The right side of a binding: a number, a name of the program, or integer arithmetic on them.

use crate::Error;
use foldwork_ir::{BinaryOp, Kernel, Value, identifier};

const MOST_BYTES: usize = 200;

/// Something of the program's, by its position.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Name {
    Size(usize),
    /// The inputs, then the outputs.
    Array(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Formula {
    Number(Value),
    Name(Name),
    /// The distance between an array's elements, or its rows if it has more than one axis.
    Stride(usize),
    Binary(BinaryOp, Box<[Formula; 2]>),
}

/// The program's names, in the order of its emitted signature.
pub struct Names(pub Vec<(String, Name)>);

impl Names {
    pub fn of(kernel: &Kernel) -> Names {
        let arena = &kernel.arena;
        let sizes = kernel
            .params
            .iter()
            .enumerate()
            .map(|(n, var)| (arena[*var].name.clone(), Name::Size(n)));
        let arrays = kernel.inputs().chain(kernel.outputs()).enumerate();
        Names(sizes.chain(arrays.map(|(n, id)| (arena[id].name.clone(), Name::Array(n)))).collect())
    }

    /// The exact name, or else the only one that differs from it in case alone.
    pub fn find(&self, text: &str) -> Option<Name> {
        let exact = self.0.iter().find(|(name, _)| name == text || identifier(name) == text);
        let mut loose = self.0.iter().filter(|(name, _)| name.eq_ignore_ascii_case(text));
        exact
            .or_else(|| loose.next().filter(|first| loose.all(|other| other.0 == first.0)))
            .map(|row| row.1)
    }

    pub fn text(&self, wanted: Name) -> &str {
        self.0.iter().find(|row| row.1 == wanted).map_or("", |row| &row.0)
    }

    pub fn listed(&self) -> String {
        self.0.iter().map(|row| &*row.0).collect::<Vec<_>>().join(", ")
    }
}

impl Formula {
    pub fn parse(text: &str, names: &Names) -> Result<Formula, Error> {
        let text = text.trim();
        if text.len() > MOST_BYTES {
            return Err(Error(format!("an expression is limited to {MOST_BYTES} characters")));
        }
        if let Some(name) = names.find(text).filter(|_| text.parse::<i64>().is_err()) {
            return Ok(Formula::Name(name));
        }
        if let (Err(_), Ok(float)) = (text.parse::<i64>(), text.parse::<f64>()) {
            return Ok(Formula::Number(float.into()));
        }
        let mut parser = Parser { rest: text, names };
        let formula = parser.sum()?;
        if parser.rest.is_empty() { Ok(formula) } else { parser.expected("an operator") }
    }

    /// Everything that it is made of, but for the arithmetic.
    pub fn leaves(&self) -> Vec<&Formula> {
        match self {
            Formula::Binary(_, operands) => operands.iter().flat_map(Formula::leaves).collect(),
            leaf => vec![leaf],
        }
    }

    /// It has no value where a division leaves a remainder.
    pub fn evaluate(&self, leaf: &impl Fn(&Formula) -> Option<Value>) -> Option<Value> {
        let Formula::Binary(op, operands) = self else {
            return if let Formula::Number(number) = self { Some(*number) } else { leaf(self) };
        };
        let [a, b] =
            [operands[0].evaluate(leaf)?, operands[1].evaluate(leaf)?].map(|x| x.as_int() as i64);
        let whole = *op != BinaryOp::Div || a.checked_rem(b) == Some(0);
        whole.then(|| op.apply(a.into(), b.into()))
    }
}

struct Parser<'a> {
    rest: &'a str,
    names: &'a Names,
}

impl<'a> Parser<'a> {
    fn sum(&mut self) -> Result<Formula, Error> {
        self.chain([('+', BinaryOp::Add), ('-', BinaryOp::Sub)], Parser::product)
    }

    fn product(&mut self) -> Result<Formula, Error> {
        self.chain([('*', BinaryOp::Mul), ('/', BinaryOp::Div)], Parser::atom)
    }

    fn chain(
        &mut self,
        operators: [(char, BinaryOp); 2],
        operand: fn(&mut Self) -> Result<Formula, Error>,
    ) -> Result<Formula, Error> {
        let mut left = operand(self)?;
        while let Some((_, op)) = operators.into_iter().find(|(mark, _)| self.eat(*mark)) {
            left = Formula::Binary(op, Box::new([left, operand(self)?]));
        }
        Ok(left)
    }

    fn atom(&mut self) -> Result<Formula, Error> {
        if self.eat('-') {
            return Ok(Formula::Binary(
                BinaryOp::Sub,
                Box::new([Formula::Number(0i64.into()), self.atom()?]),
            ));
        } else if self.eat('(') {
            return self.closed();
        }
        let length = self.rest.find(|c: char| !c.is_alphanumeric() && c != '_');
        let (word, rest) = self.rest.split_at(length.unwrap_or(self.rest.len()));
        if word.is_empty() {
            return self.expected("a name or a whole number");
        }
        self.rest = rest.trim_start();
        if word == "stride" && self.eat('(') {
            return match self.closed()? {
                Formula::Name(Name::Array(array)) => Ok(Formula::Stride(array)),
                _ => Err(Error("`stride` takes the name of an array".into())),
            };
        }
        match (word.parse::<i64>(), self.names.find(word)) {
            (Ok(number), _) => Ok(Formula::Number(number.into())),
            (_, Some(name)) => Ok(Formula::Name(name)),
            _ => Err(Error(format!("the program has no `{word}`; it has {}", self.names.listed()))),
        }
    }

    fn closed(&mut self) -> Result<Formula, Error> {
        let inner = self.sum()?;
        if self.eat(')') { Ok(inner) } else { self.expected("`)`") }
    }

    fn eat(&mut self, mark: char) -> bool {
        self.rest.strip_prefix(mark).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn expected(&self, what: &str) -> Result<Formula, Error> {
        let place =
            if self.rest.is_empty() { "the end".to_owned() } else { format!("`{}`", self.rest) };
        Err(Error(format!("expected {what} at {place}")))
    }
}
