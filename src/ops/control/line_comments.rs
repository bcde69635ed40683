//! Comments on the lines of an item's change. They gather until the user sends them, as one message.

use anyhow::Result;

use crate::model::diff::LineComment;
use crate::model::id::ItemId;
use crate::model::item::Item;
use crate::model::notes::LineComments;
use crate::model::text;
use crate::ops::Ctx;
use crate::ops::workspace::diff::Work;

const MOST_COMMENTS: usize = 200;
/// In characters.
const LONGEST_QUOTE: usize = 200;

/// Oldest first.
pub fn gathered(ctx: &Ctx, id: ItemId) -> Result<Vec<LineComment>> {
    Ok(ctx.store.note_on::<LineComments>(&id.to_string())?.unwrap_or_default().0)
}

/// It takes the place of any comment on that line. Blank words leave none there.
pub fn set(ctx: &Ctx, item: &Item, path: &str, line: &str, words: &str) -> Result<()> {
    let words = text::clean(words);
    let comment = match words.trim() {
        "" => None,
        words => {
            let quote = quote(ctx, item, path, line)?;
            Some(LineComment { path: path.into(), line: line.into(), quote, text: words.into() })
        }
    };
    ctx.store.write(|| {
        let mut comments = gathered(ctx, item.id)?;
        comments.retain(|known| known.path != path || known.line != line);
        comments.extend(comment);
        if comments.len() > MOST_COMMENTS {
            refuse!(WrongState, "{MOST_COMMENTS} comments wait already; send them first");
        }
        save(ctx, item.id, comments)
    })
}

fn quote(ctx: &Ctx, item: &Item, path: &str, label: &str) -> Result<String> {
    let files = Work::required(ctx, item)?.files()?;
    let lines = files.iter().filter(|file| file.path == path).flat_map(|file| file.lines());
    let Some(line) = lines.into_iter().find(|line| line.label().as_deref() == Some(label)) else {
        refuse!(ChangeDiffers, "the change no longer has that line; read it again");
    };
    Ok(ctx.log.scrub(text::head(line.text, LONGEST_QUOTE)))
}

/// The comments and any further words, as the agent is to get them.
pub fn message(comments: &[LineComment], words: &str) -> String {
    let mut parts: Vec<String> = comments.iter().map(LineComment::told).collect();
    if !parts.is_empty() {
        parts.insert(0, "I have read your change. Act on these comments:".into());
    }
    parts.push(words.into());
    parts.join("\n\n").trim().into()
}

/// Any that were written meanwhile stay.
pub fn forget(ctx: &Ctx, id: ItemId, sent: &[LineComment]) -> Result<()> {
    ctx.store.write(|| {
        let mut comments = gathered(ctx, id)?;
        comments.retain(|comment| !sent.contains(comment));
        save(ctx, id, comments)
    })
}

fn save(ctx: &Ctx, id: ItemId, comments: Vec<LineComment>) -> Result<()> {
    if comments.is_empty() {
        ctx.store.delete_note_on::<LineComments>(&id.to_string())?;
    } else {
        ctx.store.set_note_on(&id.to_string(), &LineComments(comments))?;
    }
    Ok(())
}
