//! From a request and an axis to a divided kernel, remembering it.

use crate::language::{Binding, Lowered, Purpose, Request, Supply, Variant};
use crate::target::{self, Compiled};
use crate::{Axis, Cut, Encoding, Error, Order, Program, plan};
use foldwork_ir::{Kernel, Value, Verified, tree};
use foldwork_native::IeeeMode;
use foldwork_passes::pipeline::Target;
use foldwork_passes::stream::{Division, Size, Stage};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// The divisions that one program keeps.
const MAX_DIVISIONS: usize = 64;

/// The length at which a program is checked while the real one is unknown.
pub(super) const LONG: usize = 1 << 32;

#[derive(Default)]
pub(crate) struct Divisions {
    sizes: OnceLock<Result<Vec<NamedSize>, Error>>,
    known: Mutex<Vec<(Key, Arc<Divided>)>>,
}

/// A size, and the inputs that have it: each one's place in the program, and its axis.
pub(super) struct NamedSize {
    pub(super) name: String,
    pub(super) size: Size,
    pub(super) inputs: Vec<(usize, usize)>,
}

#[derive(PartialEq)]
struct Key {
    size: Size,
    length_is_known: bool,
    variant: Variant,
    encodings: Vec<Option<Encoding>>,
    other_params: Vec<Value>,
}

pub(super) struct Divided {
    /// The whole kernel, whose requirements say at which lengths this holds.
    pub(super) original: Verified,
    pub(super) order: Order,
    pub(super) division: Division,
    pub(super) cut: Cut,
    /// One for each track, then one to finish, then one for each track to resume. Each is compiled when it first runs.
    pub(super) compiled: Vec<OnceLock<Result<Compiled, Error>>>,
}

impl Divided {
    pub(super) fn stage(&self, n: usize) -> &Stage {
        let tracks = &self.division.tracks;
        match n.checked_sub(tracks.len() + 1) {
            Some(track) => tracks[track].resume.as_ref().expect("only a track that can is resumed"),
            None => tracks.get(n).map_or(&self.division.finish, |track| &track.stage),
        }
    }
}

impl NamedSize {
    /// Those of its inputs that the request gives arrays for.
    pub(super) fn arrays(&self, request: &Request) -> Vec<(usize, usize)> {
        let is_array = |place: usize| matches!(request.supplies[place], Some(Supply::Array(_)));
        self.inputs.iter().copied().filter(|&(place, _)| is_array(place)).collect()
    }

    pub(super) fn other_params(&self, binding: &Binding) -> Vec<Value> {
        let others =
            binding.params.iter().enumerate().filter(|(n, _)| self.size != Size::Parameter(*n));
        others.map(|(_, &value)| value).collect()
    }

    pub(super) fn describe(&self, program: &Program, request: &Request) -> Axis {
        let named = |(place, axis): (usize, usize)| (program.inputs()[place].name.clone(), axis);
        let divided = bind(program, request).and_then(|b| self.divide(program, request, &b, true));
        Axis {
            name: self.name.clone(),
            inputs: self.arrays(request).into_iter().map(named).collect(),
            cut: divided.map(|divided| divided.cut.clone()),
        }
    }

    /// The request, with the arrays that have this size made `length` long.
    pub(super) fn at_length(&self, request: &Request, length: usize) -> Request {
        let mut request = request.clone();
        for &(place, axis) in &self.inputs {
            if let Some(Supply::Array(layout)) = &mut request.supplies[place]
                && let Some(extent) = layout.shape.get_mut(axis)
            {
                *extent = length;
            }
        }
        request
    }

    pub(super) fn refusal(&self, program: &Program, why: impl std::fmt::Display) -> Error {
        let (file, name) = (program.file_name(), &self.name);
        Error::indivisible(format_args!("{file} cannot be split along {name}: {why}"))
    }

    /// Each input with this size must be an array of its own rank, or take no storage.
    pub(super) fn check_inputs(&self, program: &Program, request: &Request) -> Result<(), Error> {
        for &(place, _) in &self.inputs {
            let input = &program.inputs()[place];
            if let Some(Supply::Array(layout)) = &request.supplies[place]
                && layout.shape.len() != input.rank
            {
                let (name, extents, rank) = (&input.name, &input.extents, layout.shape.len());
                let why = format_args!("{name}{extents} is given in a shape of rank {rank}");
                return Err(self.refusal(program, why).about(vec![name.clone()]));
            }
        }
        Ok(())
    }

