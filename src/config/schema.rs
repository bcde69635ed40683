//! Every key of the config file. Its comment here is its entry in the example and in the manual.

use super::section::{Key, Section, section};
use super::values::*;
use crate::model::build::{Deliver, Mode, Profile, ReviewPolicy, Strategy};
use crate::model::follow::Comments;
use crate::model::hold::Order;
use crate::model::hosts::HostRule;
use crate::model::level::Level;
use crate::model::message::NoticeKind;

section! {
    /// Where things are kept. A path may begin with ~ or with a $VARIABLE.
    Paths {
        /// The clone of owner/name is looked for at repo_root/name.
        repo_root: Place = "~/GIT",
        /// Worktrees are made at worktree_root/owner/name/issue-N. For a repository of
        /// [forges.NAME], the first folder is owner@NAME.
        worktree_root: Place = "~/worktrees",
        /// The database, logs, locks and rescues. Unset, it is robot-army under $XDG_STATE_HOME, or
        /// under ~/.local/state. It must be on a local disk.
        state_dir: Option<Place>,
        /// Terminal sockets. Without $XDG_RUNTIME_DIR, a private folder under /tmp stands in for
        /// it.
        socket_dir: Place = "$XDG_RUNTIME_DIR/robot-army",
    }
}

section! {
    /// The forge of a bare owner/name. Leave this section out if you have none there.
    GitHub {
        /// Required: the login whose issues may start work.
        author: String,
        /// The label that asks for an agent.
        label: String = "robot-army",
        /// The variable that holds the token. With neither it nor token_file, gh auth token is
        /// asked.
        token_env: Variable = "GITHUB_TOKEN",
        /// A file of mode 0600 that holds the token.
        token_file: Option<Place>,
        /// For GitHub Enterprise Server, https://HOST/api/v3.
        api_base: Url = "https://api.github.com",
        /// Whether the author's own repositories may be onboarded.
        include_owned: bool = true,
        /// Other repositories that may be onboarded, as a list of owner/name.
        extra_repos: Vec<FullName>,
        /// The limit for one request.
        timeout_seconds: Seconds = 20,
        /// How often a failed read is repeated before the pass gives up.
        max_retries: Count = 4,
    }
}

section! {
    /// Another forge, whose repositories are NAME:owner/name. See robot-army-forges(7).
    Forge {
        /// Required: gitea, which is also for Forgejo, or github.
        kind: String,
        /// Required: the address of its pages, as in https://git.example.org.
        url: SiteUrl,
        /// Required: the login whose issues may start work.
        author: String,
        /// The label that asks for an agent.
        label: String = "robot-army",
        /// The variable that holds the token. Either this or token_file is required.
        token_env: Option<Variable>,
        /// A file of mode 0600 that holds the token.
        token_file: Option<Place>,
        /// The address of its API, if that is not where its kind has it.
        api_base: Option<Url>,
        /// Whether the author's own repositories may be onboarded.
        include_owned: bool = true,
        /// Other repositories that may be onboarded, as a list of owner/name.
        extra_repos: Vec<FullName>,
        /// The limit for one request.
        timeout_seconds: Seconds = 20,
        /// How often a failed read is repeated before the pass gives up.
        max_retries: Count = 4,
    }
}

section! {
    /// Schedules and limits.
    Daemon {
        /// One of plan, local, no-remote and live. All but live are rehearsals.
        effect_level: Level = "live",
        /// How often run dispatches and writes its heartbeat.
        tick_seconds: Seconds = 5,
        /// How often new work is looked for.
        poll_seconds: Seconds = 5,
        /// How often work in flight is checked on, and finished work cleaned up.
        reconcile_seconds: Seconds = 60,
        /// How long a session has to confirm that its agent started.
        confirm_timeout_seconds: Seconds = 45,
        /// How long preparing one item may take in all.
        dispatching_max_age_seconds: Seconds = 900,
        /// The global cap. Claude Code sessions that you started by hand count too.
        max_concurrent_sessions: Positive = 4,
        /// A terminal that has been quiet this long is waiting, if its agent gives no signals.
        idle_seconds: Seconds = 60,
        /// How long a done item's session waits before it is ended, if no pull request merged.
        retire_after_seconds: Delay = 1800,
    }
}

