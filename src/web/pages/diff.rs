//! An item's change, file by file, with the comments that the user writes on its lines, and the
//! buttons that send those back or land it.
//!
//! A line's number is a link to this page with a form under that line, so no script is needed.

use anyhow::Result;
use serde_json::json;

use super::forms::{ButtonStyle, hidden};
use super::parts::{code, empty, rows};
use super::{Page, PageContext, Reload};
use crate::model::diff::{self, Diff, FileDiff, Line, LineComment};
use crate::model::id::ItemId;
use crate::model::names::Named;
use crate::model::text;
use crate::ops::control::{land, line_comments};
use crate::schedule::verbs::Verb;
use crate::view::item::ItemView;
use crate::web::Request;
use crate::web::html::{Html, each};

/// A file whose change is larger than either of these is folded, and is read on a page of its own.
const MOST_LINES_OF_A_FILE: usize = 400;
const MOST_BYTES_OF_A_FILE: usize = 40_000;
/// So are all the files that come after this many lines.
const MOST_LINES: usize = 4000;
/// On a file's own page.
const MOST_LINES_AT_ALL: usize = 20_000;

struct Review<'a> {
    context: &'a PageContext<'a>,
    item: &'a ItemView,
    comments: &'a [LineComment],
}

pub fn diff(context: &PageContext, id: ItemId) -> Result<Page> {
    let stored = context.view.store.item(id)?;
    let item = context.view.detail(id)?.item;
    let change = context.view.change(&stored)?;
    let comments = line_comments::gathered(context.ctx, id)?;
    let review = Review { context, item: &item, comments: &comments };
    let content = match &change {
        None => empty("It has no worktree or branch, so there is no change to read."),
        Some(change) if change.files.is_empty() => empty("It changes nothing."),
        Some(change) => {
            let landing = land::what_it_does(context.ctx, &stored, false)?;
            html!(
                r#"<p class="meta">{}. Tap a line's number to comment on it.</p>{}{}"#,
                diff::summary(&change.files),
                review.files(change),
                review.verdict(change, &landing)
            )
        }
    };
    let body = html!(
        r#"<h1><a href="/item/{}">{}</a></h1>{}{}"#,
        id,
        item.title,
        context.summary(&item),
        content
    );
    let document = json!({"change": change, "comments": comments});
    Ok(Page { reload: Reload::Never, ..Page::new(item.name(), body, document)? })
}

fn anchor(path: &str, label: &str) -> String {
    format!("L{}-{label}", text::head(&text::digest(path), 8))
}

