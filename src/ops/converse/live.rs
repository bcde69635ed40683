//! An agent that runs in a terminal, while we have its keyboard. Words are typed only when no
//! dialog can take their Enter.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};

use super::{LONGEST_QUOTE, quote};
use crate::model::item::Item;
use crate::model::prompt::escape_mentions;
use crate::model::question::{Question, QuestionKind};
use crate::model::text;
use crate::model::time::Time;
use crate::ops::Ctx;
use crate::ops::sessions;
use crate::ops::sessions::activity::{self, Activity, Input};
use crate::ops::sessions::keyboard::{self, Keyboard};
use crate::ports::agent::Keys;
use crate::schedule::verbs;
use crate::store::sessions::Session;
use crate::sys::{files, wait};

const LONGEST_TYPING: Duration = Duration::from_secs(60);
/// How long a busy agent is waited for, before its message is deferred.
const LONGEST_TURN: Duration = Duration::from_secs(8);
/// An agent gives no signals while it starts.
const LONGEST_START: Duration = Duration::from_secs(20);
/// How long a dialog may take to go, once its key has been pressed.
const LONGEST_CLOSING: Duration = Duration::from_secs(10);

pub fn live_session(ctx: &Ctx, item: &Item) -> Result<Session> {
    match ctx.store.open_session_of(item.id)? {
        Some(session) if sessions::has_live_wrapper(ctx, &session)? => Ok(session),
        _ => Err(verbs::no_live_session(item)),
    }
}

pub struct LiveAgent<'a> {
    ctx: &'a Ctx,
    item: &'a Item,
    session: &'a Session,
    keyboard: Keyboard<'a>,
}

