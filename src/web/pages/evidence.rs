//! What shows that an item's work is good, or fails to.

use super::parts::{facts, lines};
use crate::model::build::evidence::Evidence;
use crate::web::html::Html;

pub fn section(evidence: &Evidence) -> Html {
    let is_in_doubt = !evidence.unreviewed().is_empty();
    let warning = is_in_doubt.then(|| {
        html!(
            r#"<p class="notice warn">{}</p>"#,
            "It weakens tests, and no reviewer has passed that."
        )
    });
    let parts = evidence.parts().into_iter().map(|(name, said)| (name, Some(lines(&said))));
    html!("<h2>Evidence</h2>{}{}", warning, facts(parts))
}