impl Review<'_> {
    fn request(&self) -> &Request {
        self.context.request
    }

    fn files(&self, change: &Diff) -> Html {
        if let Some(only) =
            change.files.iter().find(|it| self.request().field("only") == Some(&it.path))
        {
            let all = ButtonStyle::Plain.link(&format!("/item/{}/diff", self.item.id), "All files");
            return html!(r#"<div class="actions">{}</div>{}"#, all, self.open_file(only));
        }
        let mut room = MOST_LINES;
        each(&change.files, |file| {
            let length = file.patch.lines().count();
            let is_small =
                length <= MOST_LINES_OF_A_FILE && file.patch.len() <= MOST_BYTES_OF_A_FILE;
            if file.is_binary || !is_small || length > room {
                return self.folded_file(file);
            }
            room -= length;
            self.open_file(file)
        })
    }

    fn file(&self, file: &FileDiff, is_open: bool, content: Html) -> Html {
        html!(
            r#"<details class="file"{}><summary>{} <span class="count">{}, {}</span></summary>{}</details>"#,
            is_open.then_some(" open"),
            code(&file.name()),
            file.status.name(),
            file.counts(),
            content
        )
    }

    fn folded_file(&self, file: &FileDiff) -> Html {
        let address = self.request().address(&["did", "file", "line"], &[("only", &file.path)]);
        let content = match file.is_binary {
            true => html!("It is not text, or is too large to be compared by line."),
            false => html!(r#"<a href="{}">Read this file's change</a>"#, address),
        };
        self.file(file, false, html!(r#"<p class="more">{}</p>"#, content))
    }

    fn open_file(&self, file: &FileDiff) -> Html {
        let lines = file.lines();
        let shown = each(lines.iter().take(MOST_LINES_AT_ALL), |line| self.line(file, line));
        let rest = (lines.len() > MOST_LINES_AT_ALL)
            .then(|| empty(&format!("`robot-army diff {}` shows the rest.", self.item.id)));
        self.file(file, true, html!("{}{}", shown, rest))
    }

    fn line(&self, file: &FileDiff, line: &Line) -> Html {
        let (Some(label), Some(number)) = (line.label(), line.number) else {
            return html!(r#"<div class="line heading"><code>{}</code></div>"#, line.text);
        };
        let place = [("file", file.path.as_str()), ("line", &label)];
        let is_chosen = place.iter().all(|(name, value)| self.request().field(name) == Some(value));
        let comment = self.comments.iter().find(|it| it.path == file.path && it.line == label);
        let anchor = anchor(&file.path, &label);
        let below = match comment {
            _ if is_chosen => Some(self.comment_form(&file.path, &label, comment)),
            Some(comment) => Some(html!(r#"<p class="comment">{}</p>"#, comment.text)),
            None => None,
        };
        html!(
            r#"<div class="line {}" id="{}"><a href="{}#{1}">{}</a><code>{}</code></div>{}"#,
            line.kind.name(),
            anchor,
            self.request().address(&["did", "file", "line"], &place),
            number,
            line.text,
            below
        )
    }

    fn comment_form(&self, path: &str, label: &str, known: Option<&LineComment>) -> Html {
        let controls = html!(
            r#"{}{}<textarea name="text" rows="2" autofocus aria-label="Your comment on this line"
            placeholder="Leave it empty to have no comment here">{}</textarea>{}"#,
            hidden("file", path),
            hidden("line", label),
            known.map(|comment| &comment.text),
            ButtonStyle::Primary.submit("Save")
        );
        let page = self.request().address(&["did", "file", "line"], &[]);
        let back = format!("{page}#{}", anchor(path, label));
        let action = format!("/item/{}/comment", self.item.id);
        self.context.form_leading_to(&back, &action, "say comment", controls)
    }

    /// With comments, sending them is the likeliest next step, and else landing is.
    fn verdict(&self, change: &Diff, landing: &str) -> Html {
        let page = format!("/item/{}", self.item.id);
        let has_comments = !self.comments.is_empty();
        let style = |is_first| if is_first { ButtonStyle::Primary } else { ButtonStyle::Plain };
        let label = match self.comments.len() {
            0 => "Send it back to the agent".into(),
            count => format!("Send {} to the agent", text::counted(count, "comment")),
        };
        let controls = html!(
            r#"<textarea name="text" rows="2"{} aria-label="More for the agent"
            placeholder="What should the agent do?"></textarea>{}"#,
            (!has_comments).then_some(" required"),
            style(has_comments).submit(&label)
        );
        let send = self.item.verbs.contains(&Verb::Say).then(|| {
            self.context.form_leading_to(&page, &format!("{page}/send"), "stack", controls)
        });
        let controls =
            html!("{}{}", hidden("change", &change.id), style(!has_comments).submit(landing));
        let is_being_built = self.item.live && !self.item.listens;
        let land = (self.item.has_work() && !is_being_built).then(|| {
            self.context.form_leading_to(&page, &format!("{page}/land"), "stack", controls)
        });
        if !has_comments {
            return html!("{}{}", land, send);
        }
        let entries = self.comments.iter().map(|comment| self.gathered(comment));
        html!("<h2>Your comments</h2>{}{}{}", rows(entries, ""), send, land)
    }

    fn gathered(&self, comment: &LineComment) -> Html {
        let LineComment { path, line, quote, text } = comment;
        let remove = ButtonStyle::Plain.submit("Remove");
        let controls = html!("{}{}{}", hidden("file", path), hidden("line", line), remove);
        html!(
            r#"<li><p class="meta">{} {}</p>{}<p class="detail">{}</p>{}</li>"#,
            code(path),
            comment.place(),
            code(quote),
            text,
            self.context.form(&format!("/item/{}/comment", self.item.id), "", controls)
        )
    }
}
