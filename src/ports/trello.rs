//! Trello. The keys travel in a header, and never in a URL.

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::http::{Call, Client, form};
use super::{Ports, credential};
use crate::audit::Log;
use crate::config::schema;
use crate::model::text;

const PAGE: usize = 1000;
const MOST_PAGES: usize = 50;

pub struct Trello<'a> {
    pub settings: &'a schema::Trello,
    client: Client,
    authorization: String,
    log: &'a Log,
}

/// A list or a label.
#[derive(Deserialize)]
pub struct Part {
    pub id: String,
    pub name: Option<String>,
}

pub struct Board {
    pub is_private: bool,
    pub lists: Vec<Part>,
    pub labels: Vec<Part>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BoardCard {
    pub id: String,
    pub name: String,
    pub desc: Option<String>,
    pub url: Option<String>,
    pub id_list: String,
    #[serde(default)]
    pub id_labels: Vec<String>,
}

impl BoardCard {
    pub fn text(&self) -> String {
        format!("{}\n{}", self.name, self.desc.as_deref().unwrap_or_default())
    }

    /// A digest of its text.
    pub fn wording(&self) -> String {
        text::digest(self.text())
    }
}

/// The ids of the parts of this name, whatever its letter case.
pub fn ids<'a>(parts: &'a [Part], name: &str) -> Vec<&'a str> {
    let is_named = |part: &&Part| {
        part.name
            .as_ref()
            .is_some_and(|own| own.trim().to_lowercase() == name.trim().to_lowercase())
    };
    parts.iter().filter(is_named).map(|part| part.id.as_str()).collect()
}

impl Ports {
    pub fn trello(&self) -> Result<Trello<'_>> {
        let Some(settings) = &self.config.trello else {
            refuse!(NoTrello, "the config has no [trello] section; see robot-army.toml(5)")
        };
        let secret =
            |file, variable: &str| match credential::from_either(file, variable, &self.log)? {
                Some(secret) => Ok(secret),
                None => refuse!(
                    NoCredential,
                    "Trello needs ${variable} to be set, or a file named under [trello]"
                ),
            };
        let key = secret(&settings.key_file, &settings.key_env)?;
        let token = secret(&settings.token_file, &settings.token_env)?;
        let mut client = Client::new("Trello", *settings.timeout_seconds);
        client.retries = *settings.max_retries;
        client.rate_limit_file = Some(self.config.state.rate_limit("trello"));
        // Trello counts requests over ten seconds.
        client.usual_rest = std::time::Duration::from_secs(10);
        Ok(Trello {
            settings,
            client,
            authorization: format!("OAuth oauth_consumer_key=\"{key}\", oauth_token=\"{token}\""),
            log: &self.log,
        })
    }
}

impl Trello<'_> {
    pub fn is_resting(&self) -> Result<bool> {
        Ok(self.client.resting_until()?.is_some())
    }

    fn send<T: DeserializeOwned>(
        &self,
        method: &str,
        path: &str,
        query: &[(&str, &str)],
        body: Value,
    ) -> Result<T> {
        let url = format!("{}{path}?{}", *self.settings.api_base, form(query));
        let headers = vec![
            ("Authorization", self.authorization.as_str()),
            ("Accept", "application/json"),
            ("Content-Type", "application/json"),
        ];
        let call = Call {
            method,
            url: url.trim_end_matches('?'),
            headers,
            body: body.to_string(),
            is_read: method == "GET",
        };
        self.client
            .send(&call, self.log)?
            .checked()
            .and_then(|reply| reply.json())
            .with_context(|| format!("Trello did not answer {method} {path}"))
    }

    fn get<T: DeserializeOwned>(&self, path: &str, query: &[(&str, &str)]) -> Result<T> {
        self.send("GET", path, query, Value::Null)
    }

    /// Every page. Ids grow with time, so each page is asked for from before the oldest so far.
    fn all(&self, path: &str, query: &[(&str, &str)]) -> Result<Vec<Value>> {
        let mut all = Vec::<Value>::new();
        let limit = PAGE.to_string();
        for _ in 0..MOST_PAGES {
            let before =
                all.iter().filter_map(|entry| entry["id"].as_str()).min().map(|id| ("before", id));
            let mut query = query.to_vec();
            query.push(("limit", &limit));
            query.extend(before);
            let page: Vec<Value> = self.get(path, &query)?;
            let is_last = page.len() < PAGE;
            all.extend(page);
            if is_last {
                return Ok(all);
            }
        }
        bail!("Trello has more than {} entries at {path}; archive some", PAGE * MOST_PAGES)
    }

    pub fn board(&self) -> Result<Board> {
        let path = format!("/boards/{}", self.settings.board_id);
        let about: Value = self.get(&path, &[("fields", "prefs")])?;
        let labels = self.get(&format!("{path}/labels"), &[("limit", "1000")])?;
        Ok(Board {
            is_private: about["prefs"]["permissionLevel"] == "private",
            lists: self.lists()?,
            labels,
        })
    }

    pub fn lists(&self) -> Result<Vec<Part>> {
        self.get(&format!("/boards/{}/lists", self.settings.board_id), &[])
    }

    /// The open cards, oldest first.
    pub fn cards(&self) -> Result<Vec<BoardCard>> {
        let cards = self.all(
            &format!("/boards/{}/cards", self.settings.board_id),
            &[("fields", "name,desc,url,idList,idLabels")],
        )?;
        let mut cards: Vec<BoardCard> = serde_json::from_value(cards.into())
            .context("Trello's cards are not what was expected")?;
        cards.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(cards)
    }

    pub fn comments(&self, card_id: &str) -> Result<Vec<String>> {
        let actions =
            self.all(&format!("/cards/{card_id}/actions"), &[("filter", "commentCard")])?;
        Ok(actions
            .iter()
            .filter_map(|action| Some(action["data"]["text"].as_str()?.to_owned()))
            .collect())
    }

    /// Trello has no hidden text, so a comment's own words are its marker.
    pub fn comment_once(&self, card_id: &str, text: &str) -> Result<()> {
        if !self.comments(card_id)?.iter().any(|comment| comment == text) {
            self.send::<Value>(
                "POST",
                &format!("/cards/{card_id}/actions/comments"),
                &[],
                json!({"text": text}),
            )?;
        }
        Ok(())
    }

    pub fn list_of(&self, card_id: &str) -> Result<String> {
        let card: Value = self.get(&format!("/cards/{card_id}"), &[("fields", "idList")])?;
        Ok(card["idList"].as_str().context("Trello did not say where the card is")?.into())
    }

    pub fn move_card(&self, card_id: &str, list_id: &str) -> Result<()> {
        self.send::<Value>(
            "PUT",
            &format!("/cards/{card_id}"),
            &[],
            json!({"idList": list_id, "pos": "top"}),
        )?;
        Ok(())
    }
}

impl Board {
    /// What keeps work from being taken from it.
    pub fn failed_checks(&self, settings: &schema::Trello) -> Vec<String> {
        let lists = [&settings.in_progress_list, &settings.done_list]
            .into_iter()
            .chain(&settings.ignore_lists);
        let missing = lists
            .filter(|name| ids(&self.lists, name).is_empty())
            .map(|name| format!("it has no list \"{name}\""));
        let public = (!self.is_private)
            .then(|| "it is not private, so strangers could write work; make it private".into());
        let unlabelled = ids(&self.labels, &settings.label)
            .is_empty()
            .then(|| format!("it has no label \"{}\"", settings.label));
        public.into_iter().chain(unlabelled).chain(missing).collect()
    }
}
