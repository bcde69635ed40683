//! Lists, page by page. A list is whole, or it is an error.

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;

use super::GitHub;
use crate::ports::forge::Listing;
use crate::ports::forge::api::{MOST_PAGES, get_call};
use crate::ports::http::Reply;

fn next_page(page: &Reply) -> Option<&str> {
    let link = page.header("link")?.split('<').find(|link| link.contains("rel=\"next\""))?;
    Some(link.split_once('>')?.0)
}

impl GitHub<'_> {
    /// Every page, or `None` if the first is still what `etag` names.
    pub(super) fn list<T: DeserializeOwned>(
        &self,
        path: &str,
        etag: Option<&str>,
    ) -> Result<Option<Listing<Vec<T>>>> {
        let headers = Vec::from_iter(etag.map(|etag| ("If-None-Match", etag)));
        let mut reply = self.api.send(get_call(&self.api.url(path), headers))?;
        if reply.status == 304 {
            return Ok(None);
        }
        let etag = reply.header("etag").map(String::from);
        let failed = || self.api.could_not_list(path);
        let mut entries = Vec::new();
        for _ in 0..MOST_PAGES {
            let page = reply.checked().with_context(failed)?;
            entries.extend(page.json::<Vec<T>>().with_context(failed)?);
            let Some(next) = next_page(&page) else { return Ok(Some(Listing { entries, etag })) };
            reply = self.api.send(get_call(next, Vec::new()))?;
        }
        bail!("{}: it has more than {MOST_PAGES} pages", failed())
    }

    pub(super) fn list_all<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        Ok(self.list(path, None)?.map(|listing| listing.entries).unwrap_or_default())
    }
}
