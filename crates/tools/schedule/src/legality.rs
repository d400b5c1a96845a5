//! Whether a linear schedule is legal, decided without listing any points.

use crate::analysis::Dependence;
use crate::{Analysis, Arc, Error, Linear, Result, faces};
use foldwork_poly::{Affine, Constraint};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    /// `None` if there are no edges.
    pub min_slack: Option<i64>,
    /// The worst edge of each tap that reads too early.
    pub violations: Vec<Violation>,
    /// The faces that break the flux rule, as positions in [`faces`].
    pub bad_faces: Vec<usize>,
}

/// An edge that has too little slack.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    pub equation: usize,
    /// The consumer's.
    pub point: Vec<i64>,
    pub tap: usize,
    pub slack: i64,
    /// What the slack must be at least.
    pub needed: i64,
}

impl Verdict {
    pub fn is_legal(&self) -> bool {
        self.violations.is_empty() && self.bad_faces.is_empty()
    }
}

impl Analysis<'_> {
    pub fn verdict(&self, linear: &Linear) -> Result<Verdict> {
        let mut min_slack = None;
        let mut violations = Vec::new();
        for dependence in &self.dependences {
            let (slack, point) = dependence.region.least(&self.slack(linear, dependence))?;
            min_slack = Some(min_slack.map_or(slack, |least: i64| least.min(slack)));
            if slack < dependence.least_slack {
                violations.push(self.violation(dependence, point, slack));
            }
        }
        violations.sort_by_key(|violation| (violation.equation, violation.tap, violation.slack));
        violations.dedup_by_key(|violation| (violation.equation, violation.tap));
        let faces = faces(self.system);
        let bad_faces = (0..faces.len())
            .filter(|&n| self.rules.flux && !faces[n].admits(&linear.tau))
            .collect();
        Ok(Verdict { min_slack, violations, bad_faces })
    }

    /// The least slack among an arc's edges; `None` if it reads only faces.
    pub fn arc_slack(&self, linear: &Linear, arc: &Arc) -> Result<Option<i64>> {
        let own = self.dependences_of(arc);
        let slacks = own.map(|each| Ok(each.region.least(&self.slack(linear, each))?.0));
        Ok(slacks.collect::<Result<Vec<i64>>>()?.into_iter().min())
    }

    pub(crate) fn dependences_of(&self, arc: &Arc) -> impl Iterator<Item = &Dependence<'_>> {
        self.dependences.iter().filter(|Dependence { consumer, tap, .. }| {
            (tap.variable, self.blocks[*consumer].variable, &tap.map)
                == (arc.from, arc.to, &arc.map)
        })
    }

    /// The first `most` violations, by variable, equation, point and tap.
    pub fn first_violations(&self, linear: &Linear, most: usize) -> Result<Vec<Violation>> {
        let mut found = Vec::new();
        for dependence in &self.dependences {
            let slack = self.slack(linear, dependence);
            let early = dependence
                .region
                .polyhedron
                .and([Constraint::lt(&slack, dependence.least_slack)])
                .scan()?;
            found.extend(early.points().take(most).map(|point| {
                let slack = slack.at(&point);
                self.violation(dependence, point, slack)
            }));
        }
        found.sort_by_cached_key(|Violation { equation, point, tap, .. }| {
            (self.system.equations[*equation].variable, *equation, point.clone(), *tap)
        });
        found.truncate(most);
        Ok(found)
    }

    /// Nothing can run, or be called live, where a value is read before it is there.
    pub(crate) fn require_order(&self, linear: &Linear) -> Result<()> {
        match self.verdict(linear)?.violations[..] {
            [] => Ok(()),
            _ => Err(Error::invalid("the schedule reads a value before it is computed")),
        }
    }

    /// As a function of the consumer's point.
    pub(crate) fn slack(&self, linear: &Linear, dependence: &Dependence) -> Affine {
        let Dependence { consumer, tap, .. } = dependence;
        linear.time(self.blocks[*consumer].variable) - linear.time(tap.variable).compose(&tap.map)
    }

    fn violation(&self, dependence: &Dependence, point: Vec<i64>, slack: i64) -> Violation {
        let equation = self.blocks[dependence.consumer].equation;
        Violation {
            equation,
            point,
            tap: dependence.position,
            slack,
            needed: dependence.least_slack,
        }
    }
}
