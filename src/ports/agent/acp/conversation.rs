//! The client's side of the protocol, with no input or output of its own: it is given the agent's
//! messages, and leaves its own and its events to be taken.

use std::collections::{HashMap, VecDeque};
use std::mem;
use std::path::Path;

use serde_json::{Value, json};

use super::event::{Event, History, Permission};
use super::spending::Meter;
use super::table::Acp;
use crate::model::text;
use crate::ports::agent::transcript::{elements_of, text_of};

const VERSION: u64 = 1;
const NO_SUCH_METHOD: i64 = -32601;
const AUTHENTICATION_REQUIRED: i64 = -32000;
/// Of one answer. Its end is kept, since a verdict comes last.
const LONGEST_ANSWER: usize = 1 << 18;
/// Of a tool's argument, in an event.
const LONGEST_ARGUMENT: usize = 100_000;

/// What our one open request is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Initializing,
    Opening,
    ChoosingModel,
    /// There is none.
    Ready,
    Prompted,
    /// There is no session, and will be none.
    Broken,
}

/// A request for permission that has not been answered.
struct Open {
    id: Value,
    options: Value,
    permission: Permission,
}

pub struct Conversation {
    agent: &'static Acp,
    folder: String,
    model: Option<String>,
    pub stage: Stage,
    last_id: u64,
    session: Option<String>,
    can_load: bool,
    meter: Meter,
    /// What it has said since its last tool call.
    words: String,
    /// The last piece of that.
    last_piece: String,
    /// The kind of each tool call of which there has been no event yet, by its id.
    untold: HashMap<String, Value>,
    was_refused: bool,
    open: VecDeque<Open>,
    pub outgoing: Vec<Value>,
    pub events: Vec<Event>,
}

impl Conversation {
    /// It takes up the session of `history`, if that has one.
    pub fn new(
        agent: &'static Acp,
        folder: &Path,
        model: Option<String>,
        history: History,
    ) -> Conversation {
        let mut conversation = Conversation {
            agent,
            folder: folder.display().to_string(),
            model,
            stage: Stage::Initializing,
            last_id: 0,
            session: history.session,
            can_load: false,
            meter: Meter::new(agent.counting, history.spent),
            words: String::new(),
            last_piece: String::new(),
            untold: HashMap::new(),
            was_refused: false,
            open: VecDeque::new(),
            outgoing: Vec::new(),
            events: Vec::new(),
        };
        let offer = json!({"protocolVersion": VERSION, "clientCapabilities": {}});
        conversation.request(Stage::Initializing, "initialize", offer);
        conversation
    }

