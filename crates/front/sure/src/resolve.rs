//! Turns a file into a [`System`], with each parameter a number or a column of its own.

use crate::scope::{Problem, Scope, Site, unknown};
use crate::syntax::{Assignment, Declaration, File, Kind, Name, Region, Relation, Statement, Term};
use crate::{
    Data, Equation, Expr, InputFace, OutputFace, Parameter, System, Tensor, Variable, limits,
};
use foldwork_diagnostic::{Diagnostic, Span};
use foldwork_poly::{Affine, Constraint, Polyhedron};
use std::collections::BTreeSet;
use std::sync::Arc;

/// The system at the given values of the parameters, or at the file's own. Values given for
/// derived parameters are ignored. A face's normal is its equality's, not yet signed.
pub(crate) fn concrete(file: &File, values: Option<&[i64]>) -> Result<System, Vec<Diagnostic>> {
    let diagnostic = |problem| match problem {
        Problem::Error(error) => error,
        Problem::Product(_, span) => {
            Diagnostic::error("an index cannot multiply an index").at(span)
        }
    };
    resolve(file, values, &[]).map_err(|problems| problems.into_iter().map(diagnostic).collect())
}

/// The system with parameter `k` as column `rank + k`, unless it is derived or must keep its value
/// for every form to be affine. `free` says at first which may vary, and in the end which do.
pub(crate) fn symbolic(file: &File, values: &[i64], free: &mut [bool]) -> Option<System> {
    let rank = rank(file)?;
    loop {
        let problems = match resolve(file, Some(values), free) {
            Ok(system) => return Some(system),
            Err(problems) => problems,
        };
        let has_index = |form: &Affine| form.terms().any(|(column, _)| column < rank);
        // A factor of an index has to be fixed, and that may settle products of parameters too.
        let factors = problems.iter().filter_map(|problem| match problem {
            Problem::Product([left, right], _) if has_index(right) => Some((false, left)),
            Problem::Product([left, right], _) => Some((!has_index(left), right)),
            Problem::Error(_) => None,
        });
        for (column, _) in factors.min()?.1.terms() {
            free[column.checked_sub(rank)?] = false;
        }
    }
}

fn rank(file: &File) -> Option<usize> {
    file.statements.iter().find_map(|statement| match statement {
        Statement::System(domain, _) => Some(domain.indices.len()),
        _ => None,
    })
}

fn resolve(file: &File, values: Option<&[i64]>, free: &[bool]) -> Result<System, Vec<Problem>> {
    let Some(rank) = rank(file) else {
        let help = "a spec needs `system ((i) | 0 <= i < N) { ... }`";
        return Err(vec![Diagnostic::error("the file has no system").help(help).into()]);
    };
    let system = System {
        parameters: Vec::new(),
        indices: Vec::new(),
        domain: Polyhedron::new(rank, []),
        span: Span::default(),
        variables: Vec::new(),
        equations: Vec::new(),
        inputs: Vec::new(),
        outputs: Vec::new(),
        input_faces: Vec::new(),
        output_faces: Vec::new(),
        tau: None,
        warnings: Vec::new(),
    };
    let mut resolver = Resolver { system, rank, values, free, has_tau: None, problems: Vec::new() };
    for statement in &file.statements {
        if let Err(problem) = resolver.statement(statement) {
            resolver.problems.push(problem);
        }
    }
    if resolver.problems.is_empty() { Ok(resolver.system) } else { Err(resolver.problems) }
}

struct Resolver<'a> {
    system: System,
    rank: usize,
    values: Option<&'a [i64]>,
    /// Which parameters stay unknown. Parameter `k` is then column `rank + k`.
    free: &'a [bool],
    has_tau: Option<Span>,
    problems: Vec<Problem>,
}

type Resolved<T = ()> = Result<T, Problem>;