section! {
    /// The queue.
    Dispatch {
        /// Either oldest-first, or repo-priority, which takes higher priority first.
        order: Order = "oldest-first",
        /// The cap of a repository that sets no max_sessions.
        default_repo_max_sessions: Positive = 1,
        /// Hold a repository's next item until the last one has merged.
        wait_for_merge: bool = false,
        /// Take a repository's order from its project board.
        project_ordering: bool = true,
        /// Hold new work while this many items are awaiting review.
        max_awaiting_review: Option<Positive>,
    }
}

section! {
    /// How agents are run. A repository may set any of these for itself.
    Worker {
        /// One of claude, codex and gemini, or a name under [agents].
        agent: String = "claude",
        /// The terminal that holds a session: tmux, dtach, or background for none.
        host: String = "tmux",
        /// Either interactive or unattended.
        mode: Mode = "interactive",
        /// Claude Code's permission mode: auto, acceptEdits, manual, dontAsk, plan or
        /// bypassPermissions.
        permission_mode: PermissionMode = "auto",
        /// One of checkout, in which unattended agents and gates cannot write to your clone; strict,
        /// in which every agent and gate has only its worktree, its branch and some hosts; and off.
        sandbox: SandboxLevel = "checkout",
        /// Branches are named branch_prefix/issue-N-slug.
        branch_prefix: Branch = "robot-army",
        /// The program to run for this agent, if it is not the usual one on PATH.
        binary: Option<Program>,
        /// The model for this agent.
        model: Option<String>,
        /// Here, the base of a clone whose remote names no HEAD. In a repository's section, its
        /// base.
        base_branch: Option<Branch>,
    }
}

section! {
    /// What agents and gates get under sandbox = "strict", besides the usual.
    Sandbox {
        /// Files and folders that they may read, as a list.
        read: Vec<Shared>,
        /// Files and folders that they may also write, as a list.
        write: Vec<Shared>,
        /// Variables of yours that they get, as a list of NAME or PREFIX*.
        pass_env: Vec<VariablePattern>,
        /// Hosts that they may reach, as a list of name, *.name or name:port. Without a port it is 443
        /// and 80. An entry such as 127.0.0.1:5432 is forwarded to the same port inside.
        allow_hosts: Vec<HostRule>,
    }
}

section! {
    /// An agent of your own, or settings for a built-in one.
    Agent {
        /// One of claude, codex, gemini and command. It defaults to the agent's name if that is one
        /// of these, else to command.
        kind: Option<String>,
        /// The program and its first arguments, as a list. Required for the kind command.
        command: Vec<String>,
        /// The model to ask for.
        model: Option<String>,
        /// Agents of one family do not review each other while there is another. It defaults to the
        /// kind, or for a command to the agent's name.
        family: Option<String>,
        /// How many sessions may use this agent at once.
        max_sessions: Option<Positive>,
        /// A story whose est_min is larger goes to another agent, if there is one.
        max_minutes_estimate: Option<Positive>,
        /// More variables for this agent, as a table.
        env: Environment,
        /// Dollars for a million tokens, as a table of input, output, cache_write and cache_read.
        /// They are used when the agent reports no cost; a cache price defaults to that of input.
        prices: Option<Prices>,
    }
}

section! {
    /// Who does what in unattended mode. Each list defaults to the [worker] agent.
    Roles {
        /// Builders, in order of preference.
        build: Vec<String>,
        /// Reviewers, in order of preference.
        review: Vec<String>,
        /// Designers, in order of preference.
        design: Vec<String>,
        /// Either first, which keeps the builders' order, or best, which follows report agents.
        strategy: Strategy = "first",
    }
}

