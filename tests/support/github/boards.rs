//! Project boards. They belong to the user, and hold issues of one repository.

use serde_json::{Value, json};

use super::graphql::Node;
use super::site::{Repository, Site};
use super::{Issue, Repo, USER, schema};

pub struct Board {
    number: u64,
    pub is_linked: bool,
    pub columns: Vec<String>,
    /// In the board's order: an issue's number, or none for a draft, and its column.
    cards: Vec<(Option<u64>, Option<String>)>,
}

impl Repo {
    /// Links a new board with these columns, and returns its number.
    pub fn board(&self, columns: &[&str]) -> u64 {
        self.with(|repo| {
            let number = repo.boards.len() as u64 + 1;
            let columns = columns.iter().map(|column| column.to_string()).collect();
            repo.boards.push(Board { number, is_linked: true, columns, cards: Vec::new() });
            number
        })
    }

    pub fn unlink_board(&self, number: u64) {
        self.with(|repo| repo.boards[number as usize - 1].is_linked = false);
    }

    /// Puts an issue, or a draft, last on a board.
    pub fn place(&self, board: u64, issue: Option<&Issue>, column: Option<&str>) {
        self.with(|repo| {
            let (cards, number) =
                (&mut repo.boards[board as usize - 1].cards, issue.map(|issue| issue.number));
            cards.retain(|card| card.0.is_none() || card.0 != number);
            cards.push((number, column.map(str::to_owned)));
        });
    }
}

pub fn linked<'a>(repo: &'a Repository, arguments: &Value) -> Option<Node<'a>> {
    let linked = repo.boards.iter().filter(|board| board.is_linked).collect();
    Node::connection(arguments, linked, move |linked| board(repo, linked))
}

pub fn owner(site: &Site) -> Node<'_> {
    Node::object("User", move |field, arguments| match field {
        "login" => Some(Node::plain(USER)),
        "projectV2" => {
            let mut all = site
                .repos
                .iter()
                .flat_map(|repo| repo.boards.iter().map(move |board| (repo, board)));
            let found = all.find(|(_, board)| arguments["number"] == board.number);
            Some(found.map_or(schema::not_found(), |(repo, found)| board(repo, found)))
        }
        _ => None,
    })
}

fn board<'a>(repo: &'a Repository, board: &'a Board) -> Node<'a> {
    Node::object("ProjectV2", move |field, arguments| {
        Some(match field {
            "id" => Node::plain(format!("PVT_{}", board.number)),
            "number" => Node::plain(board.number),
            "title" => Node::plain(format!("Board {}", board.number)),
            "url" => Node::plain(
                repo.url.replace(&repo.key, &format!("users/{USER}/projects/{}", board.number)),
            ),
            "closed" => Node::plain(false),
            "owner" => schema::actor(Some(USER)),
            "field" => Node::object("ProjectV2SingleSelectField", move |field, _| {
                let options = board.columns.iter().map(|name| Node::Plain(json!({ "name": name })));
                (field == "options").then(|| Node::List(options.collect()))
            }),
            "items" => Node::connection(
                arguments,
                board.cards.iter().collect(),
                move |(issue, column)| card(repo, *issue, column.as_deref()),
            )?,
            _ => return None,
        })
    })
}

fn card<'a>(repo: &'a Repository, issue: Option<u64>, column: Option<&'a str>) -> Node<'a> {
    Node::object("ProjectV2Item", move |field, _| {
        Some(match field {
            "type" => Node::plain(if issue.is_some() { "ISSUE" } else { "DRAFT_ISSUE" }),
            "isArchived" => Node::plain(false),
            "fieldValueByName" => Node::plain(column.map(
                |name| json!({ "__typename": "ProjectV2ItemFieldSingleSelectValue", "name": name }),
            )),
            "content" => match issue {
                Some(number) => schema::thread(repo, repo.thread(number)?),
                None => Node::Plain(json!({ "__typename": "DraftIssue" })),
            },
            _ => return None,
        })
    })
}
