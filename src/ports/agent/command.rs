//! Any program of the user's own. It finds all that it needs in its `RA_*` variables.

use anyhow::Result;

use super::headless::{ErrorWords, ExitCode};
use super::{
    Access, Agent, DialogWords, Invocation, ParentMarks, Report, Request, SettingsFiles, Sources,
};

pub struct Command;

impl Agent for Command {
    fn program(&self) -> Option<&'static str> {
        None
    }

    fn as_typed(&self, words: &str) -> String {
        words.into()
    }

    fn settings_files(&self) -> SettingsFiles {
        SettingsFiles { roots: &[], includes: |_| false }
    }

    fn parent_marks(&self) -> ParentMarks {
        ParentMarks { names: &[], prefixes: &[] }
    }

    fn exit_codes(&self) -> &'static [ExitCode] {
        &[ExitCode::TEMPORARY_FAILURE]
    }

    /// It has no events, so its own errors cannot be told from what a model wrote.
    fn error_words(&self) -> &'static [ErrorWords] {
        &[]
    }

    fn dialog_words(&self) -> DialogWords {
        DialogWords::default()
    }

    fn has_signals(&self) -> bool {
        false
    }

    fn report(&self, _: &Sources) -> Result<Option<Report>> {
        Ok(None)
    }

    fn interactive(&self, _: &Request) -> Result<Invocation> {
        Ok(Invocation::default())
    }

    fn headless(&self, _: &Request, _: Access) -> Result<Invocation> {
        Ok(Invocation::default())
    }

    fn has_events(&self) -> bool {
        false
    }

    fn remembers(&self) -> bool {
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::trouble::Cause;
    use crate::ports::agent::headless::testing::replay;

    #[test]
    fn its_output_is_its_answer_even_when_that_is_json() {
        let call = replay(&Command, "Done.\n{\"verdict\":\"ship\"}", 0);
        assert_eq!(call.result.answer, "Done.\n{\"verdict\":\"ship\"}");
        assert_eq!(call.lines, ["Done.", "{\"verdict\":\"ship\"}"]);
        assert_eq!(call.cause(), None);
    }

    #[test]
    fn only_a_temporary_failure_is_not_its_own_fault() {
        assert_eq!(replay(&Command, "", 75).cause(), Some(Cause::Unavailable));
        assert_eq!(replay(&Command, "", 41).cause(), Some(Cause::AgentFailed));
        assert_eq!(replay(&Command, "401 Unauthorized", 145).cause(), Some(Cause::AgentFailed));
    }
}
