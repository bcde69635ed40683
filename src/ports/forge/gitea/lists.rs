//! Lists, page by page. A list is whole, or it is an error.
//!
//! Pages are asked for by number: some lists have no `Link`, and where there is one it names the
//! server's own idea of its address. A server may also give fewer to a page than were asked for.

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;

use super::Gitea;
use crate::ports::forge::api::{MOST_PAGES, get_call};

/// The most that a server gives, unless it is set up otherwise.
const PAGE_SIZE: usize = 50;

pub struct Page<T> {
    pub content: T,
    /// How many entries all the pages hold, if the server says.
    pub total: Option<usize>,
}

impl Gitea<'_> {
    /// The first page is number 1.
    pub(super) fn page<T: DeserializeOwned>(&self, path: &str, number: usize) -> Result<Page<T>> {
        let separator = if path.contains('?') { '&' } else { '?' };
        self.read_list(&format!("{path}{separator}limit={PAGE_SIZE}&page={number}"))
    }

    pub(super) fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        self.list_within(path, |entries: Option<Vec<T>>| entries.unwrap_or_default())
    }

    /// For a list whose pages are objects, from which `entries_of` takes the entries.
    pub(super) fn list_within<P: DeserializeOwned, T>(
        &self,
        path: &str,
        entries_of: impl Fn(P) -> Vec<T>,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        for number in 1..=MOST_PAGES {
            let page = self.page(path, number)?;
            let entries = entries_of(page.content);
            let is_past_the_end = entries.is_empty();
            all.extend(entries);
            if is_past_the_end || page.total.is_some_and(|total| all.len() >= total) {
                return Ok(all);
            }
        }
        bail!("{}: it has more than {MOST_PAGES} pages", self.api.could_not_list(path))
    }

    /// For a list that comes whole when no page is asked for.
    pub(super) fn list_unpaged<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        Ok(self.read_list::<Option<Vec<T>>>(path)?.content.unwrap_or_default())
    }

    fn read_list<T: DeserializeOwned>(&self, path: &str) -> Result<Page<T>> {
        let failed = || self.api.could_not_list(path);
        let reply = self.api.send(get_call(&self.api.url(path), Vec::new()))?;
        let reply = reply.checked().with_context(failed)?;
        let total = reply.header("x-total-count").and_then(|total| total.parse().ok());
        Ok(Page { content: reply.json().with_context(failed)?, total })
    }
}
