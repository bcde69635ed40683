//! Project boards, which we only ever read.

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::{GitHub, MOST_PAGES, repository};

const ITEMS: &str = r#"query($owner:String!,$number:Int!,$after:String){repositoryOwner(login:$owner){...on ProjectV2Owner{
projectV2(number:$number){field(name:"Status"){...on ProjectV2SingleSelectField{options{name}}}
items(first:100,after:$after,orderBy:{field:POSITION,direction:ASC}){pageInfo{hasNextPage endCursor}
nodes{fieldValueByName(name:"Status"){...on ProjectV2ItemFieldSingleSelectValue{name}} content{...on Issue{url}}}}}}}}"#;

#[derive(Default)]
pub struct Board {
    pub columns: Vec<String>,
    /// Each issue's URL and column, in the board's order.
    pub entries: Vec<(String, Option<String>)>,
}

fn entries(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

impl GitHub<'_> {
    /// The numbers of the open boards that are linked to the repository.
    pub fn linked_boards(&self, repo_key: &str) -> Result<Vec<u64>> {
        let query = format!(
            "query{{{}}}",
            repository("repository", repo_key, "projectsV2(first:20){nodes{number closed}}")
        );
        let data: Value = self.query("project", &query, json!({}))?;
        Ok(entries(&data["repository"]["projectsV2"]["nodes"])
            .filter(|board| board["closed"] != true)
            .filter_map(|board| board["number"].as_u64())
            .collect())
    }

    /// The whole board, or `None` if the token sees no such board.
    pub fn board(&self, owner: &str, number: u64) -> Result<Option<Board>> {
        let mut board = Board::default();
        let mut after = Value::Null;
        let text = |value: &Value| value.as_str().map(String::from);
        for _ in 0..MOST_PAGES {
            let data: Value = self.query(
                "project",
                ITEMS,
                json!({"owner": owner, "number": number, "after": after}),
            )?;
            let project = &data["repositoryOwner"]["projectV2"];
            if project.is_null() {
                return Ok(None);
            }
            board.columns = entries(&project["field"]["options"])
                .filter_map(|option| text(&option["name"]))
                .collect();
            let entries = entries(&project["items"]["nodes"]);
            board.entries.extend(entries.filter_map(|entry| {
                Some((text(&entry["content"]["url"])?, text(&entry["fieldValueByName"]["name"])))
            }));
            if project["items"]["pageInfo"]["hasNextPage"] != true {
                return Ok(Some(board));
            }
            after = project["items"]["pageInfo"]["endCursor"].clone();
        }
        bail!("the board has more than {MOST_PAGES} pages")
    }
}
