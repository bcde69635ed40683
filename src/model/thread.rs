//! What people have written on an issue or a pull request, and which of it is meant for the agent.
//!
//! Only a trusted person's own words ever count: nothing of ours, and nothing that someone else has
//! edited.

use super::question::Question;
use super::time::Time;

/// What a comment begins with to reach the agent.
pub const PREFIX: &str = "/agent";
const APPROVE: &str = "approve";

#[derive(Clone, Debug, Default)]
pub struct Comment {
    pub id: String,
    /// A bot's ends with `[bot]`.
    pub author: String,
    pub is_bot: bool,
    pub at: Time,
    pub body: String,
    pub is_edited_by_another: bool,
    /// What we posted it under, if it is ours. Our token may well be the author's own.
    pub marker: Option<String>,
    /// The file and the line that it is about, if it is about one.
    pub place: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct WrittenReview {
    pub summary: Comment,
    pub asks_for_changes: bool,
    pub lines: Vec<Comment>,
}

/// Each list has its oldest first.
#[derive(Clone, Debug, Default)]
pub struct Thread {
    pub comments: Vec<Comment>,
    pub reviews: Vec<WrittenReview>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Intent {
    Say(String),
    Approve,
}

/// A comment or a review that is meant for the agent.
#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    /// Its name among the events that have been acted on.
    pub event: String,
    pub author: String,
    pub at: Time,
    pub intent: Intent,
}

/// Whether a login's words may reach the agent.
pub type Trust<'a> = &'a dyn Fn(&str) -> bool;

pub fn review_event(id: &str) -> String {
    format!("review:{id}")
}

/// Whether the event is a comment or a review.
pub fn is_written(event: &str) -> bool {
    event.starts_with("comment:") || event.starts_with("review:")
}

impl Comment {
    pub fn is_authors_own(&self) -> bool {
        self.marker.is_none() && !self.is_edited_by_another
    }

    fn counts(&self, is_trusted: Trust) -> bool {
        self.is_authors_own() && is_trusted(&self.author)
    }

    /// What follows the prefix, if it has one.
    fn addressed_words(&self) -> Option<&str> {
        let (first, rest) = self.body.trim_start().split_at_checked(PREFIX.len())?;
        let is_separator = |letter: char| letter.is_whitespace() || matches!(letter, ':' | ',');
        let is_whole_word = rest.chars().next().is_none_or(is_separator);
        let is_addressed = first.eq_ignore_ascii_case(PREFIX) && is_whole_word;
        is_addressed.then(|| rest.trim_start_matches(is_separator).trim_end())
    }

    /// Without the prefix, and with its place first.
    pub fn words(&self) -> String {
        let words = self.addressed_words().unwrap_or(self.body.trim());
        match &self.place {
            Some(place) => format!("{place}: {words}"),
            None => words.into(),
        }
    }

    /// `None` if it says nothing.
    fn request(&self) -> Option<Request> {
        let is_approval = self
            .addressed_words()
            .is_some_and(|words| words.trim_end_matches(['.', '!']).eq_ignore_ascii_case(APPROVE));
        let intent = match self.words() {
            _ if is_approval => Intent::Approve,
            words if words.is_empty() => return None,
            words => Intent::Say(words),
        };
        let event = format!("comment:{}", self.id);
        Some(Request { event, author: self.author.clone(), at: self.at, intent })
    }
}

impl WrittenReview {
    /// All of it, if its summary is addressed to the agent or it asks for changes anyway. Otherwise
    /// only the lines that are addressed.
    fn request(&self, is_trusted: Trust) -> Option<Request> {
        let mut parts: Vec<&Comment> = [&self.summary].into_iter().chain(&self.lines).collect();
        parts.retain(|part| part.counts(is_trusted));
        let is_addressed = |part: &Comment| part.addressed_words().is_some();
        let first_addressed = parts.iter().find(|part| is_addressed(part))?;
        let is_whole = first_addressed.place.is_none() || self.asks_for_changes;
        parts.retain(|part| is_whole || is_addressed(part));

        let mut words: Vec<String> = parts.iter().map(|part| part.words()).collect();
        words.retain(|words| !words.is_empty());
        (!words.is_empty()).then(|| Request {
            event: review_event(&self.summary.id),
            author: self.summary.author.clone(),
            at: self.summary.at,
            intent: Intent::Say(words.join("\n")),
        })
    }
}

impl Thread {
    /// Those that have the prefix.
    pub fn requests(&self, is_trusted: Trust) -> Vec<Request> {
        let is_request =
            |comment: &&Comment| comment.counts(is_trusted) && comment.addressed_words().is_some();
        let comments = self.comments.iter().filter(is_request).filter_map(Comment::request);
        let reviews = self.reviews.iter().filter_map(|review| review.request(is_trusted));
        comments.chain(reviews).collect()
    }

