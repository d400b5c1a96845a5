//! The syntax tree. It borrows its names from the source text.

use foldwork_diagnostic::Span;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Name<'s> {
    pub text: &'s str,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    I32(i32),
    U32(u32),
    F32(f32),
}

#[derive(Debug)]
pub(crate) enum Item<'s> {
    Title(Text<'s>),
    Version(Text<'s>),
    Print(Expr<'s>),
    Parameter(Parameter<'s>),
    Function(Function<'s>),
    Statement(Statement<'s>),
}

/// A string, or the ID of one in `strings.json`.
#[derive(Debug)]
pub(crate) enum Text<'s> {
    Literal(String),
    Resource(Name<'s>),
}

#[derive(Debug)]
pub(crate) struct Parameter<'s> {
    /// `param_i32` or the like.
    pub attribute: Name<'s>,
    pub name: Name<'s>,
    pub widget: Name<'s>,
    pub options: Vec<WidgetOption<'s>>,
}

#[derive(Debug)]
pub(crate) struct WidgetOption<'s> {
    pub name: Name<'s>,
    pub atoms: Vec<Atom<'s>>,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) enum Atom<'s> {
    Number(Number),
    Text(Text<'s>),
}

#[derive(Debug)]
pub(crate) struct Function<'s> {
    pub name: Name<'s>,
    /// Each name, with the name of its type.
    pub parameters: Vec<(Name<'s>, Name<'s>)>,
    pub body: Body<'s>,
}

#[derive(Debug)]
pub(crate) enum Statement<'s> {
    Let { pattern: Pattern<'s>, value: Expr<'s> },
    Sampler { name: Name<'s>, tensor: TensorName<'s>, arguments: Arguments<'s> },
    Def { name: Name<'s>, definition: Definition<'s> },
    ForEach { tensor: TensorName<'s>, block: Block<'s> },
    AddAssign { tensor: TensorName<'s>, index: Arguments<'s>, value: Expr<'s> },
    Trans(Method<'s>),
}

#[derive(Debug)]
pub(crate) enum Pattern<'s> {
    Whole(Name<'s>),
    Parts(Vec<Name<'s>>, Span),
}

#[derive(Debug)]
pub(crate) enum Definition<'s> {
    Computed { bounds: Option<Arguments<'s>>, block: Block<'s> },
    Literal { rows: Vec<Row>, nested: bool },
    Load { file: String, span: Span },
    Reduce(Method<'s>),
}

#[derive(Debug)]
pub(crate) struct Row {
    pub numbers: Vec<(Number, Span)>,
    pub span: Span,
}

/// A name, with the subscript that picks a layer in `input_u8[-1]`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TensorName<'s> {
    pub name: Name<'s>,
    pub layer: i32,
}

/// `t.name(..)`, `reduce<t>.name(..)` or `trans<t>.name!(..)`, with its block.
#[derive(Debug)]
pub(crate) struct Method<'s> {
    pub tensor: TensorName<'s>,
    pub name: Name<'s>,
    pub arguments: Arguments<'s>,
    pub block: Option<Block<'s>>,
}

#[derive(Debug)]
pub(crate) struct Call<'s> {
    pub callee: TensorName<'s>,
    pub arguments: Arguments<'s>,
    pub block: Option<Block<'s>>,
}

#[derive(Debug)]
pub(crate) struct Arguments<'s> {
    pub list: Vec<Argument<'s>>,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) struct Argument<'s> {
    pub name: Option<Name<'s>>,
    pub value: Expr<'s>,
}

#[derive(Debug)]
pub(crate) struct Block<'s> {
    pub parameters: Vec<Name<'s>>,
    /// The parameters with their bars.
    pub head: Span,
    pub body: Body<'s>,
}

#[derive(Debug)]
pub(crate) struct Body<'s> {
    pub statements: Vec<Statement<'s>>,
    pub value: Option<Expr<'s>>,
    /// The closing brace.
    pub end: Span,
}

impl Body<'_> {
    pub(crate) fn value_span(&self) -> Span {
        self.value.as_ref().map_or(self.end, |value| value.span)
    }
}

#[derive(Debug)]
pub(crate) struct Expr<'s> {
    pub kind: Box<ExprKind<'s>>,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) enum ExprKind<'s> {
    Number(Number),
    Name(Name<'s>),
    /// `.ClampToEdge`
    Enum(Name<'s>),
    Tuple(Vec<Expr<'s>>),
    Splat(Expr<'s>),
    Range(Expr<'s>, Expr<'s>),
    Negate(Expr<'s>),
    Not(Expr<'s>),
    /// Operators applied from left to right. A list, so that a long sum is not a deep tree.
    Chain(Expr<'s>, Vec<Link<'s>>),
    /// The `...` that the innermost `|>` fills.
    Piped,
    /// `.xy` or `.5`
    Pick(Expr<'s>, Name<'s>),
    Call(Call<'s>),
    Method(Method<'s>),
    Reduce(Method<'s>),
}

#[derive(Debug)]
pub(crate) struct Link<'s> {
    pub op: BinaryOp,
    pub span: Span,
    pub operand: Expr<'s>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BinaryOp {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Pipe,
    BitOr,
    BitAnd,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
}

impl BinaryOp {
    #[rustfmt::skip]
    pub(super) const ALL: [BinaryOp; 19] = {
        use BinaryOp::*;
        [Or, And, Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual, Pipe, BitOr, BitAnd,
         ShiftLeft, ShiftRight, Add, Subtract, Multiply, Divide, Remainder, Power]
    };

    pub(crate) fn symbol(self) -> &'static str {
        self.spelling().0
    }

    /// Higher binds tighter.
    pub(super) fn precedence(self) -> u8 {
        self.spelling().1
    }

    fn spelling(self) -> (&'static str, u8) {
        match self {
            BinaryOp::Or => ("||", 1),
            BinaryOp::And => ("&&", 2),
            BinaryOp::Equal => ("==", 3),
            BinaryOp::NotEqual => ("!=", 3),
            BinaryOp::Less => ("<", 3),
            BinaryOp::LessEqual => ("<=", 3),
            BinaryOp::Greater => (">", 3),
            BinaryOp::GreaterEqual => (">=", 3),
            BinaryOp::Pipe => ("|>", 3),
            BinaryOp::BitOr => ("|", 4),
            BinaryOp::BitAnd => ("&", 5),
            BinaryOp::ShiftLeft => ("<<", 6),
            BinaryOp::ShiftRight => (">>", 6),
            BinaryOp::Add => ("+", 7),
            BinaryOp::Subtract => ("-", 7),
            BinaryOp::Multiply => ("*", 8),
            BinaryOp::Divide => ("/", 8),
            BinaryOp::Remainder => ("%", 8),
            BinaryOp::Power => ("^", 9),
        }
    }
}
