//! What a design moves through its ports, and what it keeps.

use super::peak::peak;
use super::{Design, Feed, Sink, Source, Stream, Target, compose};
use crate::geometry::count;
use crate::limits::total;
use foldwork_poly::Affine;
use foldwork_sure::{Element, Expr, InputFace, OutputFace, System};

/// One tensor's traffic. A figure is `None` if it is past counting.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Traffic {
    pub is_input: bool,
    /// Among the inputs or the outputs.
    pub tensor: usize,
    /// Each moves at most one word in a step.
    pub ports: Option<u128>,
    pub words: Option<u128>,
    /// The most words in one step.
    pub peak: Option<u128>,
    pub ways: Vec<Way>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Way {
    /// Word after word, at a cell where a line of points meets a face.
    Streamed,
    /// As [`Way::Streamed`], and again for each tile.
    Reread,
    /// One word for a cell in each tile, before it starts.
    Preloaded,
    /// One word from a cell in each tile, when it has finished.
    Drained,
    /// By an equation, in every cell that computes it.
    Direct,
    /// After the last step of the cells.
    Late,
}

impl Traffic {
    pub fn name<'a>(&self, system: &'a System) -> &'a str {
        &(if self.is_input { &system.inputs } else { &system.outputs })[self.tensor].name
    }
}

impl Way {
    pub fn name(self) -> &'static str {
        match self {
            Way::Streamed => "streamed",
            Way::Reread => "reread",
            Way::Preloaded => "preloaded",
            Way::Drained => "drained",
            Way::Direct => "direct",
            Way::Late => "late",
        }
    }
}

/// In words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Storage {
    /// For each variable, the registers in a cell: the delay of its slowest link.
    pub registers: Vec<u128>,
    /// For each variable, in the buffers between tiles.
    pub buffers: Vec<u128>,
    /// For each variable, in the memories of the late outputs.
    pub held: Vec<u128>,
    /// All the words that are preloaded, and all that are drained.
    pub preload: Option<u128>,
    pub drain: Option<u128>,
}

/// One subscripted tensor in one expression, at some sites.
pub struct Access<'a> {
    pub is_input: bool,
    pub tensor: usize,
    /// As functions of the site.
    pub subscripts: Vec<Affine>,
    /// The variable that it feeds, or the first that it takes.
    pub variable: Option<usize>,
    pub way: Way,
    pub stream: &'a Stream,
}

/// The same in a late output, which has one port for it.
struct LateAccess {
    is_input: bool,
    tensor: usize,
    face: usize,
    words: Option<u128>,
}

impl Design {
    /// The inputs and then the outputs, each in declared order. A tensor with no traffic is left out.
    pub fn traffic(&self, system: &System) -> Vec<Traffic> {
        self.traffic_with(system, |streams, ports| peak(&self.layout, streams, ports))
    }

    /// The same without the peaks, which take longest to find.
    pub fn volumes(&self, system: &System) -> Vec<Traffic> {
        self.traffic_with(system, |_, _| None)
    }

    fn traffic_with(
        &self,
        system: &System,
        peak: impl Fn(&[&Stream], Option<u128>) -> Option<u128>,
    ) -> Vec<Traffic> {
        let (accesses, late) = (self.accesses(system), self.late_accesses(system));
        let inputs = (0..system.inputs.len()).map(|tensor| (true, tensor));
        let tensors = inputs.chain((0..system.outputs.len()).map(|tensor| (false, tensor)));
        let traffic = tensors.map(|key| {
            let own: Vec<&Access> =
                accesses.iter().filter(|each| (each.is_input, each.tensor) == key).collect();
            let late: Vec<&LateAccess> =
                late.iter().filter(|each| (each.is_input, each.tensor) == key).collect();
            self.traffic_of(key, &own, &late, &peak)
        });
        traffic.filter(|each| !each.ways.is_empty()).collect()
    }