    fn request(&mut self, stage: Stage, method: &str, params: Value) {
        self.stage = stage;
        self.last_id += 1;
        let id = self.last_id;
        self.outgoing.push(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
    }

    /// Only when it is `Ready`.
    pub fn prompt(&mut self, words: &str) {
        self.words.clear();
        self.last_piece.clear();
        self.was_refused = false;
        let prompt =
            json!({"sessionId": self.session, "prompt": [{"type": "text", "text": words}]});
        self.request(Stage::Prompted, "session/prompt", prompt);
        self.events.push(Event::Prompted);
    }

    pub fn cancel(&mut self) {
        if self.stage == Stage::Prompted {
            let params = json!({"sessionId": self.session});
            self.outgoing
                .push(json!({"jsonrpc": "2.0", "method": "session/cancel", "params": params}));
            self.drop_requests();
        }
    }

    fn drop_requests(&mut self) {
        for open in mem::take(&mut self.open) {
            self.reply(&open.id, json!({"outcome": "cancelled"}));
            self.events.push(Event::Decided { allows: false });
        }
    }

    fn reply(&mut self, id: &Value, outcome: Value) {
        self.outgoing.push(json!({"jsonrpc": "2.0", "id": id, "result": {"outcome": outcome}}));
    }

    pub fn is_asking(&self) -> bool {
        !self.open.is_empty()
    }

    /// Answers the oldest request, for this once. One that offers no such option is cancelled.
    pub fn decide(&mut self, allows: bool) {
        let Some(open) = self.open.pop_front() else { return };
        let kind = if allows { "allow_once" } else { "reject_once" };
        let option = elements_of(&open.options).iter().find(|option| option["kind"] == kind);
        self.was_refused |= !allows || option.is_none();
        let outcome = match option {
            Some(option) => json!({"outcome": "selected", "optionId": option["optionId"]}),
            None => json!({"outcome": "cancelled"}),
        };
        self.reply(&open.id, outcome);
        self.events.push(Event::Decided { allows: allows && option.is_some() });
        self.events.extend(self.open.front().map(|next| Event::Asked(next.permission.clone())));
    }

    pub fn receive(&mut self, message: &Value) {
        let id = &message["id"];
        // The ids of its requests may be the same as ours.
        match message["method"].as_str() {
            Some("session/update") => self.note_update(&message["params"]["update"]),
            Some("session/request_permission") => self.note_request(id, &message["params"]),
            Some(_) if id.is_null() => {}
            Some(method) => {
                let error = json!({"code": NO_SUCH_METHOD, "message": format!("no {method} here")});
                self.outgoing.push(json!({"jsonrpc": "2.0", "id": id, "error": error}));
            }
            None if *id != self.last_id => {}
            None if message["error"].is_null() => self.note_result(&message["result"]),
            None => self.fail(describe(&message["error"])),
        }
    }

    fn fail(&mut self, message: String) {
        self.drop_requests();
        self.stage = if self.stage == Stage::Prompted { Stage::Ready } else { Stage::Broken };
        self.events.push(Event::Failed { message });
    }

    fn note_result(&mut self, result: &Value) {
        match self.stage {
            Stage::Initializing => self.open_session(result),
            Stage::Opening => self.choose_model(result),
            Stage::ChoosingModel => self.stage = Stage::Ready,
            Stage::Prompted => self.end_turn(result),
            Stage::Ready | Stage::Broken => {}
        }
    }

    fn open_session(&mut self, about: &Value) {
        let version = &about["protocolVersion"];
        if *version != VERSION {
            return self.fail(format!("it speaks version {version} of ACP, and we only {VERSION}"));
        }
        self.can_load = about["agentCapabilities"]["loadSession"] == true;
        let mut params = json!({"cwd": self.folder, "mcpServers": []});
        let mut method = "session/new";
        if let Some(session) = &self.session {
            params["sessionId"] = json!(session);
            method = "session/load";
        }
        self.request(Stage::Opening, method, params);
    }

    fn choose_model(&mut self, opened: &Value) {
        let named = opened["sessionId"].as_str().map(String::from);
        let Some(session) = self.session.clone().or(named) else {
            return self.fail("it opened a session with no id".into());
        };
        self.session = Some(session.clone());
        if self.can_load {
            self.events.push(Event::Opened { session: session.clone() });
        }
        let is_model = |option: &&Value| option["category"] == "model" || option["id"] == "model";
        let option = elements_of(&opened["configOptions"]).iter().find(is_model);
        let current = option.map_or(&opened["models"]["currentModelId"], |it| &it["currentValue"]);
        self.meter.spent.model = self.model.clone().or(current.as_str().map(String::from));
        match (self.model.clone(), option) {
            (None, _) => self.stage = Stage::Ready,
            (Some(model), Some(option)) => {
                let choice =
                    json!({"sessionId": session, "configId": option["id"], "value": model});
                self.request(Stage::ChoosingModel, "session/set_config_option", choice);
            }
            (Some(model), None) => {
                let choice = json!({"sessionId": session, "modelId": model});
                self.request(Stage::ChoosingModel, "session/set_model", choice);
            }
        }
    }

    fn note_update(&mut self, update: &Value) {
        // A session that is loaded replays its history first.
        if self.stage != Stage::Prompted {
            return;
        }
        let before = self.meter.spent.clone();
        self.meter.note_update(update);
        if self.meter.spent != before {
            self.events.push(Event::Spent(self.meter.spent.clone()));
        }
        match text_of(&update["sessionUpdate"]) {
            "agent_message_chunk" => self.note_words(text_of(&update["content"]["text"])),
            "tool_call" => {
                self.words.clear();
                self.untold.insert(text_of(&update["toolCallId"]).into(), update["kind"].clone());
                self.tell_of_call(update);
            }
            "tool_call_update" => self.tell_of_call(update),
            _ => {}
        }
    }

    /// Tells of each call once, as soon as it is known what that is about, or else when it is over.
    fn tell_of_call(&mut self, call: &Value) {
        let input = input_of(call);
        let is_over = ["completed", "failed"].contains(&text_of(&call["status"]));
        let is_known = is_over || input["command"].is_string() || input["file_path"].is_string();
        if is_known && let Some(kind) = self.untold.remove(text_of(&call["toolCallId"])) {
            self.events.push(Event::Tool { name: kind.as_str().unwrap_or("tool").into(), input });
        }
    }

    fn note_words(&mut self, piece: &str) {
        if piece.is_empty() || self.agent.notes.iter().any(|start| piece.starts_with(start)) {
            return;
        }
        self.last_piece = piece.into();
        self.words += piece;
        if self.words.len() > 2 * LONGEST_ANSWER {
            self.words = text::tail(&self.words, LONGEST_ANSWER / 4).into();
        }
        self.events.push(Event::Said { words: piece.into() });
    }

    fn note_request(&mut self, id: &Value, params: &Value) {
        let call = &params["toolCall"];
        let words = |value: &Value| text::head(text_of(value), LONGEST_ARGUMENT).to_owned();
        let diff = elements_of(&call["content"]).iter().find(|part| part["type"] == "diff");
        let permission = Permission {
            kind: words(&call["kind"]),
            title: words(&call["title"]),
            change: diff.map(|diff| (words(&diff["oldText"]), words(&diff["newText"]))),
            input: input_of(call),
        };
        if self.open.is_empty() {
            self.events.push(Event::Asked(permission.clone()));
        }
        self.open.push_back(Open {
            id: id.clone(),
            options: params["options"].clone(),
            permission,
        });
    }

    fn end_turn(&mut self, result: &Value) {
        self.meter.note_turn(result);
        self.events.push(Event::Spent(self.meter.spent.clone()));
        let words = self.words.trim().to_owned();
        let error = self.agent.error_opening.and_then(|start| self.last_piece.strip_prefix(start));
        let event = match (text_of(&result["stopReason"]), error) {
            (_, Some(error)) => return self.fail(with_status(error)),
            ("cancelled", _) => Event::Interrupted,
            ("end_turn", _) if words.is_empty() && self.was_refused => Event::Interrupted,
            ("end_turn", _) => Event::Answered { words },
            (reason, _) => return self.fail(format!("it stopped with the reason {reason}")),
        };
        self.drop_requests();
        self.stage = Stage::Ready;
        self.events.push(event);
    }
}

/// A tool call's arguments, under the names that every kind of agent has for them.
fn input_of(call: &Value) -> Value {
    let given = &call["rawInput"];
    let path = &call["locations"][0]["path"];
    let mut input = json!({});
    for (name, value) in [
        ("command", &given["command"]),
        ("file_path", if call["kind"] == "execute" { &Value::Null } else { path }),
        ("description", &call["title"]),
    ] {
        if let Some(value) = value.as_str() {
            input[name] = text::head(value, LONGEST_ARGUMENT).into();
        }
    }
    input
}

/// A status counts in an error only where a word announces it.
fn with_status(words: &str) -> String {
    let first = words.split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default();
    if first.len() == 3 { format!("status {words}") } else { words.into() }
}

fn describe(error: &Value) -> String {
    let mut parts = Vec::new();
    match error["code"].as_i64() {
        Some(AUTHENTICATION_REQUIRED) => parts.push("authentication is required".into()),
        Some(status @ 400..600) => parts.push(format!("status {status}")),
        _ => {}
    }
    let data = &error["data"];
    for words in [&error["message"], data, &data["details"], &data["errorName"]] {
        parts.extend(words.as_str().map(with_status));
    }
    parts.join(": ")
}
