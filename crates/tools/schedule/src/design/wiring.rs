//! Gives each equation its operands, and each operand its link and its feeds.

use super::{Design, Feed, Hop, Layout, Operand, Source, Stream, Unit, compose};
use crate::analysis::Block;
use crate::schedule::dot;
use crate::{Analysis, Linear, Result};
use foldwork_poly::{Affine, Constraint, Polyhedron};
use foldwork_sure::{Element, Tap};

/// A design whose operands are still being asked for.
pub(super) struct Wiring<'a> {
    pub(super) analysis: &'a Analysis<'a>,
    pub(super) linear: &'a Linear,
    pub(super) design: Design,
    /// For each operand, the regions of the points that read it.
    readers: Vec<Vec<Polyhedron>>,
}

pub(super) fn connect(analysis: &Analysis, linear: &Linear, layout: Layout) -> Result<Design> {
    let design = Design {
        layout,
        first: 0,
        steps: 0,
        units: Vec::new(),
        operands: Vec::new(),
        sinks: Vec::new(),
        buffers: Vec::new(),
        holds: Vec::new(),
        late_outputs: Vec::new(),
    };
    let mut wiring = Wiring { analysis, linear, design, readers: Vec::new() };
    for block in analysis.needed_blocks() {
        wiring.add_unit(block)?;
    }
    for face in 0..analysis.system.output_faces.len() {
        wiring.add_output(face)?;
    }
    for operand in 0..wiring.readers.len() {
        wiring.supply(operand)?;
    }
    Ok(wiring.design)
}

impl Source {
    fn tap(tap: &Tap) -> Source {
        Source::Tap { variable: tap.variable, map: tap.map.clone() }
    }

    fn read(read: &Element) -> Source {
        Source::Read { tensor: read.tensor, subscripts: read.subscripts.clone() }
    }
}

impl Wiring<'_> {
    fn add_unit(&mut self, block: &Block) -> Result<()> {
        let (region, offset) = (&block.region.polyhedron, self.linear.offsets[block.variable]);
        let taps = block.value.taps.iter().map(Source::tap);
        let sources = taps.chain(block.value.reads.iter().map(Source::read));
        let operands = sources.map(|source| self.operand(source, offset, region)).collect();
        let layout = &self.design.layout;
        let stream = Stream::new(layout, layout.sites(region), offset)?;
        let guard = stream.sites.gist(&layout.sites(&self.analysis.system.domain))?;
        let Block { equation, variable, .. } = *block;
        self.design.units.push(Unit { equation, variable, stream, guard, operands });
        Ok(())
    }

    /// The operand that the points of a region read at an offset.
    pub(super) fn operand(&mut self, source: Source, offset: i64, region: &Polyhedron) -> usize {
        let operands = &mut self.design.operands;
        let known = operands.iter().position(|each| each.source == source && each.offset == offset);
        let operand = known.unwrap_or(operands.len());
        if known.is_none() {
            operands.push(Operand { source, offset, hop: None, feeds: Vec::new() });
            self.readers.push(Vec::new());
        }
        self.readers[operand].push(region.clone());
        operand
    }

    fn supply(&mut self, operand: usize) -> Result<()> {
        let Operand { source, offset, .. } = self.design.operands[operand].clone();
        let domain = &self.analysis.system.domain;
        let pieces = disjoint(domain, &self.readers[operand])?;
        let hop = match &source {
            Source::Tap { variable, map } => self.hop(*variable, map, offset, &pieces)?,
            Source::Read { .. } => None,
        };
        let layout = &self.design.layout;
        let context = layout.sites(if let [only] = &pieces[..] { only } else { domain });
        let mut feeds = Vec::new();
        for sites in pieces.iter().map(|piece| layout.sites(piece)) {
            let inlets = match &source {
                Source::Tap { variable, map } => {
                    self.inlets(*variable, map, hop.as_ref(), &sites)?
                }
                Source::Read { .. } => vec![Inlet { face: None, sites, is_reread: false }],
            };
            for Inlet { face, sites, is_reread } in inlets {
                let guard = sites.gist(&context)?;
                feeds.push(Feed {
                    face,
                    stream: Stream::new(layout, sites, offset)?,
                    guard,
                    is_reread,
                });
            }
        }
        self.design.operands[operand] = Operand { source, offset, hop, feeds };
        Ok(())
    }

    /// `None` if the tap reads only faces.
    fn hop(
        &self,
        variable: usize,
        map: &[Affine],
        offset: i64,
        readers: &[Polyhedron],
    ) -> Result<Option<Hop>> {
        let mut is_computed = false;
        for region in self.analysis.regions_of(variable).map(|region| region.preimage(map)) {
            for piece in readers {
                is_computed |= !piece.intersect(&region).is_empty()?;
            }
        }
        if !is_computed {
            return Ok(None);
        }
        // A tap that reads a computed point is a translation, or there would be no projection.
        let theta: Vec<i64> = map.iter().map(|form| -form.constant()).collect();
        let lead = i128::from(offset) - i128::from(self.linear.offsets[variable]);
        let layout = &self.design.layout;
        Ok(Some(Hop {
            variable,
            direction: layout.direction(&theta),
            delay: super::layout::narrow(dot(&self.linear.tau, &theta) + lead)?,
            is_reread: layout.is_tiled() && self.analysis.carry(variable).is_some(),
        }))
    }

    /// Where, among some sites, a tap takes its value from a face.
    fn inlets(
        &self,
        variable: usize,
        map: &[Affine],
        hop: Option<&Hop>,
        sites: &Polyhedron,
    ) -> Result<Vec<Inlet>> {
        let (system, layout) = (self.analysis.system, &self.design.layout);
        let at_sites = |region: &Polyhedron| layout.sites(&region.preimage(map));
        let mut inlets = Vec::new();
        if let Some(hop) = hop.filter(|hop| hop.is_reread) {
            let edges = sites.subtract([&inland(layout, &hop.direction)])?;
            for entry in self.analysis.carry(variable).unwrap_or_default() {
                let face = Some((entry.face, compose(&entry.start, map)));
                for sites in edges.iter().map(|edge| edge.intersect(&at_sites(&entry.guard))) {
                    if !sites.is_empty()? {
                        inlets.push(Inlet { face: face.clone(), sites, is_reread: true });
                    }
                }
            }
        }
        // An equation comes before a face.
        let mut taken: Vec<Polyhedron> = self.analysis.regions_of(variable).map(at_sites).collect();
        taken.extend(inlets.iter().map(|inlet| inlet.sites.clone()));
        for &face in &system.variables[variable].input_faces {
            let lands = sites.intersect(&at_sites(&system.input_faces[face].region));
            let inlet = |sites| Inlet { face: Some((face, map.to_vec())), sites, is_reread: false };
            inlets.extend(lands.subtract(&taken)?.into_iter().map(inlet));
        }
        Ok(inlets)
    }
}

