//! GitHub Projects. A board's columns are the options of its Status field.

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::GitHub;
use super::graphql::{elements, nodes, repository};
use crate::ports::forge::api::MOST_PAGES;
use crate::ports::forge::{BoardIssue, ProjectBoard, ProjectBoards};

const ITEMS: &str = r#"query($owner:String!,$number:Int!,$after:String){repositoryOwner(login:$owner){...on ProjectV2Owner{
    projectV2(number:$number){field(name:"Status"){...on ProjectV2SingleSelectField{options{name}}}
    items(first:100,after:$after,orderBy:{field:POSITION,direction:ASC}){pageInfo{hasNextPage endCursor}
    nodes{fieldValueByName(name:"Status"){...on ProjectV2ItemFieldSingleSelectValue{name}} content{...on Issue{url}}}}}}}}"#;

fn name_of(option: &Value) -> Option<String> {
    option["name"].as_str().map(String::from)
}

/// `None` for a draft or a pull request.
fn issue_of(node: &Value) -> Option<BoardIssue> {
    let url = node["content"]["url"].as_str()?.into();
    Some(BoardIssue { url, column: name_of(&node["fieldValueByName"]) })
}

impl ProjectBoards for GitHub<'_> {
    fn linked_to(&self, repo_key: &str) -> Result<Vec<u64>> {
        let part = repository("repository", repo_key, "projectsV2(first:20){nodes{number closed}}");
        let data = self.query("project", &format!("query{{{part}}}"), json!({}))?;
        let open = nodes(&data["repository"]["projectsV2"]).filter(|board| board["closed"] != true);
        Ok(open.filter_map(|board| board["number"].as_u64()).collect())
    }

    fn board(&self, owner: &str, number: u64) -> Result<Option<ProjectBoard>> {
        let mut board = ProjectBoard::default();
        let mut after = Value::Null;
        for _ in 0..MOST_PAGES {
            let variables = json!({"owner": owner, "number": number, "after": after});
            let data = self.query("project", ITEMS, variables)?;
            let project = &data["repositoryOwner"]["projectV2"];
            if project.is_null() {
                return Ok(None);
            }
            board.columns = elements(&project["field"]["options"]).filter_map(name_of).collect();
            board.issues.extend(nodes(&project["items"]).filter_map(issue_of));
            board.pages += 1;
            let page = &project["items"]["pageInfo"];
            if page["hasNextPage"] != true {
                return Ok(Some(board));
            }
            after = page["endCursor"].clone();
        }
        bail!("the board has more than {MOST_PAGES} pages")
    }
}
