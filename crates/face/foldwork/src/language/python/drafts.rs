//! A function's first call, which runs a draft of its kernel. Not a stable interface.

use crate::language::Request;
use crate::plan::{self, Plan};
use crate::{Call, Error, Prepared, Program, Target};
use std::sync::Arc;
use std::time::Duration;

/// A call whose kernel proper is yet to be built. It holds none of the call's arrays.
pub struct Unfinished(Request);

impl<'a> Call<'a> {
    /// Compiles a draft, if there is none yet and it would save time.
    #[doc(hidden)]
    pub fn draft(self) -> Result<Option<Unfinished>, Error> {
        let is_drafted = self.program.options.target == Target::Cpu
            && plan::draft(self.program, self.request()?)?;
        Ok(is_drafted.then_some(Unfinished(self.request)))
    }

    /// As [`Call::prepare_if_compiled`], with a draft that takes fewer than `most` steps.
    #[doc(hidden)]
    pub fn prepare_draft(self, most: f64) -> Result<Option<Prepared<'a>>, Error> {
        let plan = self.program.drafts.get_if_compiled(self.program, self.request()?)?;
        let plan = plan.filter(|plan| plan.steps().count < most);
        plan.map(|plan| self.prepared(plan, Duration::ZERO)).transpose()
    }
}

impl Unfinished {
    /// Builds it. Any error comes again in the call that needs the kernel.
    pub fn finish(&self, program: &Program) {
        _ = program.plans.get(program, &self.0);
    }
}

impl Program {
    /// The plan for a request. Where `other` has a draft, so may this.
    pub(crate) fn plan_like(&self, other: &Plan, request: &Request) -> Result<Arc<Plan>, Error> {
        if other.compiled.is_draft
            && let Some(plan) = self.drafts.get_if_compiled(self, request)?
        {
            return Ok(plan);
        }
        Ok(self.plans.get(self, request)?.0)
    }
}