section! {
    /// Unattended mode. A repository may set any of these for itself.
    Build {
        /// Shell commands that must all pass on exactly what is committed, as a list.
        gates: Vec<String>,
        /// Globs of the test files, as a list. Unset, it covers the usual layouts.
        tests: Option<Vec<Glob>>,
        /// Also run the gates on the base with only a change's test files, where they must fail.
        prove: bool = false,
        /// One of pr, merge and branch. Unset, it is pr, or merge for a local: repository.
        deliver: Option<Deliver>,
        /// One of standard (no review), verified (reviewed), designed (planned and reviewed) and
        /// auto.
        profile: Profile = "auto",
        /// One of auto (another family if there is one), hetero (only another), self and off.
        review: ReviewPolicy = "auto",
        /// Have a plan written first, and build nothing until you approve it.
        approve_plan: bool = false,
        /// How many attempts an item gets.
        strikes: Positive = 2,
        /// How often one attempt may go back to be fixed.
        repair_rounds: Count = 3,
        /// The limit for one call of an agent, in awake time.
        timeout_seconds: Seconds = 2700,
        /// How long an agent may print nothing.
        idle_timeout_seconds: Seconds = 900,
        /// The limit for one gate.
        gate_timeout_seconds: Seconds = 600,
        /// Globs that a change may not touch, as a list.
        protect: Vec<Glob>,
        /// Hold work once this much has been spent in the local day. In a repository's section it
        /// counts that repository alone.
        daily_budget_usd: Option<Dollars>,
        /// Hold an item once this much has been spent on it.
        item_budget_usd: Option<Dollars>,
    }
}

section! {
    /// What happens to a pull request once it is open. A repository may set any of these for
    /// itself.
    FollowUp {
        /// Send failed checks back to the agent.
        ci: bool = true,
        /// Send requests for changes back to the agent.
        reviews: bool = true,
        /// Rebase a pull request that conflicts with its base.
        conflicts: bool = true,
        /// How many times one item goes back before you are asked.
        max_rounds: Count = 2,
        /// Merge a pull request once its checks have passed.
        auto_merge: bool = false,
        /// Logins, besides the author's, whose reviews and comments reach the agent.
        trusted: Vec<String>,
        /// With all, an unattended agent's question, plan, report or split, and a final failure, are
        /// posted on the issue. With start, only that an agent has started. Unset, it is all, or
        /// start for a repository that 0.1.0 onboarded.
        comments: Option<Comments>,
        /// Post an agent's review on each new head of other people's pull requests.
        review_others: bool = false,
        /// Make an item to mend a base whose checks have failed.
        heal_base: bool = false,
    }
}

section! {
    /// Giving the disk back.
    Cleanup {
        /// Clean up every done item without being asked.
        on_issue_close: bool = false,
    }
}

section! {
    /// Preparing a new worktree, and clearing up before one goes.
    Hooks {
        /// The limit for a step that sets no timeout.
        default_timeout_seconds: Seconds = 300,
        /// A list of steps: { run = "command" }, { link = "path" } or { copy = "path" }, each with
        /// an optional timeout in seconds. A link or a copy brings the path from the clone.
        post_create: Vec<Step>,
        /// Steps of the same form, which run before a worktree is removed. One that fails does not
        /// keep it.
        pre_remove: Vec<Step>,
    }
}

section! {
    /// What is sent to [health] webhook_url, [ntfy] and [pushover].
    Notifications {
        /// A list of dispatch, completion, failure, needs_info and needs_input.
        events: Vec<NoticeKind>,
        /// How many are sent in one pass. The rest wait for the next.
        max_per_cycle: Positive = 5,
    }
}

section! {
    /// Noticing that the passes have stopped.
    Health {
        /// A heartbeat older than this is unwell.
        max_age_seconds: Seconds = 180,
        /// Where notifications are posted as JSON. Slack and Discord webhooks work as they are.
        webhook_url: Option<Url>,
    }
}

section! {
    /// The web page.
    Web {
        /// The address to listen on. A public one is refused.
        bind: String = "127.0.0.1",
        /// The port to listen on.
        port: u16 = 8420,
        /// How often a page reloads itself.
        refresh_seconds: Seconds = 10,
    }
}

