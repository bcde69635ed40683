//! A fake Trello with one board.

use std::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard};

use super::http::{Request, Response, Server};
use super::{Machine, Value, json};

pub const KEY: &str = "trello-key-61b0d4";
pub const TOKEN: &str = "trello-token-c83f27a9";
pub const LABEL: &str = "AI-task";
const BOARD: &str = "b0ard";

pub struct Board {
    pub permission_level: &'static str,
    pub lists: Vec<String>,
    pub labels: Vec<String>,
    cards: Vec<Entry>,
    /// Counts changes. Ids come from it, so that they rise with time as Trello's do.
    clock: u64,
}

pub struct Entry {
    pub name: String,
    pub description: String,
    pub list: String,
    pub labels: Vec<String>,
    pub archived: bool,
    id: String,
    /// An id and a text.
    comments: Vec<(String, String)>,
    changed: u64,
}

#[derive(Clone)]
pub struct Trello {
    server: Arc<Server>,
    board: Arc<Mutex<Board>>,
}

pub struct Card {
    trello: Trello,
    place: usize,
}

impl Machine {
    /// Configures a private board that meets every precondition.
    pub fn trello(&self) -> Trello {
        let board = Arc::new(Mutex::new(Board {
            permission_level: "private",
            lists: ["Inbox", "In Progress", "Done", "Someday"].map(String::from).into(),
            labels: vec![LABEL.into()],
            cards: Vec::new(),
            clock: 0,
        }));
        let served = board.clone();
        let server = Arc::new(Server::start(move |request| served.lock().unwrap().serve(request)));
        self.set(&format!(
            "trello = {{ board_id = '{BOARD}', api_base = '{}/1', max_retries = 0 }}",
            server.url()
        ));
        self.set_env("TRELLO_API_KEY", KEY);
        self.set_env("TRELLO_API_TOKEN", TOKEN);
        Trello { server, board }
    }
}

impl Trello {
    pub fn board(&self) -> MutexGuard<'_, Board> {
        self.board.lock().unwrap()
    }

    /// A labelled card in the Inbox.
    pub fn card(&self, name: &str, description: &str) -> Card {
        let mut board = self.board();
        let entry = Entry {
            name: name.to_owned(),
            description: description.to_owned(),
            list: "Inbox".into(),
            labels: vec![LABEL.into()],
            archived: false,
            id: board.next_id(),
            comments: Vec::new(),
            changed: board.clock,
        };
        board.cards.push(entry);
        Card { trello: self.clone(), place: board.cards.len() - 1 }
    }
}

impl Deref for Trello {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

impl Card {
    pub fn change(&self, edit: impl FnOnce(&mut Entry)) {
        edit(self.trello.board().touch(self.place));
    }

    pub fn move_to(&self, list: &str) {
        self.change(|card| card.list = list.to_owned());
    }

    pub fn comment(&self, text: &str) {
        self.trello.board().comment(self.place, text.to_owned());
    }

    pub fn list(&self) -> String {
        self.trello.board().cards[self.place].list.clone()
    }

    pub fn url(&self) -> String {
        self.trello.board().cards[self.place].url()
    }

    pub fn comments(&self) -> Vec<String> {
        let board = self.trello.board();
        board.cards[self.place].comments.iter().map(|(_, text)| text.clone()).collect()
    }
}

impl Board {
    fn next_id(&mut self) -> String {
        self.clock += 1;
        format!("{:024x}", self.clock)
    }

    fn touch(&mut self, place: usize) -> &mut Entry {
        self.clock += 1;
        self.cards[place].changed = self.clock;
        &mut self.cards[place]
    }

    fn comment(&mut self, place: usize, text: String) -> Value {
        let id = self.next_id();
        let card = self.touch(place);
        card.comments.push((id, text));
        action(card.comments.last().unwrap())
    }

    fn serve(&mut self, request: &Request) -> Option<Response> {
        let credentials = format!(r#"OAuth oauth_consumer_key="{KEY}", oauth_token="{TOKEN}""#);
        if request.header("authorization") != Some(&credentials) {
            return Some(Response::new(401, "invalid token"));
        }
        let path: Vec<&str> = request.path().strip_prefix("/1/")?.split('/').collect();
        let limit = |default: usize| {
            request.param("limit").map_or(default, |n| n.parse().unwrap()).min(1000)
        };
        let document = match (request.method.as_str(), &path[..]) {
            ("GET", ["boards", BOARD]) => json!({
                "id": BOARD,
                "name": "Chores",
                "prefs": { "permissionLevel": self.permission_level, "comments": "members" },
            }),
            ("GET", ["boards", BOARD, "members"]) => json!([{ "id": "me", "username": "me" }]),
            ("GET", ["boards", BOARD, "lists"]) => self.lists.iter().map(named).collect(),
            ("GET", ["boards", BOARD, "labels"]) => {
                self.labels.iter().take(limit(50)).map(named).collect()
            }
            ("GET", ["boards", BOARD, "cards"]) => {
                let open = self.cards.iter().filter(|card| !card.archived);
                newest(open.map(Entry::document), request, limit(1000))
            }
            (method, ["cards", id, below @ ..]) => {
                let Some(place) = self.cards.iter().position(|card| card.id == *id) else {
                    return Some(Response::new(404, "The requested resource was not found."));
                };
                match (method, below) {
                    ("GET", []) => self.cards[place].document(),
                    ("GET", ["actions"]) => {
                        newest(self.cards[place].comments.iter().map(action), request, limit(50))
                    }
                    ("POST", ["actions", "comments"]) => {
                        self.comment(place, request.param("text")?)
                    }
                    ("PUT", []) => {
                        let wanted = request.param("idList")?;
                        let list = self.lists.iter().find(|list| id_of(list) == wanted)?.clone();
                        self.touch(place).list = list;
                        self.cards[place].document()
                    }
                    _ => return None,
                }
            }
            _ => return None,
        };
        Some(Response::json(200, &document))
    }
}

impl Entry {
    fn url(&self) -> String {
        format!("https://trello.com/c/{}", &self.id[16..])
    }

    fn document(&self) -> Value {
        json!({
            "id": self.id,
            "name": self.name,
            "desc": self.description,
            "idBoard": BOARD,
            "idList": id_of(&self.list),
            "idLabels": self.labels.iter().map(|label| id_of(label)).collect::<Value>(),
            "labels": self.labels.iter().map(named).collect::<Value>(),
            "closed": self.archived,
            "url": self.url(),
            "shortUrl": self.url(),
            "dateLastActivity": format!("2026-01-01T00:00:{:02}.{:03}Z", self.changed / 1000, self.changed % 1000),
        })
    }
}

/// A page, newest first, of the entries older than `before`.
fn newest(
    entries: impl DoubleEndedIterator<Item = Value>,
    request: &Request,
    limit: usize,
) -> Value {
    let before = request.param("before");
    let is_older = |entry: &Value| before.is_none() || entry["id"].as_str() < before.as_deref();
    entries.rev().filter(is_older).take(limit).collect()
}

fn id_of(name: &str) -> String {
    name.bytes().map(|byte| format!("{byte:02x}")).collect()
}

fn named(name: &String) -> Value {
    json!({ "id": id_of(name), "name": name })
}

fn action((id, text): &(String, String)) -> Value {
    json!({ "id": id, "type": "commentCard", "idMemberCreator": "me", "data": { "text": text } })
}