impl Resolver<'_> {
    fn statement(&mut self, statement: &Statement) -> Resolved {
        match statement {
            Statement::Parameter(name, value) => self.parameter(name, value),
            Statement::System(domain, equations) => self.system(domain, equations),
            Statement::Input(tensor, face) => {
                let input = tensor.as_ref().map(|tensor| self.tensor(tensor, Site::Input));
                let Some((region, assignment)) = face else { return Ok(()) };
                self.input_face(input, region, assignment)
            }
            Statement::Output(tensor, region, element, value) => {
                let output = self.tensor(tensor, Site::Output);
                self.output_face(output, region, element, value)
            }
            Statement::Tau(tau, span) => self.tau(tau, *span),
            Statement::Data(name, data, integers) => self.data(name, data, integers),
        }
    }

    fn parameter(&mut self, name: &Name, term: &Term) -> Resolved {
        let position = self.system.parameters.len();
        limits::at_most(limits::PARAMETERS, position + 1, "parameters", name.span)?;
        self.refuse_taken(name)?;
        let derived = term.mentions(&|_| true);
        let mut form = self.size(term);
        let value =
            self.values.filter(|_| !derived).map_or(self.value_of(&form), |all| all[position]);
        if !derived {
            let free = self.free.get(position) == Some(&true);
            form = if free { Affine::column(self.rank + position) } else { Affine::from(value) };
        }
        let (name, span) = (name.text.clone(), name.span);
        self.system.parameters.push(Parameter { name, value, derived, span, form });
        Ok(())
    }

    fn refuse_taken(&self, name: &Name) -> Resolved {
        let scope = self.scope();
        let parameter = scope.parameter(&name.text).map(|found| self.system.parameters[found].span);
        match parameter.or(scope.index(&name.text).map(|_| self.system.span)) {
            Some(first) => Err(repeated(&format!("`{}` is declared", name.text), name.span, first)),
            None => Ok(()),
        }
    }

    fn system(&mut self, domain: &Region, equations: &[Assignment]) -> Resolved {
        if !self.system.indices.is_empty() {
            return Err(repeated("`system` is declared", domain.span, self.system.span));
        }
        self.system.span = domain.span;
        for index in &domain.indices {
            self.problems.extend(self.refuse_taken(index).err());
            self.system.indices.push(index.text.clone());
        }
        let names: BTreeSet<&String> = equations.iter().map(|each| &each.variable.text).collect();
        let variable =
            |name: &String| Variable { name: name.clone(), equations: vec![], input_faces: vec![] };
        self.system.variables = names.into_iter().map(variable).collect();
        match self.region(domain) {
            Ok(region) => self.system.domain = region,
            Err(problem) => self.problems.push(problem),
        }
        for equation in equations {
            if let Err(problem) = self.equation(equation) {
                self.problems.push(problem);
            }
        }
        Ok(())
    }

    fn equation(&mut self, assignment: &Assignment) -> Resolved {
        let value = self.value(&assignment.value, Site::Equation);
        let variable = self.defined_variable(&assignment.variable)?;
        let domain = self.system.domain.intersect(&self.region(&assignment.region)?);
        self.system.variables[variable].equations.push(self.system.equations.len());
        self.system.equations.push(Equation {
            variable,
            domain,
            value,
            span: assignment.region.span,
        });
        Ok(())
    }

    fn input_face(&mut self, input: Option<usize>, face: &Region, given: &Assignment) -> Resolved {
        let (region, normal) = self.face(face)?;
        let value = self.value(&given.value, Site::Input);
        let variable = self.defined_variable(&given.variable)?;
        if !self.region(&given.region)?.constraints().is_empty() {
            let error = Diagnostic::error("the constraints of a face go in its region");
            return Err(error.at(given.region.span).label(face.span, "the region").into());
        }
        let Some(normal) = normal else {
            let error = Diagnostic::error("an input face needs exactly one equality, and has none");
            return Err(error.at(face.span).help("pin it to a plane, as `i = -1` does").into());
        };
        self.system.variables[variable].input_faces.push(self.system.input_faces.len());
        let face = InputFace { variable, input, region, normal, value, span: face.span };
        self.system.input_faces.push(face);
        Ok(())
    }

    fn output_face(
        &mut self,
        output: usize,
        face: &Region,
        target: &Term,
        value: &Term,
    ) -> Resolved {
        let (region, normal) = self.face(face)?;
        let value = self.value(value, Site::Output);
        let tensor = &self.system.outputs[output];
        let target = match &target.kind {
            Kind::Subscript(name, subscripts) if name.text == tensor.name => {
                self.scope().element((output, tensor), subscripts, target.span)?
            }
            _ => {
                let message = format!("expected an element of the output `{}`", tensor.name);
                return Err(Diagnostic::error(message).at(target.span).into());
            }
        };
        self.system.output_faces.push(OutputFace {
            target,
            region,
            normal,
            value,
            span: face.span,
        });
        Ok(())
    }

    /// A face's points, and the coefficients of its equality.
    fn face(&self, face: &Region) -> Resolved<(Polyhedron, Option<Vec<i64>>)> {
        let error = |message: &str| Diagnostic::error(message).at(face.span);
        if self.system.indices.is_empty() {
            return Err(error("a face must come after the system").into());
        }
        let region = self.region(face)?;
        let mut planes = region.constraints().iter().filter(|constraint| constraint.is_equality);
        let normal = planes.next().map(|plane| plane.form.coefficients(self.rank));
        if planes.next().is_some() {
            let help = "pin a second coordinate with two inequalities, such as `0 <= j < 1`";
            return Err(error("a face has exactly one equality, and this has more")
                .help(help)
                .into());
        }
        if normal.as_ref().is_some_and(|normal| normal.iter().all(|&entry| entry == 0)) {
            return Err(error("the equality of a face must have an index in it").into());
        }
        drop(planes);
        Ok((region, normal))
    }

    fn region(&self, region: &Region) -> Resolved<Polyhedron> {
        if !region.indices.iter().map(|index| &index.text).eq(&self.system.indices) {
            let message =
                format!("expected the system's indices, ({})", self.system.indices.join(","));
            return Err(Diagnostic::error(message).at(region.span).into());
        }
        let constraints = region.comparisons.iter().map(|comparison| {
            let left = self.scope().affine(&comparison.left)?;
            let right = self.scope().affine(&comparison.right)?;
            Ok(match comparison.relation {
                Relation::Less => Constraint::lt(left, right),
                Relation::AtMost => Constraint::le(left, right),
                Relation::Equal => Constraint::equal(left, right),
                Relation::AtLeast => Constraint::ge(left, right),
                Relation::Greater => Constraint::gt(left, right),
            })
        });
        Ok(Polyhedron::new(self.rank + self.free.len(), constraints.collect::<Resolved<Vec<_>>>()?))
    }

    fn defined_variable(&self, name: &Name) -> Resolved<usize> {
        let missing = || unknown("variable", &name.text, name.span).note("it has no equation");
        let variable = self.scope().variable(&name.text).ok_or_else(missing)?;
        let count = self.system.definitions(variable).count() + 1;
        limits::at_most(
            limits::DEFINITIONS,
            count,
            "equations and faces for one variable",
            name.span,
        )?;
        Ok(variable)
    }

    /// Several statements may declare one tensor, if they agree on its shape.
    fn tensor(&mut self, declared: &Declaration, site: Site) -> usize {
        let extents: Vec<Affine> = declared.extents.iter().map(|term| self.size(term)).collect();
        let tensor = Tensor {
            name: declared.name.text.clone(),
            shape: extents.iter().map(|extent| self.value_of(extent)).collect(),
            declared_shape: declared.shape.clone(),
            data: None,
            large_integers: None,
            span: declared.span,
            extents,
        };
        let System { inputs, outputs, .. } = &mut self.system;
        let tensors = if site == Site::Input { inputs } else { outputs };
        let Some(known) = tensors.iter().position(|known| known.name == tensor.name) else {
            tensors.push(tensor);
            return tensors.len() - 1;
        };
        if tensors[known].shape != tensor.shape {
            let what = format!("`{}` is declared with different shapes,", tensor.name);
            self.problems.push(repeated(&what, tensor.span, tensors[known].span));
        }
        known
    }

    fn tau(&mut self, tau: &[i64], span: Span) -> Resolved {
        if let Some(first) = self.has_tau.replace(span) {
            return Err(repeated("tau is given", span, first));
        }
        if !tau.is_empty() && tau.len() != self.rank {
            let (given, rank) = (tau.len(), self.rank);
            let message = format!("tau has length {given}, but the system has rank {rank}");
            return Err(Diagnostic::error(message).at(span).into());
        }
        self.system.tau = (!tau.is_empty()).then(|| (tau.to_vec(), span));
        Ok(())
    }

    fn data(&mut self, name: &Name, data: &Data, integers: &Option<Arc<[i64]>>) -> Resolved {
        let missing = || unknown("input", &name.text, name.span).help("declare it before its data");
        let input = self.scope().input(&name.text).ok_or_else(missing)?;
        self.system.inputs[input].large_integers.clone_from(integers);
        match self.system.inputs[input].data.replace((data.clone(), name.span)) {
            Some((_, first)) => {
                Err(repeated(&format!("data for `{}` is given", name.text), name.span, first))
            }
            None => Ok(()),
        }
    }

    /// A form with no index. A bad one is reported and stands as 0, so that its name is still known.
    fn size(&mut self, term: &Term) -> Affine {
        let form = Scope { system: &self.system, has_indices: false }.affine(term);
        form.map_err(|problem| self.problems.push(problem)).unwrap_or_default()
    }

    fn value_of(&self, size: &Affine) -> i64 {
        let values = self.system.parameters.iter().map(|parameter| parameter.value);
        size.at(&std::iter::repeat_n(0, self.rank).chain(values).collect::<Vec<_>>())
    }

    fn value(&mut self, term: &Term, site: Site) -> Expr {
        Scope { system: &self.system, has_indices: true }.value(term, site, &mut self.problems)
    }

    fn scope(&self) -> Scope<'_> {
        Scope { system: &self.system, has_indices: true }
    }
}

fn repeated(what: &str, second: Span, first: Span) -> Problem {
    Diagnostic::error(format!("{what} twice")).at(second).label(first, "first here").into()
}