section! {
    /// Repositories that use Spec Kit.
    SpecKit {
        /// Whether their prompts describe the Spec Kit steps.
        enabled: bool = true,
        /// A table with your own instruction for any of specify, plan, tasks and implement.
        commands: SpecKitCommands,
    }
}

section! {
    /// Several machines that share one queue.
    Fleet {
        /// Claim each item on its repository's remote before starting it.
        claims: bool = false,
        /// This machine's name. It defaults to the host name.
        machine: Option<Branch>,
        /// A git repository to which each machine pushes its run records.
        records_remote: Option<Program>,
    }
}

section! {
    /// A private Trello board whose labelled cards become issues.
    Trello {
        /// Required: the id in the board's URL.
        board_id: String,
        /// The label that marks a card as work.
        label: String = "AI-task",
        /// Where a card goes when its session starts.
        in_progress_list: String = "In Progress",
        /// Where a card goes when its issue closes.
        done_list: String = "Done",
        /// Lists whose cards are left alone.
        ignore_lists: Vec<String>,
        /// How often run reads the board.
        poll_seconds: Seconds = 60,
        /// The limit for one request.
        timeout_seconds: Seconds = 20,
        /// How often a failed read is repeated before the pass gives up.
        max_retries: Count = 4,
        /// Trello's API.
        api_base: Url = "https://api.trello.com/1",
        /// The variable that holds the API key.
        key_env: Variable = "TRELLO_API_KEY",
        /// A file of mode 0600 that holds the API key.
        key_file: Option<Place>,
        /// The variable that holds the token.
        token_env: Variable = "TRELLO_API_TOKEN",
        /// A file of mode 0600 that holds the token.
        token_file: Option<Place>,
    }
}

section! {
    /// Notifications on your phone, through an ntfy server.
    Ntfy {
        /// Required: the topic's URL, as in https://ntfy.sh/TOPIC. Whoever knows an open topic can
        /// read it.
        url: TopicUrl,
        /// A file of mode 0600 that holds an access token, if the topic needs one.
        token_file: Option<Place>,
    }
}

section! {
    /// Notifications on your phone, through Pushover.
    Pushover {
        /// Required: a file of mode 0600 that holds the application's token.
        token_file: Place,
        /// Required: a file of mode 0600 that holds your user key.
        user_key_file: Place,
        /// Pushover's API.
        api_base: Url = "https://api.pushover.net/1",
    }
}

section! {
    /// With this section, each session also opens in a window of a running kitty.
    Terminal {
        /// The kitty program.
        binary: Program = "kitty",
        /// Matches the socket that listen_on in kitty.conf names, with the pid that kitty appends.
        socket_glob: Place = "$XDG_RUNTIME_DIR/mykitty-*",
        /// How long kitty has to answer.
        probe_timeout_seconds: Seconds = 2,
    }
}

section! {
    /// One repository. It also takes any key of [worker], [build] and [follow_up].
    Repo {
        /// Its clone, if that is not under repo_root.
        path: Option<Place>,
        /// A backlog file on its base branch. A local: repository has BACKLOG.md unless this names
        /// another.
        backlog: Option<Inside>,
        /// Its own cap.
        max_sessions: Option<Positive>,
        /// With order = "repo-priority", higher goes first.
        priority: i64 = 0,
        /// More variables for its agents, steps and gates, as a table.
        env: Environment,
        /// Its own steps, in place of those under [hooks].
        post_create: Option<Vec<Step>>,
        /// In place of those under [hooks].
        pre_remove: Option<Vec<Step>>,
        /// In place of the one under [dispatch].
        wait_for_merge: Option<bool>,
        /// In place of the one under [dispatch].
        project_ordering: Option<bool>,
        /// Its project board's number or URL, where it is linked to none or to several.
        project: Option<Project>,
        /// The board's column of work that may start, if that is neither Ready nor Todo.
        project_column: Option<String>,
        /// In place of enabled under [speckit].
        speckit: Option<bool>,
        /// In place of commands under [speckit], one by one. An empty string means none here.
        speckit_commands: SpecKitCommands,
    }
}
