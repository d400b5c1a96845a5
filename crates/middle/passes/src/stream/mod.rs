//! Divides a kernel along one axis of its inputs, so that they need never be in one place at once.
//!
//! Each fold along the axis becomes a [`Track`]: a kernel that reduces a window of steps to a
//! seedless [`Record`]. Records of adjacent windows merge on the host. A last kernel, in which each
//! fold is replaced by its merged record, gives the outputs. All are plain IR, so any back end runs them.
//!
//! A kernel that has no such form, as a scan or a window has not, takes its pieces in order: see [`sweep`].

mod record;
mod stage;
mod summary;
mod sweep;
mod window;

pub use record::Record;
pub use stage::{Place, Source, Stage};
pub use sweep::{Run, Sweep};

use foldwork_ir::{BufferId, Kernel, Value, VarId};
use stage::Job;
use window::Windowed;

/// What sets the length of an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// The parameter at this place in the signature.
    Parameter(usize),
    /// In a kernel with no parameters: the leading axes of this extent.
    Fixed(i64),
}

/// A kernel, divided. It holds at any length of the axis, and at the given values of the other parameters.
pub struct Division {
    /// The inputs that are cut, each with the axis that is.
    pub inputs: Vec<(BufferId, usize)>,
    /// For each output, the axis that follows the inputs', if it has one.
    pub outputs: Vec<Option<usize>>,
    /// The inputs' extent, less the size.
    pub excess: i64,
    pub tracks: Vec<Track>,
    pub finish: Stage,
    /// How often the inputs are read before `finish` can run.
    pub passes: usize,
    /// How many positions at each end [`Source::First`] and [`Source::Last`] must hold.
    pub edge: usize,
    /// The original kernel, run on a piece, gives that piece of each output.
    pub independent: bool,
    /// If so, it has no tracks, and `finish` takes each piece in order.
    pub sweep: Option<Sweep>,
}

/// One fold along the axis. Its step `p` reads the positions `p ..= p + halo`.
pub struct Track {
    pub stage: Stage,
    /// It has no merge, so it can only resume.
    pub in_order: bool,
    /// For a fold with no parts: the kernel that takes the record of the steps from the first on, and
    /// runs the next ones as written. That serves even where a merge is not valid.
    pub resume: Option<Stage>,
    pub record: Record,
    /// The first pass in which all that it needs is known.
    pub pass: usize,
    pub halo: usize,
    /// It has a sum in tree order, so a window must be a subtree: a power of two of blocks, that
    /// starts at a multiple of itself.
    pub follows_tree: bool,
}

/// The axes of the kernel's inputs that `size` has a say in.
pub fn axes(kernel: &Kernel, size: Size) -> Vec<(BufferId, usize)> {
    let axis = |buffer| Some((buffer, *window::axes_of(kernel, buffer, size).first()?));
    kernel.inputs().filter_map(axis).collect()
}

/// Takes a kernel after fold analysis, or says in a clause why it cannot be divided.
///
/// Unless `length_is_known`, whatever needs the length waits for a pass that has counted it.
pub fn divide(
    kernel: &Kernel,
    size: Size,
    params: &[Value],
    length_is_known: bool,
) -> Result<Division, String> {
    in_tracks(kernel, size, params, length_is_known).or_else(|why| match size {
        Size::Parameter(place) => sweep::divide(kernel, place, params, length_is_known),
        Size::Fixed(_) => Err(why),
    })
}

fn in_tracks(
    kernel: &Kernel,
    size: Size,
    params: &[Value],
    length_is_known: bool,
) -> Result<Division, String> {
    let windowed = Windowed::new(kernel, size, params)?;
    let mut tracks: Vec<Track> = Vec::new();
    // `first` is the pass from which the inputs' first positions are at hand.
    let ready = |stage: &Stage, tracks: &[Track], first: usize| {
        let waits = stage.sources.iter().map(|source| match *source {
            Source::Whole(_) | Source::Piece(_) | Source::Before(_) => 0,
            Source::First(_) => first,
            Source::Last(_) => 1,
            Source::Record(track) => tracks[track].pass + 1,
        });
        waits.fold(usize::from(stage.needs_length && !length_is_known), usize::max)
    };
    for (n, site) in windowed.sites.iter().enumerate() {
        let stage = Stage::new(&windowed, Job::Summarise(n))?;
        let (in_order, mut pass) = (site.summary.is_in_order(), ready(&stage, &tracks, 1));
        let resume = match site.summary.can_resume().then(|| Stage::new(&windowed, Job::Resume(n)))
        {
            Some(resume) if in_order => Some(resume?),
            resume => resume.and_then(Result::ok),
        };
        if let Some(resume) = resume.as_ref().filter(|_| in_order) {
            pass = ready(resume, &tracks, 0);
        }
        tracks.push(Track {
            in_order,
            resume: resume.filter(|resume| ready(resume, &tracks, 0) <= pass),
            pass,
            stage,
            record: site.record.clone(),
            halo: windowed.halo(site.index) as usize,
            follows_tree: site.follows_tree,
        });
    }
    let finish = Stage::new(&windowed, Job::Finish)?;
    let passes =
        tracks.iter().map(|track| track.pass + 1).fold(ready(&finish, &tracks, 1), usize::max);
    let outputs: Vec<_> = kernel.outputs().map(|output| windowed.axis_of(output)).collect();
    Ok(Division {
        sweep: None,
        inputs: axes(kernel, size),
        independent: passes == 0
            && outputs.iter().all(Option::is_some)
            && !finish.needs_length
            && !windowed.uses_positions(&finish.kernel),
        outputs,
        excess: windowed.excess,
        tracks,
        finish,
        passes,
        edge: windowed.edge as usize,
    })
}

/// The parameters that a divided kernel gains, in the order of [`Place::params`].
#[derive(Clone, Copy)]
struct Window {
    /// The position at which the cut inputs start, and their extent.
    origin: VarId,
    rows: VarId,
    /// The first value of each loop's index, and how many it takes.
    first: VarId,
    count: VarId,
    /// The extent of the inputs' two ends.
    edge: VarId,
}
