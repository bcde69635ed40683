//! What a live session's agent is doing, what it asks, and what a key would do to it. Its own word
//! is taken where it gives one; otherwise that is guessed from its silence and its screen. Nothing
//! here changes anything.

use std::time::Duration;

use anyhow::Result;

use super::screen;
use crate::model::item::Item;
use crate::model::question::{Question, QuestionKind};
use crate::model::screen::Screen;
use crate::model::time::Time;
use crate::ops::Ctx;
use crate::ports::agent::{self, Agent, Dialog, Keys, Report, Sources, Subject, Turn};
use crate::store::sessions::Session;
use crate::sys::files;

const TRUST_QUESTION_LINES: usize = 20;
/// How much of the screen stands in for last words that we do not have.
const LAST_WORDS_LINES: usize = 6;
/// An agent also says that it is idle while it starts, and just before it has written its last
/// words. One that stays so for this long without any has none.
const IDLE_WITHOUT_WORDS: Duration = Duration::from_secs(5);
/// What only looks like a dialog must stand still for this long before the user is called.
const STILL_DIALOG: Duration = Duration::from_secs(2);
/// An agent that has been sent a message shows that within this, unless it starts no turn for it.
const TAKING_UP: Duration = Duration::from_secs(10);
/// An agent's screen and its signals change one after another, and agree again within this.
const SETTLING: Duration = Duration::from_millis(800);

/// What typing would do.
#[derive(Debug, PartialEq)]
pub enum Input {
    /// It would be a message.
    Message,
    /// It would be a message, unless a dialog came up meanwhile, as one may at any moment.
    Busy,
    /// It would follow a message that the agent has not yet taken up.
    Pending,
    /// It would answer a dialog, which is what these keys do on purpose.
    Dialog(Keys),
    /// It would answer whether to trust the folder, which only a person may do.
    Trust,
    /// Its signals do not rule out a dialog.
    Unknown,
}

impl Input {
    pub fn is_busy(&self) -> bool {
        matches!(self, Input::Busy | Input::Pending)
    }
}

pub struct Activity {
    /// `None` while it is at work.
    pub question: Option<Question>,
    pub input: Input,
    pub last_output_at: Time,
}

impl Activity {
    pub fn of(ctx: &Ctx, item: &Item, session: &Session) -> Result<Activity> {
        let [_, output] = ctx.config.state.session(&session.id).output();
        let last_output_at =
            files::modified_at(&output)?.map(Time::from).unwrap_or(session.started_at);
        // A pipeline never waits for a person.
        if session.is_unattended() {
            return Ok(Activity { question: None, input: Input::Busy, last_output_at });
        }
        let screen = screen::current(ctx, session)?;
        let kind = kind_of(ctx, item, session);
        let observer = Observer { ctx, item, session, kind, screen, last_output_at };
        let (question, input) = observer.observe()?;
        Ok(Activity { question, input, last_output_at })
    }

    pub fn is_waiting(&self) -> bool {
        self.question.is_some()
    }

    pub fn quiet_for(&self) -> Duration {
        // An agent may redraw its title for as long as it waits.
        let asked_at = self.question.as_ref().map(|question| question.since);
        let is_at_dialog = matches!(self.input, Input::Dialog(_));
        Time::now().since(asked_at.filter(|_| is_at_dialog).unwrap_or(self.last_output_at))
    }
}

pub fn kind_of(ctx: &Ctx, item: &Item, session: &Session) -> &'static dyn Agent {
    agent::kind_of(&ctx.config.agent(&session.agent, ctx.config.of(&item.repo_key)))
}

type Observation = (Option<Question>, Input);

struct Observer<'a> {
    ctx: &'a Ctx,
    item: &'a Item,
    session: &'a Session,
    kind: &'static dyn Agent,
    screen: Screen,
    last_output_at: Time,
}