struct Inlet {
    face: Option<(usize, Vec<Affine>)>,
    sites: Polyhedron,
    is_reread: bool,
}

/// The sites to which a link comes from no other tile.
fn inland(layout: &Layout, direction: &[i64]) -> Polyhedron {
    let mut sides = Vec::new();
    for (n, axis) in layout.axes.iter().enumerate().filter(|(_, axis)| axis.tiles > 1) {
        let from = Affine::column(layout.cell_column(n)) - direction[n];
        sides.extend([Constraint::ge(&from, 0), Constraint::lt(from, axis.cells)]);
    }
    Polyhedron::new(layout.slot_column() + 1, sides)
}

/// The union of some regions of a domain, in few disjoint pieces.
pub(super) fn disjoint(domain: &Polyhedron, regions: &[Polyhedron]) -> Result<Vec<Polyhedron>> {
    if domain.subtract(regions)?.is_empty() {
        return Ok(vec![domain.clone()]);
    }
    let mut pieces = Vec::new();
    for (n, region) in regions.iter().enumerate() {
        pieces.extend(region.subtract(&regions[..n])?);
    }
    Ok(pieces)
}

impl Analysis<'_> {
    pub(super) fn regions_of(&self, variable: usize) -> impl Iterator<Item = &Polyhedron> + Clone {
        let own = self.blocks.iter().filter(move |block| block.variable == variable);
        own.map(|block| &block.region.polyhedron)
    }

    /// The blocks of the variables whose computed values lead to an output.
    fn needed_blocks(&self) -> impl Iterator<Item = &Block<'_>> {
        let routes = self.output_routes.iter().flatten().flatten();
        let computed = routes.filter_map(|route| match route.origin {
            crate::analysis::Origin::Block(block) => Some(self.blocks[block].variable),
            crate::analysis::Origin::Face(_) => None,
        });
        let mut pending: Vec<usize> = computed.collect();
        let mut is_needed = vec![false; self.system.variables.len()];
        while let Some(variable) = pending.pop() {
            if !std::mem::replace(&mut is_needed[variable], true) {
                let reads = self
                    .dependences
                    .iter()
                    .filter(|each| self.blocks[each.consumer].variable == variable);
                pending.extend(reads.map(|each| each.tap.variable));
            }
        }
        self.blocks.iter().filter(move |block| is_needed[block.variable])
    }
}
