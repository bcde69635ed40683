//! Errors that mean "no" rather than "it broke". Any other error is a failure.

use std::fmt;

/// Decides the exit code.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Usage,
    /// A precondition or a guard said no.
    Refused,
    /// The work was looked at, and did not pass.
    CheckFailed,
    /// It broke, in a way that the log has a word for.
    Failed,
    /// Ctrl-C at a question.
    Interrupted,
    /// A question had no input.
    Unanswered,
}

names! {
    /// What was wrong. Scripts read these words in the log and in JSON, so none may change.
    Code {
        AbortedAtPrompt = "aborted_at_prompt",
        AlreadyRemoved = "already_removed",
        AlreadyRunning = "already_running",
        Ambiguous = "ambiguous",
        AmbiguousRemote = "ambiguous_remote",
        AtDialog = "at_dialog",
        BadConfig = "bad_config",
        Blocked = "blocked",
        BaseBlocked = "base_blocked",
        BranchMoved = "branch_moved",
        Busy = "busy",
        ChangeDiffers = "change_differs",
        ChildRefused = "guard",
        Claimed = "claimed",
        CannotSign = "cannot_sign",
        Compromised = "compromised",
        FileExists = "file exists",
        ForeignDatabase = "foreign_database",
        GoRefused = "refused",
        Held = "held",
        Ineligible = "ineligible",
        InsideWorktreeRoot = "inside_worktree_root",
        InterruptedAtPrompt = "interrupted_at_prompt",
        IssueAbsent = "issue_absent",
        LinkedWorktree = "linked_worktree",
        LiveSession = "live_session",
        LiveWorker = "live_worker",
        MalformedArguments = "malformed_arguments",
        MalformedKey = "malformed_key",
        NewerDatabase = "newer_database",
        NoAnswerAvailable = "no_answer_available",
        NoBase = "no_base",
        NoClone = "no_clone",
        NoConfig = "no_config",
        NoCredential = "no_credential",
        NoForge = "not_on_github",
        NoLiveSession = "no_live_session",
        NoRemote = "no_remote",
        NoRequest = "no_request",
        NoRescue = "no_rescue",
        NoSession = "no_session",
        NoSuchAnomaly = "no_such_anomaly",
        NoSuchCycle = "no_such_cycle",
        NoSuchEpic = "no_such_epic",
        NoSuchFolder = "no_such_folder",
        NoSuchPullRequest = "no_such_pull_request",
        NoSuchRepository = "no_such_repository",
        NoSuchWorkItem = "no such work item",
        NoTerminal = "no_terminal",
        NoTrello = "no_trello",
        NoWork = "no_work",
        NotADirectory = "not_a_directory",
        NotAWorktree = "not_a_worktree",
        NotLanded = "not_landed",
        NotOnboarded = "not_onboarded",
        NotPermitted = "not_permitted",
        Occupied = "occupied",
        OutsideRoot = "outside_root",
        PublicAddress = "public_address",
        RequestChanged = "request_changed",
        SourceUnreachable = "source_unreachable",
        TokenRefused = "token_refused",
        TrustQuestion = "trust_question",
        UnapprovedCommittedSettings = "unapproved_committed_settings",
        Unattended = "unattended",
        Unmerged = "unmerged",
        UnparseableUrl = "unparseable_url",
        Unpushed = "unpushed",
        UnreadableRow = "unreadable_row",
        UnresolvedRepo = "unresolved_repo",
        WorkOnlyHere = "git",
        WrongRepository = "wrong_repository",
        WrongState = "wrong_state",
    }
}

#[derive(Debug)]
pub struct Fault {
    pub kind: Kind,
    pub cause: Code,
    pub message: String,
}

impl Fault {
    /// The fault behind this error, under whatever context has been added.
    pub fn of(error: &anyhow::Error) -> Option<&Fault> {
        error.downcast_ref()
    }
}

impl Code {
    pub fn is_behind(self, error: &anyhow::Error) -> bool {
        Fault::of(error).is_some_and(|fault| fault.cause == self)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Fault {}

/// Makes an error from a `Kind`, a `Code` and a message.
macro_rules! fault {
    ($kind:ident, $cause:ident, $($message:tt)+) => {
        anyhow::Error::new($crate::model::fault::Fault {
            kind: $crate::model::fault::Kind::$kind,
            cause: $crate::model::fault::Code::$cause,
            message: format!($($message)+),
        })
    };
}

/// Returns a refusal: its cause, then a sentence that ends with the next step.
macro_rules! refuse {
    ($cause:ident, $($message:tt)+) => { return Err(fault!(Refused, $cause, $($message)+)) };
}

/// Makes the error for a command line that is wrong.
macro_rules! misuse {
    ($($message:tt)+) => { fault!(Usage, MalformedArguments, $($message)+) };
}
