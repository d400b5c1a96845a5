//! Which outputs may be given the very array of an input, as BLAS updates a vector in place.

use foldwork_ir::{BufferId, Expr, Kernel, Role, Stmt};

/// Pairs of an output and an input.
#[derive(Default)]
pub(crate) struct Sharing(Vec<(BufferId, BufferId)>);

impl Sharing {
    /// Finds them in a kernel that is one nest of parallel loops, in which each iteration reads the
    /// input only where it writes the output. It makes the iteration read all before it writes any.
    pub(crate) fn arrange(kernel: &mut Kernel) -> Sharing {
        let (arena, mut body) = (&mut kernel.arena, &mut kernel.body);
        while matches!(&body[..], [Stmt::Parallel(_)]) {
            let Stmt::Parallel(each) = &mut body[0] else { unreachable!() };
            body = &mut each.body;
        }
        let nodes = arena.nodes_in(body);
        let loads_of = |wanted| {
            let arena = &*arena;
            nodes.iter().filter_map(move |&id| match arena[id] {
                Expr::Load(buffer, index) if buffer == wanted => Some(index),
                _ => None,
            })
        };
        let (mut pairs, mut written) = (Vec::new(), Vec::new());
        for stmt in body.iter() {
            let &Stmt::Store { buffer: output, index, value } = stmt else {
                return Sharing::default();
            };
            if written.contains(&output)
                || arena.is_volatile(value)
                || arena.as_int(index).is_some()
            {
                return Sharing::default();
            }
            written.push(output);
            for (input, declared) in arena.buffers() {
                let is_alike =
                    (declared.ty, &declared.shape) == (arena[output].ty, &arena[output].shape);
                if declared.role == Role::Input && is_alike && loads_of(input).eq([index]) {
                    pairs.push((output, input));
                }
            }
        }
        if written.len() > 1 && !pairs.is_empty() {
            let mut reads = Vec::new();
            for stmt in body.iter_mut() {
                let Stmt::Store { value, .. } = stmt else { unreachable!() };
                let var = arena.new_var("value", arena.ty(*value));
                reads.push(Stmt::Let { var, value: std::mem::replace(value, arena.var(var)) });
            }
            body.splice(..0, reads);
        }
        Sharing(pairs)
    }

    pub(crate) fn inputs_under(&self, output: BufferId) -> impl Iterator<Item = BufferId> {
        self.0.iter().filter(move |pair| pair.0 == output).map(|pair| pair.1)
    }

    pub(crate) fn involves(&self, buffer: BufferId) -> bool {
        self.0.iter().any(|&(output, input)| output == buffer || input == buffer)
    }
}
