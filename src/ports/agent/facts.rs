//! The facts that each kind declares, and the questions that are put to all kinds at once.
//!
//! These questions never depend on the kind that the config names: a wrapper script can run any
//! agent, and a repository can change its agent after its settings were approved.

use super::{NAMES, all_kinds, named};

/// Where an agent looks for a repository's settings.
#[derive(Clone, Copy)]
pub struct SettingsFiles {
    /// Names at the top of the repository. One that is a file, or a link that leads to the
    /// settings, is itself a settings file.
    pub roots: &'static [&'static str],
    /// Whether it reads settings from this path below one of the roots.
    pub includes: fn(&str) -> bool,
}

/// The variables by which an agent would take itself for the child of another.
#[derive(Clone, Copy)]
pub struct ParentMarks {
    pub names: &'static [&'static str],
    pub prefixes: &'static [&'static str],
}

/// Words of an agent's dialogs, in lower case.
#[derive(Default)]
pub struct DialogWords {
    /// Any of these shows a dialog that Enter would answer, on the screen of any program.
    pub choices: &'static [&'static str],
    /// In its own last line, any of these shows a menu of which its signals may not tell.
    pub footers: &'static [&'static str],
    /// How the first line begins, if no rule or frame is above it.
    pub openings: &'static [&'static str],
    /// How the line above the options begins, when it asks to write a file.
    pub file_questions: &'static [&'static str],
    /// The whole labels of the options that allow one request, and nothing for later.
    pub approvals: &'static [&'static str],
    /// The same, for the options that accept a plan.
    pub plan_approvals: &'static [&'static str],
    /// The choices that refuse, when it asks whether to trust a folder.
    pub trust_refusals: &'static [&'static str],
}

/// The names at the top of a repository under which any kind has settings.
pub fn settings_roots() -> Vec<&'static str> {
    all_kinds().flat_map(|kind| kind.settings_files().roots).copied().collect()
}

/// Whether any kind reads its settings from this path in a repository.
pub fn is_settings_file(path: &str) -> bool {
    NAMES.iter().any(|kind| is_settings_file_of(kind, path))
}

pub fn is_settings_file_of(kind: &str, path: &str) -> bool {
    let files = named(kind).map(|kind| kind.settings_files());
    files.is_ok_and(|files| files.roots.contains(&path) || (files.includes)(path))
}

/// Whether an agent of any kind sets this variable for its children.
pub fn marks_a_parent(variable: &str) -> bool {
    all_kinds().map(|kind| kind.parent_marks()).any(|marks| {
        marks.names.contains(&variable)
            || marks.prefixes.iter().any(|prefix| variable.starts_with(prefix))
    })
}

/// Whether the screen offers a choice about trusting the folder, which only a person may make.
pub fn is_trust_question(screen: &str) -> bool {
    let screen = screen.to_lowercase();
    let mut refusals = all_kinds().flat_map(|kind| kind.dialog_words().trust_refusals);
    screen.contains("trust") && refusals.any(|words| screen.contains(words))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_are_the_files_that_run_code_and_the_links_that_lead_to_them() {
        for path in [
            ".claude",
            ".claude/settings.json",
            ".claude/settings.local.json",
            ".mcp.json",
            ".codex/rules/a.rules",
            ".gemini",
            ".gemini/settings.json",
            "opencode.json",
            ".opencode/plugins/a.ts",
            ".opencode/tools/a.ts",
            ".qwen/settings.json",
            ".github/hooks/a.json",
            ".github/copilot/settings.json",
        ] {
            assert!(settings_roots().contains(&path.split('/').next().unwrap()), "{path}");
            assert!(is_settings_file(path), "{path}");
        }
        for path in [
            ".claude/commands/a.md",
            ".claude/settings/a.json",
            ".gemini/a.md",
            "a.json",
            ".github/workflows/a.yml",
            ".opencode/agents/a.md",
        ] {
            assert!(!is_settings_file(path), "{path}");
        }
    }

    #[test]
    fn a_parent_of_any_kind_is_known_by_its_variables() {
        for name in ["AI_AGENT", "CLAUDE_CODE_SESSION_ID", "CODEX_SANDBOX_NETWORK", "GEMINI_CLI"] {
            assert!(marks_a_parent(name), "{name}");
        }
        for name in ["CLAUDE_CODE_OAUTH_TOKEN", "CODEX_HOME", "GEMINI_CLI_HOME"] {
            assert!(!marks_a_parent(name), "{name}");
        }
    }

    #[test]
    fn a_trust_question_needs_its_subject_and_a_way_to_refuse() {
        assert!(is_trust_question("Do you Trust this folder? 1. Yes 2. No, exit"));
        assert!(is_trust_question("Do you trust the contents? 2. No, quit"));
        assert!(!is_trust_question("I trust that the tests pass"));
        assert!(!is_trust_question("Carry on? 2. No, exit"));
    }
}