impl Observer<'_> {
    fn observe(&self) -> Result<Observation> {
        Ok(match self.report()? {
            Some(Report::Working) => (None, Input::Busy),
            Some(Report::Asking { turn, since }) => self.at_dialog(&turn, since),
            // Between turns it may offer an update or another model, and not say so.
            Some(Report::Idle(turn)) if Dialog::ends(&self.screen, &self.kind.dialog_words()) => {
                self.at_dialog(&turn, None)
            }
            Some(Report::Idle(turn)) if self.is_taking_up_a_message(&turn)? => {
                (None, Input::Pending)
            }
            Some(Report::Idle(turn)) => self.idle(turn),
            None => self.guess(),
        })
    }

    fn report(&self) -> Result<Option<Report>> {
        let Some(process) = self.session.process else { return Ok(None) };
        let Some(checkout) = &self.item.checkout else { return Ok(None) };
        self.kind.report(&Sources {
            process,
            conversation: &self.session.conversation,
            worktree: &checkout.path,
            title: &self.screen.title,
            started_at: self.session.started_at,
        })
    }

    /// The inbox last changed when a message was submitted.
    fn is_taking_up_a_message(&self, turn: &Turn) -> Result<bool> {
        let inbox = self.ctx.config.state.session(&self.session.id).inbox();
        if !files::list(&inbox)?.is_empty() {
            return Ok(true);
        }
        let Some(sent_at) = files::modified_at(&inbox)?.map(Time::from) else { return Ok(false) };
        let is_answered = turn.changed_at.is_some_and(|at| at >= sent_at);
        Ok(!is_answered && Time::now().since(sent_at) < TAKING_UP)
    }

    fn idle(&self, turn: Turn) -> Observation {
        if turn.last_words.is_none() && !self.has_been_quiet_for(IDLE_WITHOUT_WORDS) {
            return (None, Input::Busy);
        }
        let words = turn.last_words.filter(|words| !words.trim().is_empty());
        let text = words.unwrap_or_else(|| self.end_of_screen());
        let since = turn.changed_at.unwrap_or(self.session.started_at);
        (Some(self.question(QuestionKind::Message, &text, since)), Input::Message)
    }

    fn at_dialog(&self, turn: &Turn, asked_at: Option<Time>) -> Observation {
        let dialog = Dialog::open_on(&self.screen, &self.kind.dialog_words());
        if let Some(call) = dialog.call_among(&turn.open_calls) {
            let (kind, text) = wording(&call.subject, &dialog);
            return (Some(self.question(kind, &text, call.at)), Input::Dialog(dialog.keys));
        }
        // Only the screen says what this one is about. It may be half drawn, or on its way out.
        let drawn_at = self.screen.changed_at.filter(|_| !dialog.has_options());
        let changed_at = asked_at.max(turn.changed_at).max(drawn_at);
        if changed_at.is_some_and(|at| Time::now().since(at) < SETTLING) {
            return (None, Input::Busy);
        }
        let since = asked_at.or(turn.changed_at).unwrap_or(self.session.started_at);
        let question = self.question(QuestionKind::Permission, &dialog.text(), since);
        let is_about_trust = turn.changed_at.is_none() && self.shows_trust_question();
        (Some(question), if is_about_trust { Input::Trust } else { Input::Dialog(dialog.keys) })
    }

    fn guess(&self) -> Observation {
        let idle_time = *self.ctx.config.daemon.idle_seconds;
        let (text, input) = if self.shows_trust_question() {
            (self.screen.last_lines(TRUST_QUESTION_LINES).join("\n"), Input::Trust)
        } else if let Some(dialog) = Dialog::guessed_on(&self.screen) {
            (dialog.text(), Input::Dialog(dialog.keys))
        } else if self.kind.has_signals() {
            (self.end_of_screen(), Input::Unknown)
        } else {
            (self.end_of_screen(), Input::Message)
        };
        let (kind, silence) = match input {
            Input::Trust | Input::Dialog(_) => {
                (QuestionKind::Permission, STILL_DIALOG.min(idle_time))
            }
            _ => (QuestionKind::Message, idle_time),
        };
        let is_waiting = self.has_been_quiet_for(silence);
        (is_waiting.then(|| self.question(kind, &text, self.last_output_at)), input)
    }

    fn shows_trust_question(&self) -> bool {
        agent::is_trust_question(&self.screen.last_lines(TRUST_QUESTION_LINES).join(" "))
    }

    fn has_been_quiet_for(&self, time: Duration) -> bool {
        Time::now().since(self.last_output_at) >= time
    }

    fn end_of_screen(&self) -> String {
        self.screen.last_lines(LAST_WORDS_LINES).join("\n")
    }

    /// A transcript holds the secrets that we keep out of the screen.
    fn question(&self, kind: QuestionKind, text: &str, since: Time) -> Question {
        let Observer { ctx, item, session, .. } = self;
        let spec = ctx.config.agent(&session.agent, ctx.config.of(&item.repo_key));
        let secrets = ctx.ports.spawner().secrets_of(&item.repo_key, &spec);
        Question::new(kind, &secrets.scrub(text), since)
    }
}

fn wording(subject: &Subject, dialog: &Dialog) -> (QuestionKind, String) {
    match subject {
        Subject::Command(command) => (QuestionKind::Permission, format!("$ {command}")),
        Subject::File { tool, path } => (QuestionKind::Permission, format!("{tool} {path}")),
        Subject::Choice(questions) => (QuestionKind::Message, questions.clone()),
        Subject::Plan(Some(plan)) => (QuestionKind::Plan, plan.clone()),
        Subject::Plan(None) => (QuestionKind::Plan, dialog.text()),
        Subject::Other => (QuestionKind::Permission, dialog.text()),
    }
}
