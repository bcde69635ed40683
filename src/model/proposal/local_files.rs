//! Which of a clone's ignored files a worktree needs a copy of.

use super::folder::file_name;

const SETTINGS: [&str; 4] = [".env", ".flaskenv", ".dev.vars", ".npmrc"];

/// Words after `.env.` that mark a live system's secrets, or a file that nothing reads.
const UNWANTED: &str =
    "prod production staging live bak backup old orig save swp example sample template";

pub fn is_local_setting(path: &str) -> bool {
    let name = file_name(path);
    let is_wanted = |word: &str| !UNWANTED.split(' ').any(|it| it.eq_ignore_ascii_case(word));
    match name.strip_prefix(".env.") {
        Some(variant) => !variant.ends_with('~') && variant.split(['.', '-', '_']).all(is_wanted),
        None => SETTINGS.contains(&name),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_for_development_are_wanted_and_those_of_production_are_not() {
        for path in [".env", ".env.local", "web/.env.test.local", ".npmrc"] {
            assert!(is_local_setting(path), "{path}");
        }
        for path in [".env.production.local", ".env.bak", ".env.local~", ".venv", "node_modules"] {
            assert!(!is_local_setting(path), "{path}");
        }
    }
}
