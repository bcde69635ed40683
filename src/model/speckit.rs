//! Spec Kit's four steps, and what a prompt says of them.

use serde::{Deserialize, Serialize};

names! { Step { Specify = "specify", Plan = "plan", Tasks = "tasks", Implement = "implement" } }

/// How far an item has come.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// The feature folders that were there when its worktree was made, which are not its work.
    pub baseline: Vec<String>,
    pub reached: Option<(Step, String)>,
}

/// `commands` gives each step's command, with the user's own instruction for it.
pub fn guidance(commands: &[(String, Option<&str>)]) -> String {
    let step = |(number, (command, instruction)): (usize, &(String, Option<&str>))| {
        format!(
            "{}. `{command}`{}\n",
            number + 1,
            instruction.map_or(String::new(), |text| format!(": {}", text.trim()))
        )
    };
    format!(
        "# Spec Kit\n\nThis repository uses Spec Kit. Its steps are these, and the task below is \
         the input to the first:\n\n{}\nUse them for a new feature, or for a change whose design \
         is open. Skip them for a small fix, a rename or a chore. The choice is yours, and \
         nothing checks it. Where this repository's instructions above say otherwise, they win.",
        commands.iter().enumerate().map(step).collect::<String>()
    )
}