    /// The comments that could answer the question. Where it was posted here, they are those after
    /// it. Where it was not, people write here without knowing of it, so they need the prefix.
    pub fn answers_to(&self, question: &Question, is_trusted: Trust) -> Vec<Request> {
        let marker = Some(question.id());
        let posted_at = self.comments.iter().position(|comment| comment.marker == marker);
        let is_answer = |place: usize, comment: &Comment| {
            let is_addressed = comment.addressed_words().is_some();
            match posted_at {
                Some(posted_at) => place > posted_at && (is_addressed || !comment.is_bot),
                None => comment.at > question.since && is_addressed,
            }
        };
        let mut answers = Vec::new();
        for (place, comment) in self.comments.iter().enumerate() {
            if comment.counts(is_trusted) && is_answer(place, comment) {
                answers.extend(comment.request());
            }
        }
        answers
    }

    pub fn review(&self, id: &str) -> Option<&WrittenReview> {
        self.reviews.iter().find(|review| review.summary.id == id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::question::QuestionKind;

    const IS_TRUSTED: Trust = &|login| login != "stranger";

    fn comment(body: &str) -> Comment {
        Comment { author: "acme".into(), body: body.into(), ..Comment::default() }
    }

    fn line(body: &str) -> Comment {
        Comment { place: Some("a.rs:1".into()), ..comment(body) }
    }

    fn say(words: &str) -> Option<Intent> {
        Some(Intent::Say(words.into()))
    }

    fn intent_in(thread: Thread) -> Option<Intent> {
        thread.requests(IS_TRUSTED).pop().map(|request| request.intent)
    }

    #[test]
    fn the_prefix_is_a_whole_word_at_the_start() {
        for (body, expected) in [
            ("/agent add a test", say("add a test")),
            ("\r\n /Agent: one\r\ntwo\r\n", say("one\r\ntwo")),
            ("/agent Approve.", Some(Intent::Approve)),
            ("/agent approve only the first half", say("approve only the first half")),
            ("/agent", None),
            ("/agents are slow", None),
            ("> /agent add a test", None),
            ("ask /agent later", None),
            ("修修修", None),
        ] {
            let thread = Thread { comments: vec![comment(body)], ..Thread::default() };
            assert_eq!(intent_in(thread), expected, "{body}");
        }
    }

    #[test]
    fn a_review_brings_its_lines_and_an_addressed_line_comes_alone() {
        let intent = |summary, asks_for_changes| {
            let edited = Comment { is_edited_by_another: true, ..line("/agent leak") };
            let lines = vec![line("nice"), line("/agent rename"), edited];
            let review = WrittenReview { summary: comment(summary), asks_for_changes, lines };
            intent_in(Thread { reviews: vec![review], ..Thread::default() })
        };
        assert_eq!(intent("/agent see", false), say("see\na.rs:1: nice\na.rs:1: rename"));
        assert_eq!(intent("Hm", false), say("a.rs:1: rename"));
        assert_eq!(intent("Hm", true), say("Hm\na.rs:1: nice\na.rs:1: rename"));
    }

    #[test]
    fn only_a_trusted_persons_own_words_after_the_question_answer_it() {
        let question = Question::new(QuestionKind::Message, "Which?", Time(0));
        let mut random = fastrand::Rng::with_seed(15);
        let mut answered = 0;
        for _ in 0..2000 {
            let mut comments = Vec::new();
            for place in 0..random.usize(1..6) {
                comments.push(Comment {
                    id: place.to_string(),
                    author: ["acme", "stranger"][random.usize(..2)].into(),
                    is_edited_by_another: random.u8(..4) == 0,
                    marker: (random.u8(..4) == 0).then(|| "another".into()),
                    ..comment(["words", "/agent words"][random.usize(..2)])
                });
            }
            let posted_at = random.usize(..comments.len());
            comments[posted_at].marker = Some(question.id());
            let is_own = |comment: &&Comment| {
                comment.author == "acme"
                    && !comment.is_edited_by_another
                    && comment.marker.is_none()
            };
            let expected = comments[posted_at..].iter().find(is_own);
            let expected = expected.map(|comment| format!("comment:{}", comment.id));
            let answers =
                Thread { comments, reviews: Vec::new() }.answers_to(&question, IS_TRUSTED);
            answered += usize::from(expected.is_some());
            assert_eq!(answers.first().map(|answer| answer.event.clone()), expected);
        }
        assert!(answered > 100);
    }

    #[test]
    fn a_question_that_was_not_posted_takes_only_a_later_comment_with_the_prefix() {
        let question = Question::new(QuestionKind::Plan, "A plan", Time(5));
        let at = |at, body| Comment { at: Time(at), ..comment(body) };
        let comments = vec![at(4, "/agent approve"), at(6, "Thanks"), at(7, "/agent shorter")];
        let answers = Thread { comments, reviews: Vec::new() }.answers_to(&question, IS_TRUSTED);
        assert_eq!(
            answers.into_iter().map(|it| Some(it.intent)).collect::<Vec<_>>(),
            [say("shorter")]
        );
    }
}
