//! Any program: it finds all that it needs in its `RA_*` variables.

use anyhow::Result;

use super::{Agent, Invocation, Request};

pub struct Command;

impl Agent for Command {
    fn interactive(&self, _: &Request) -> Result<Invocation> {
        Ok(Invocation::default())
    }

    fn headless(&self, request: &Request, _: bool) -> Result<Invocation> {
        self.interactive(request)
    }

    fn has_events(&self) -> bool {
        false
    }

    fn remembers(&self) -> bool {
        false
    }
}
