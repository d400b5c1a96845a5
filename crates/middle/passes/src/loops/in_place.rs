//! Finds the outputs that may be given the very array of an input, as BLAS updates a vector in place.

use foldwork_ir::{Kernel, Role, Stmt};

/// They are those of a kernel that is one nest of parallel loops, in which each iteration reads the
/// input only where it writes the output. It makes the iteration read all before it writes any.
pub(crate) fn run(kernel: &mut Kernel) {
    let (arena, mut body) = (&mut kernel.arena, &mut kernel.body);
    while matches!(&body[..], [Stmt::Parallel(_)]) {
        body = body[0].blocks_mut().remove(0);
    }
    let loads = arena.loads(&arena.nodes_in(body));
    let (mut pairs, mut written) = (Vec::new(), Vec::new());
    for stmt in body.iter() {
        let &Stmt::Store { buffer: output, index, value } = stmt else { return };
        if written.contains(&output) || arena.is_volatile(value) || arena.as_int(index).is_some() {
            return;
        }
        written.push(output);
        for (input, declared) in arena.buffers() {
            let is_alike =
                (declared.ty, &declared.shape) == (arena[output].ty, &arena[output].shape);
            let read = loads.iter().filter(|load| load.0 == input).map(|load| load.1);
            if declared.role == Role::Input && is_alike && read.eq([index]) {
                pairs.push((output, input));
            }
        }
    }
    if written.len() > 1 && !pairs.is_empty() {
        let mut reads = Vec::new();
        for stmt in body.iter_mut() {
            let Stmt::Store { value, .. } = stmt else { continue };
            let var = arena.new_var("value", arena.ty(*value));
            reads.push(Stmt::Let { var, value: std::mem::replace(value, arena.var(var)) });
        }
        body.splice(..0, reads);
    }
    kernel.in_place = pairs;
}