impl<'a> LiveAgent<'a> {
    pub fn reach(ctx: &'a Ctx, item: &'a Item, session: &'a Session) -> Result<LiveAgent<'a>> {
        Ok(LiveAgent { ctx, item, session, keyboard: Keyboard::take(ctx, session)? })
    }

    fn activity(&self) -> Result<Activity> {
        Activity::of(self.ctx, self.item, self.session)
    }

    pub fn say(&self, message: &str) -> Result<()> {
        let id = self.item.id;
        let start_left = LONGEST_START.saturating_sub(Time::now().since(self.session.started_at));
        let was_busy =
            self.await_input(start_left, |input| *input != Input::Unknown)?.input.is_busy();
        let Activity { input, question, .. } =
            self.await_input(LONGEST_TURN, |input| !input.is_busy())?;
        match (input, question) {
            (Input::Message, question) => self.send(message, question),
            (Input::Busy | Input::Pending, _) => self.defer(message),
            (Input::Dialog(keys), Some(question)) if question.kind != QuestionKind::Permission => {
                // Words that were written before a question came up are no answer to it.
                if was_busy {
                    return self.defer(message);
                }
                self.close_dialog(&question, &keys.deny)?;
                self.say_after_refusing(&question, message)
            }
            (Input::Dialog(_), question) => {
                let asked = question.map(|question| quote(self.ctx, self.item, &question));
                refuse!(
                    AtDialog,
                    "the agent is asking for permission, and typing could give it; use \
                     `robot-army approve {id}` or `robot-army deny {id} TEXT`{}",
                    asked.transpose()?.unwrap_or_default()
                )
            }
            (Input::Trust, _) => Err(self.at_trust_question()),
            (Input::Unknown, _) => refuse!(
                AtDialog,
                "the agent does not say what it is doing, so typing might answer a dialog; use \
                 `robot-army attach {id}`, or `approve` or `deny` once `status` shows a request"
            ),
        }
    }

    /// Refuses unless it has one that `approve` and `deny` may answer.
    pub fn open_request(&self) -> Result<(Question, Keys)> {
        let item = self.item;
        let id = item.id;
        let Activity { input, question, .. } = self.activity()?;
        match (input, question) {
            (Input::Trust, _) => Err(self.at_trust_question()),
            (Input::Dialog(keys), Some(question)) if question.kind != QuestionKind::Message => {
                Ok((question, keys))
            }
            (_, Some(_)) => refuse!(
                NoRequest,
                "{item} asks for no permission, and waits for words; use `robot-army say {id} TEXT`"
            ),
            (_, None) => {
                refuse!(NoRequest, "{item} asks for no permission now; see `robot-army show {id}`")
            }
        }
    }

    pub fn approve(&self, question: &Question, keys: &Keys) -> Result<()> {
        let Some(keys) = &keys.approve else {
            refuse!(
                AtDialog,
                "no option of that dialog is known to allow this one request; use `robot-army \
                 attach {}`, or `deny`",
                self.item.id
            );
        };
        self.close_dialog(question, keys)?;
        self.ctx.tell(format!("Approved the request of {}", self.item));
        Ok(())
    }

    pub fn deny(&self, question: &Question, keys: &Keys, words: &str) -> Result<()> {
        self.close_dialog(question, &keys.deny)?;
        self.ctx.tell(format!("Denied the request of {}", self.item));
        if text::clean(words).trim().is_empty() {
            return Ok(());
        }
        self.say_after_refusing(question, words)
    }

    /// Passes on the words that go with a refusal. Another dialog may have been behind that one.
    fn say_after_refusing(&self, question: &Question, words: &str) -> Result<()> {
        let message = self.after_refusing(question, words);
        let activity = self.await_input(LONGEST_TURN, |input| *input == Input::Message)?;
        match activity.input {
            Input::Message => self.send(&message, activity.question),
            _ => self.defer(&message),
        }
    }

    /// The words, after the question itself for an agent that forgets what was refused.
    fn after_refusing(&self, question: &Question, words: &str) -> String {
        if activity::kind_of(self.ctx, self.item, self.session).remembers_refusals() {
            return words.into();
        }
        let asked = escape_mentions(&question.excerpt(LONGEST_QUOTE), |_| false);
        let quoted: String =
            text::clean(&asked).lines().map(|line| format!("    {line}\n")).collect();
        format!("You asked about this, and I closed the dialog:\n\n{quoted}\n{words}")
    }

    /// Presses the keys, and waits until the question has gone.
    fn close_dialog(&self, question: &Question, keys: &str) -> Result<()> {
        let id = self.item.id;
        if !keyboard::presses_keys(self.ctx, self.session) {
            refuse!(
                AtDialog,
                "an earlier robot-army started this session, and cannot answer its dialogs; use \
                 `robot-army attach {id}`, or `cancel` and then `resume`"
            );
        }
        let file = self.keyboard.press(keys)?;
        let gone = wait::until(LONGEST_CLOSING, || {
            let has_gone =
                !self.is_alive()? || self.activity()?.question.as_ref() != Some(question);
            anyhow::Ok((has_gone && !file.exists()).then_some(()))
        })?;
        if gone.is_none() {
            // Pressed later, they could answer another dialog.
            files::remove(&file)?;
            bail!("the agent's dialog has not closed; `robot-army attach {id}` shows it");
        }
        Ok(())
    }

    fn at_trust_question(&self) -> anyhow::Error {
        fault!(
            Refused,
            TrustQuestion,
            "the agent is asking whether to trust the folder, which is for you to answer; use \
             `robot-army attach {}`",
            self.item.id
        )
    }

    /// Gives its activity then, or at the limit.
    fn await_input(&self, limit: Duration, is_wanted: fn(&Input) -> bool) -> Result<Activity> {
        let wanted = wait::until(limit, || {
            if !self.is_alive()? {
                return Err(self.has_ended());
            }
            Ok(Some(self.activity()?).filter(|activity| is_wanted(&activity.input)))
        })?;
        wanted.map_or_else(|| self.activity(), Ok)
    }

    /// `asked` is the question that it had before.
    fn send(&self, message: &str, asked: Option<Question>) -> Result<()> {
        self.await_typing(&self.keyboard.send(message)?)?;
        self.ctx.tell(format!("Said to {}", self.item));
        if activity::kind_of(self.ctx, self.item, self.session).has_signals() {
            self.warn_unless_taken_up(asked)?;
        }
        Ok(())
    }

    fn warn_unless_taken_up(&self, asked: Option<Question>) -> Result<()> {
        wait::until(LONGEST_TYPING, || {
            let is_decided = !self.is_alive()? || self.activity()?.input != Input::Pending;
            anyhow::Ok(is_decided.then_some(()))
        })?;
        if self.is_alive()? && self.activity()?.question == asked {
            self.ctx.warn(format!(
                "the agent has begun no turn for that message; `robot-army output {}` shows its \
                 screen",
                self.item.id
            ));
        }
        Ok(())
    }

    fn defer(&self, message: &str) -> Result<()> {
        self.keyboard.defer(message)?;
        self.ctx.tell(format!("{} gets the message when its turn has ended", self.item));
        Ok(())
    }

    fn await_typing(&self, file: &Path) -> Result<()> {
        wait::until(LONGEST_TYPING, || {
            anyhow::Ok((!file.exists() || !self.is_alive()?).then_some(()))
        })?;
        if !file.exists() {
            return Ok(());
        }
        if self.is_alive()? {
            self.ctx.warn("the agent has not taken the whole message yet; it is still being typed");
            return Ok(());
        }
        files::remove(file)?;
        Err(self.has_ended())
    }

    fn is_alive(&self) -> Result<bool> {
        sessions::has_live_wrapper(self.ctx, self.session)
    }

    fn has_ended(&self) -> anyhow::Error {
        anyhow::anyhow!(
            "the session ended before the message was typed; `robot-army say {}` starts another \
             with it",
            self.item.id
        )
    }
}