    fn traffic_of(
        &self,
        (is_input, tensor): (bool, usize),
        own: &[&Access],
        late: &[&LateAccess],
        peak: impl Fn(&[&Stream], Option<u128>) -> Option<u128>,
    ) -> Traffic {
        let streams: Vec<&Stream> = own.iter().map(|access| access.stream).collect();
        let ports = total(streams.iter().map(|stream| stream.ports(&self.layout)));
        let words = streams.iter().map(|stream| count(&stream.sites));
        let late_peak = late.chunk_by(|a, b| a.face == b.face).map(<[_]>::len).max().unwrap_or(0);
        let mut ways: Vec<Way> =
            own.iter().map(|access| access.way).chain(late.iter().map(|_| Way::Late)).collect();
        ways.sort_unstable();
        ways.dedup();
        Traffic {
            is_input,
            tensor,
            ports: total([ports, Some(late.len() as u128)]),
            words: total(words.chain(late.iter().map(|access| access.words))),
            peak: peak(&streams, ports).map(|peak| peak.max(late_peak as u128)),
            ways,
        }
    }

    /// What the cells read and write as they work.
    pub fn accesses(&self, system: &System) -> Vec<Access<'_>> {
        let mut accesses = Vec::new();
        let mut add = |is_input, element: &Element, at: &[Affine], (way, variable, stream)| {
            let subscripts = compose(&compose(&element.subscripts, at), &self.layout.point);
            accesses.push(Access {
                is_input,
                tensor: element.tensor,
                subscripts,
                variable,
                way,
                stream,
            });
        };
        for operand in &self.operands {
            for Feed { face, stream, is_reread, .. } in &operand.feeds {
                let way = if *is_reread { Way::Reread } else { Way::Streamed };
                let way = if stream.is_stationary { Way::Preloaded } else { way };
                match (face, &operand.source) {
                    (Some((face, at)), _) => {
                        let InputFace { value, variable, .. } = &system.input_faces[*face];
                        value
                            .reads
                            .iter()
                            .for_each(|read| add(true, read, at, (way, Some(*variable), stream)));
                    }
                    (None, Source::Read { tensor, subscripts }) => {
                        let read = Element {
                            tensor: *tensor,
                            subscripts: subscripts.clone(),
                            span: system.span,
                        };
                        add(true, &read, &[], (Way::Direct, None, stream));
                    }
                    (None, Source::Tap { .. }) => unreachable!("a tap is fed by faces"),
                }
            }
        }
        for Sink { target, stream, .. } in &self.sinks {
            let Target::Output(face, at) = target else { continue };
            let OutputFace { value, target, .. } = &system.output_faces[*face];
            value.reads.iter().for_each(|read| add(true, read, at, (Way::Streamed, None, stream)));
            let way = if stream.is_stationary { Way::Drained } else { Way::Streamed };
            add(false, target, at, (way, value.taps.first().map(|tap| tap.variable), stream));
        }
        accesses
    }

    fn late_accesses(&self, system: &System) -> Vec<LateAccess> {
        let mut accesses = Vec::new();
        for output in &self.late_outputs {
            let mut add = |is_input, tensor, words| {
                accesses.push(LateAccess { is_input, tensor, face: output.face, words })
            };
            let face = &system.output_faces[output.face];
            let points = count(&face.region);
            add(false, face.target.tensor, points);
            tensors(&face.value).for_each(|tensor| add(true, tensor, points));
            for (input, points) in output.taps.iter().flat_map(|tap| &tap.faces) {
                tensors(&system.input_faces[*input].value)
                    .for_each(|tensor| add(true, tensor, count(points)));
            }
        }
        accesses
    }

    pub fn storage(&self, system: &System) -> Storage {
        let mut registers = vec![0; system.variables.len()];
        let (mut buffers, mut held) = (registers.clone(), registers.clone());
        for hop in self.operands.iter().filter_map(|operand| operand.hop.as_ref()) {
            registers[hop.variable] = registers[hop.variable].max(hop.delay.max(0) as u128);
        }
        for buffer in &self.buffers {
            buffers[buffer.variable] = buffer.words().saturating_add(buffers[buffer.variable]);
        }
        self.holds.iter().for_each(|hold| held[hold.variable] += hold.words as u128);
        let accesses = self.accesses(system);
        let words = |way: Way| {
            total(
                accesses
                    .iter()
                    .filter(|each| each.way == way)
                    .map(|each| count(&each.stream.sites)),
            )
        };
        Storage {
            registers,
            buffers,
            held,
            preload: words(Way::Preloaded),
            drain: words(Way::Drained),
        }
    }
}

fn tensors(value: &Expr) -> impl Iterator<Item = usize> {
    value.reads.iter().map(|read| read.tensor)
}
