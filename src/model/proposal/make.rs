//! A makefile's target for tests.

use super::{Folder, Recipe};

/// In the order in which make looks for them.
const FILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
const TARGETS: [&str; 3] = ["test", "tests", "check"];

pub fn recipe(folder: Folder) -> Option<Recipe> {
    let makefile = FILES.iter().find_map(|file| folder.read(file))?;
    let target = TARGETS.iter().find(|target| makefile.lines().any(|line| makes(line, target)))?;
    Some(Recipe { program: "make", gate: Some(format!("make {target}")), ..Recipe::default() })
}

fn makes(line: &str, target: &str) -> bool {
    let Some((targets, rest)) = line.split_once(':') else { return false };
    let is_assignment = targets.contains('=') || rest.trim_start_matches(':').starts_with('=');
    let is_rule = !line.starts_with('\t') && !targets.contains('#') && !is_assignment;
    is_rule && targets.split_whitespace().any(|name| name == target)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_rule_makes_a_target() {
        for line in ["test:", "test: build", "check test :: all"] {
            assert!(makes(line, "test"), "{line}");
        }
        for line in [".PHONY: test", "test := 1", "# test: x", "\techo test: x", "unit-test:"] {
            assert!(!makes(line, "test"), "{line}");
        }
    }
}