    pub(super) fn divide(
        &self,
        program: &Program,
        request: &Request,
        binding: &Binding,
        length_is_known: bool,
    ) -> Result<Arc<Divided>, Error> {
        let _mode = IeeeMode::enter();
        self.check_inputs(program, request)?;
        let key = Key {
            size: self.size,
            length_is_known,
            variant: binding.variant.clone(),
            encodings: binding.supplies.iter().map(plan::encoding).collect(),
            other_params: self.other_params(binding),
        };
        let mut known = program.divisions.known.lock().unwrap_or_else(PoisonError::into_inner);
        let serves = |divided: &Divided| divided.original.check_params(&binding.params).is_ok();
        if let Some((_, found)) = known.iter().find(|(k, divided)| *k == key && serves(divided)) {
            return Ok(Arc::clone(found));
        }
        let Lowered { kernel, order } = plan::lower_with_flags(program, request, binding)?;
        let original = target::optimise(kernel, Target::Stream, Some(program.options.vscale()))?;
        let mut division =
            foldwork_passes::stream::divide(&original, self.size, &binding.params, length_is_known)
                .map_err(|why| self.refusal(program, why))?;
        foldwork_sure::refuse_overflow(&mut division.finish.kernel);
        let (cut, given) = (places(program, &original, &division.inputs)?, self.arrays(request));
        let mut either = cut.iter().chain(&given);
        if let Some((place, _)) = either.find(|each| !cut.contains(each) || !given.contains(each)) {
            let name = &program.inputs()[*place].name;
            let why = format_args!("`{name}` has that size too, and does not come in pieces");
            return Err(self.refusal(program, why));
        }
        let follows_tree = division.tracks.iter().any(|track| track.follows_tree);
        let (outputs, sweep) =
            (division.outputs[..program.outputs().len()].to_vec(), division.sweep.as_ref());
        let cut = Cut {
            passes: division.passes,
            independent: division.independent && matches!(self.size, Size::Parameter(_)),
            in_order: sweep.is_some() || division.tracks.iter().any(|track| track.in_order),
            scans: sweep.is_some() && outputs.iter().any(Option::is_some),
            lead: sweep.map_or(0, |sweep| sweep.lead),
            delays: (0..outputs.len()).map(|n| sweep.map_or(0, |sweep| sweep.delays[n])).collect(),
            outputs,
            block: if follows_tree { tree::BLOCK } else { 1 },
        };
        let compiled = (0..=2 * division.tracks.len()).map(|_| OnceLock::new()).collect();
        let divided = Arc::new(Divided { original, order, division, cut, compiled });
        if known.len() == MAX_DIVISIONS {
            known.remove(0);
        }
        known.push((key, Arc::clone(&divided)));
        Ok(divided)
    }
}

/// The program's sizes, in declared order. With no parameters, they are the inputs' leading extents.
pub(super) fn sizes(program: &Program) -> Result<&[NamedSize], Error> {
    let find = || {
        let mut kernel = program.front.lower(&Request::new(program), &Variant::default())?.kernel;
        kernel.fix_vscale(program.options.vscale());
        let names = kernel.params.iter().map(|&param| kernel.arena[param].name.clone());
        let mut sizes: Vec<_> = names.zip((0..).map(Size::Parameter)).collect();
        for input in kernel.inputs().filter(|_| kernel.params.is_empty()) {
            let leading = kernel.arena[input].shape.first().and_then(|&e| kernel.arena.as_int(e));
            let fixed = leading.filter(|&n| n > 1).map(|n| (n.to_string(), Size::Fixed(n)));
            sizes.extend(fixed.filter(|fixed| !sizes.contains(fixed)));
        }
        let named = sizes.into_iter().map(|(name, size)| {
            let inputs = places(program, &kernel, &foldwork_passes::stream::axes(&kernel, size))?;
            Ok(NamedSize { name, size, inputs })
        });
        named.collect()
    };
    program.divisions.sizes.get_or_init(find).as_deref().map_err(Error::clone)
}

fn places(
    program: &Program,
    kernel: &Kernel,
    axes: &[(foldwork_ir::BufferId, usize)],
) -> Result<Vec<(usize, usize)>, Error> {
    axes.iter().map(|&(buffer, axis)| Ok((plan::place(program, kernel, buffer)?, axis))).collect()
}

/// As for a run, but a filled input is one number at any size, so that it need not be cut.
pub(super) fn bind(program: &Program, request: &Request) -> Result<Binding, Error> {
    let mut binding = program.front.bind(request, Purpose::Run)?;
    let is_filled = |&place: &usize| matches!(binding.supplies[place], Some(Supply::Fill(_)));
    binding.variant.uniform = (0..binding.supplies.len()).filter(is_filled).collect();
    binding.variant.any_size = true;
    Ok(binding)
}
