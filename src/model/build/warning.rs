//! What a pull request says at its top while its head weakens tests.

const OPENING: &str = "**This removes or weakens tests.**";
/// It does not show, and tells a later warning how much to replace.
const END: &str = "<!-- end of the warning on tests -->";

/// `quoted` says what went, in a form that may stand on a forge.
pub fn of(quoted: &str, has_passed_review: bool) -> String {
    let standing = if has_passed_review {
        "A reviewer was told so, and passed it."
    } else {
        "No reviewer has passed that, so it is not merged automatically."
    };
    format!("{OPENING} {standing}\n\n{quoted}{END}\n\n")
}

/// The body with this warning in place of any earlier one. An empty warning takes that away.
pub fn put_on(body: &str, warning: &str) -> String {
    let rest = match body.split_once(END) {
        Some((_, rest)) if body.starts_with(OPENING) => rest.trim_start(),
        _ => body,
    };
    format!("{warning}{rest}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_warning_replaces_the_last_and_leaves_the_rest() {
        let warned = put_on("Closes #1", &of("a\n", true));
        let again = put_on(&warned, &of("b\n", false));
        assert_eq!(again, of("b\n", false) + "Closes #1");
        assert_eq!(put_on(&again, ""), "Closes #1");
    }
}
