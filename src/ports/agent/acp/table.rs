//! All that differs between the agents that speak the protocol. Each is also a family of its own.

use crate::ports::agent::{Needs, ParentMarks, SettingsFiles};

pub struct Acp {
    /// `None` for any program of the user's own.
    pub program: Option<&'static str>,
    /// What makes the program speak the protocol.
    pub arguments: &'static [&'static str],
    /// If there is none, the model is chosen through the protocol.
    pub model_flag: Option<&'static str>,
    pub counting: Counting,
    /// How a piece of its answer begins that is a note of its program's.
    pub notes: &'static [&'static str],
    /// How the last piece begins when the turn has failed, if it has no other sign of that.
    pub error_opening: Option<&'static str>,
    pub settings_files: SettingsFiles,
    pub rewrites: Rewrites,
    pub parent_marks: ParentMarks,
    pub variable_prefixes: &'static [&'static str],
    pub needs: Needs,
    pub own_folders: &'static [OwnFolder],
}

/// The committed settings that it changes unasked, and the keys that it sets in them.
pub struct Rewrites {
    pub files: &'static [&'static str],
    pub keys: &'static [&'static str],
}

/// What the tokens that it reports have been spent on.
#[derive(Clone, Copy, PartialEq)]
pub enum Counting {
    /// The whole conversation, as the protocol has it.
    Conversation,
    /// All since the process began.
    Process,
    /// The turn that has ended.
    Turn,
    /// Only the turn's last call of the model. Its input leaves out what was cached.
    LastCall,
    /// Each call of the model, as that ends.
    EachCall,
}

/// Where the user's own settings and login are.
pub struct OwnFolder {
    /// It names the folder, which is otherwise `usual` under the home.
    pub variable: &'static str,
    pub usual: &'static str,
    pub settings: &'static [&'static str],
    /// A JSON file, and the key in it of each token that works only once.
    pub login: Option<(&'static str, &'static str)>,
}

pub const ANY: Acp = Acp {
    program: None,
    arguments: &[],
    model_flag: None,
    counting: Counting::Conversation,
    notes: &[],
    error_opening: None,
    settings_files: SettingsFiles { roots: &[], includes: |_| false },
    rewrites: Rewrites { files: &[], keys: &[] },
    parent_marks: ParentMarks { names: &[], prefixes: &[] },
    variable_prefixes: &[],
    needs: Needs::NONE,
    own_folders: &[],
};

/// It has a kind of its own, so only how it speaks is here.
pub const GEMINI: Acp =
    Acp { program: Some("gemini"), counting: Counting::Turn, notes: &["[MODE_UPDATE]"], ..ANY };

pub const OPENCODE: Acp = Acp {
    program: Some("opencode"),
    arguments: &["acp"],
    counting: Counting::LastCall,
    settings_files: SettingsFiles {
        roots: &["opencode.json", "opencode.jsonc", ".opencode"],
        includes: |path| {
            let runs = ["opencode.json", "package.json", "plugin", "tool"];
            path.strip_prefix(".opencode/").is_some_and(|it| runs.iter().any(|r| it.starts_with(r)))
        },
    },
    rewrites: Rewrites {
        files: &[
            "opencode.json",
            "opencode.jsonc",
            ".opencode/opencode.json",
            ".opencode/opencode.jsonc",
            ".opencode/package.json",
        ],
        keys: &["$schema", "@opencode-ai/plugin"],
    },
    parent_marks: ParentMarks { names: &["OPENCODE", "OPENCODE_PID"], prefixes: &[] },
    variable_prefixes: &["OPENCODE_", "ANTHROPIC_", "OPENAI_", "OPENROUTER_"],
    needs: Needs {
        hosts: &[
            "opencode.ai",
            "models.dev",
            "api.anthropic.com",
            "api.openai.com",
            "chatgpt.com",
            "generativelanguage.googleapis.com",
            "openrouter.ai",
        ],
        endpoints: &["ANTHROPIC_BASE_URL", "OPENAI_BASE_URL"],
        variables: &[
            "OPENCODE_*",
            "ANTHROPIC_*",
            "OPENAI_*",
            "OPENROUTER_*",
            "GEMINI_API_KEY",
            "GOOGLE_GENERATIVE_AI_API_KEY",
        ],
        marks: &[("OPENCODE_DISABLE_AUTOUPDATE", "1")],
        ..Needs::NONE
    },
    own_folders: &[
        OwnFolder {
            variable: "XDG_CONFIG_HOME",
            usual: ".config",
            settings: &[
                "opencode/opencode.json",
                "opencode/opencode.jsonc",
                "opencode/AGENTS.md",
                "opencode/agents",
                "opencode/commands",
                "opencode/skills",
            ],
            login: None,
        },
        OwnFolder {
            variable: "XDG_DATA_HOME",
            usual: ".local/share",
            settings: &[],
            login: Some(("opencode/auth.json", "refresh")),
        },
    ],
    ..ANY
};

