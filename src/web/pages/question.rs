//! What an agent asks, and the forms that answer it. A form names the request that it stands under,
//! so a page that has gone stale cannot answer a later one.

use super::PageContext;
use super::forms::hidden;
use super::parts::ago;
use crate::model::question::QuestionKind;
use crate::schedule::verbs::Verb;
use crate::view::item::ItemView;
use crate::web::html::Html;

/// In characters, for a message in a list.
const LONGEST_LISTED: usize = 600;

/// For a list, which reloads by itself and so has no field to type in. What can be approved from
/// there is shown whole.
pub fn listed(item: &ItemView) -> Option<Html> {
    let question = item.question.as_ref()?;
    let text = match question.kind {
        QuestionKind::Message => question.excerpt(LONGEST_LISTED),
        QuestionKind::Permission | QuestionKind::Plan => question.text.clone(),
    };
    Some(html!(r#"<pre class="screen">{}</pre>"#, text))
}

/// The buttons that answer the request, if it has one that they can.
pub fn buttons(context: &PageContext, item: &ItemView) -> Html {
    let deny = form(context, item, Verb::Deny, "", html!("<button>Deny</button>"));
    html!("{}{}", approve_button(context, item), deny)
}

/// For the item's own page.
pub fn whole(context: &PageContext, item: &ItemView) -> Option<Html> {
    let question = item.question.as_ref()?;
    let heading = match question.kind {
        QuestionKind::Message => "It said",
        QuestionKind::Permission => "It asked for permission",
        QuestionKind::Plan => "It made a plan",
    };
    let deny = html!(
        r#"<textarea name="text" rows="2" aria-label="Why not" placeholder="Why not, or what to do instead…"></textarea>
        <button>Deny</button>"#
    );
    Some(html!(
        r#"<p class="detail">{} {}:</p><pre class="screen">{}</pre>{}{}"#,
        heading,
        ago(question.since),
        question.text,
        approve_button(context, item)
            .map(|button| html!(r#"<div class="actions">{}</div>"#, button)),
        form(context, item, Verb::Deny, "say", deny)
    ))
}

fn approve_button(context: &PageContext, item: &ItemView) -> Option<Html> {
    form(context, item, Verb::Approve, "", html!(r#"<button class="primary">Approve</button>"#))
}

fn form(
    context: &PageContext,
    item: &ItemView,
    verb: Verb,
    class: &str,
    controls: Html,
) -> Option<Html> {
    let request = hidden("request", item.question_id.as_deref()?);
    let path = format!("/item/{}/{verb}", item.id);
    item.verbs.contains(&verb).then(|| context.form(&path, class, html!("{}{}", request, controls)))
}
