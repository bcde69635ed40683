//! A fake `claude`, `codex` or `gemini` that gives the signals which the real one was recorded
//! giving, and keeps every key that it is sent.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::support::*;

const RECORDINGS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/agents");
const SCRIPT: &str = r#"exec </dev/tty
stty raw -echo opost
printf '\033[?2004h'
: >"$stage/screen"
tail -f -s 0.05 -n +1 "$stage/screen" &
cat >"$stage/keys""#;

pub const KINDS: [&str; 3] = ["claude", "codex", "gemini"];
pub const ESCAPE: &str = "\x1b";

/// The agent of item 1.
pub struct Actor {
    pub m: Machine,
    launch: Launch,
}

impl Actor {
    pub fn start(kind: &str) -> Actor {
        Actor::start_on(Machine::new(), kind)
    }

    /// Its silence is never taken for waiting.
    pub fn start_on(m: Machine, kind: &str) -> Actor {
        m.use_agent(kind);
        m.set("daemon.idle_seconds = 3600");
        m.script(SCRIPT);
        let launch = m.started(m.project("shop").issue("Fix it"));
        eventually("the agent listens", || m.path("stage/keys").exists());
        Actor { m, launch }
    }

    /// Gives the signals of a scene, as of now.
    pub fn play(&self, scene: &str) {
        self.play_with(scene, str::to_owned);
    }

    pub fn play_with(&self, scene: &str, edit: impl Fn(&str) -> String) {
        let recorded = |ending: &str| {
            let file = Path::new(RECORDINGS).join(&self.launch.agent).join(scene);
            edit(&read(file.with_extension(ending)))
        };
        self.write_transcript(&recorded("jsonl"));
        if self.launch.agent == "claude" {
            self.register(&recorded("json"));
        }
        let screen = recorded("screen");
        let (title, rows) = screen.split_once('\n').unwrap();
        self.print(&format!("\x1b]0;{title}\x07\x1b[2J\x1b[H{}", rows.trim_end()));
    }

    /// Plays a scene, and gives the question once its text holds these words.
    #[track_caller]
    pub fn asks(&self, scene: &str, words: &str) -> Value {
        self.play(scene);
        self.question_with(words)
    }

    #[track_caller]
    pub fn question_with(&self, words: &str) -> Value {
        wait_for(&format!("{} asks about {words:?}", self.launch.agent), || {
            let question = self.m.item(1)["question"].clone();
            question["text"].as_str()?.contains(words).then_some(question)
        })
    }

    pub fn print(&self, output: &str) {
        let mut screen = OpenOptions::new().append(true).open(self.m.path("stage/screen")).unwrap();
        screen.write_all(output.as_bytes()).unwrap();
    }

    pub fn keys(&self) -> String {
        read(self.m.path("stage/keys"))
    }

    /// Gives all the keys so far, once they end in these.
    #[track_caller]
    pub fn await_keys(&self, ending: &str) -> String {
        wait_for(&format!("the keys end in {ending:?}"), || {
            Some(self.keys()).filter(|keys| keys.ends_with(ending))
        })
    }

    fn conversation(&self) -> &str {
        self.launch.option("--session-id").unwrap()
    }

    fn write_transcript(&self, recorded: &str) {
        let now = self.m.run_in(&self.m.home, "date -u +%FT%T.%3NZ");
        let mut transcript = String::new();
        for line in recorded.replace("/worktree", self.launch.folder.to_str().unwrap()).lines() {
            let mut entry: Value = serde_json::from_str(line).unwrap();
            if let Some(timestamp) = entry.get_mut("timestamp") {
                *timestamp = json!(now);
            }
            transcript += &format!("{entry}\n");
        }
        self.replace(self.launch.transcript(&self.m), &transcript);
    }

    fn register(&self, recorded: &str) {
        let process = self.launch.process;
        let now = self.m.run_in(&self.m.home, "date +%s%3N");
        let mut entry: Value = serde_json::from_str(recorded).unwrap();
        entry["pid"] = json!(process.0);
        entry["procStart"] = json!(process.start_time());
        entry["sessionId"] = json!(self.conversation());
        entry["statusUpdatedAt"] = json!(now.parse::<u64>().unwrap());
        let file = self.m.home.join(format!(".claude/sessions/{}.json", process.0));
        self.replace(file, &entry.to_string());
    }

    fn replace(&self, file: PathBuf, content: &str) {
        let draft = self.m.path("stage/signal");
        write(&draft, content);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::rename(draft, file).unwrap();
    }
}