pub const QWEN: Acp = Acp {
    program: Some("qwen"),
    // Its own default has a model judge each request, at a price.
    arguments: &["--acp", "--approval-mode", "default"],
    model_flag: Some("--model"),
    counting: Counting::EachCall,
    settings_files: SettingsFiles {
        roots: &[".qwen"],
        includes: |path| path == ".qwen/settings.json",
    },
    rewrites: Rewrites { files: &[".qwen/settings.json"], keys: &["$version"] },
    parent_marks: ParentMarks {
        names: &["QWEN_CODE", "QWEN_CODE_SESSION_ID", "QWEN_CODE_PROJECT_DIR"],
        prefixes: &[],
    },
    variable_prefixes: &["QWEN_", "OPENAI_", "DASHSCOPE_"],
    needs: Needs {
        hosts: &[
            "dashscope.aliyuncs.com",
            "dashscope-intl.aliyuncs.com",
            "dashscope-us.aliyuncs.com",
            "coding.dashscope.aliyuncs.com",
            "coding-intl.dashscope.aliyuncs.com",
        ],
        endpoints: &["OPENAI_BASE_URL"],
        variables: &["QWEN_*", "OPENAI_*", "DASHSCOPE_*"],
        marks: &[("QWEN_SANDBOX", "false")],
        folder_variable: Some("QWEN_HOME"),
        ..Needs::NONE
    },
    own_folders: &[OwnFolder {
        variable: "QWEN_HOME",
        usual: ".qwen",
        settings: &["settings.json", "QWEN.md", ".env", "agents", "commands", "skills"],
        login: Some(("oauth_creds.json", "refresh_token")),
    }],
    ..ANY
};

pub const COPILOT: Acp = Acp {
    program: Some("copilot"),
    arguments: &["--acp"],
    model_flag: Some("--model"),
    counting: Counting::Process,
    notes: &["Info: "],
    error_opening: Some("Error: "),
    settings_files: SettingsFiles {
        roots: &[".github"],
        includes: |path| {
            let is_hook = path.starts_with(".github/hooks/") && path.ends_with(".json");
            let is_link = [".github/hooks", ".github/copilot"].contains(&path);
            is_hook || is_link || path.starts_with(".github/copilot/settings")
        },
    },
    variable_prefixes: &["COPILOT_"],
    needs: Needs {
        hosts: &[
            "api.github.com",
            "api.githubcopilot.com",
            "api.individual.githubcopilot.com",
            "api.business.githubcopilot.com",
            "api.enterprise.githubcopilot.com",
        ],
        endpoints: &["COPILOT_PROVIDER_BASE_URL"],
        variables: &["COPILOT_*"],
        marks: &[("COPILOT_AUTO_UPDATE", "false")],
        folder_variable: Some("COPILOT_HOME"),
        ..Needs::NONE
    },
    own_folders: &[OwnFolder {
        variable: "COPILOT_HOME",
        usual: ".copilot",
        settings: &["config.json", "settings.json", "copilot-instructions.md", "agents", "skills"],
        login: None,
    }],
    ..ANY
};

/// How the program of this name speaks.
pub fn of_program(name: &str) -> &'static Acp {
    let known = [&OPENCODE, &QWEN, &COPILOT, &GEMINI];
    known.into_iter().find(|agent| agent.program == Some(name)).unwrap_or(&ANY)
}
