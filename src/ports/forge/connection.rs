//! One connection for each forge in a process, so that its token is looked for once and its writes
//! are spaced.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::model::repo::ForgeName;
use crate::ports::http::Client;

pub struct Connection {
    pub client: Client,
    /// For queries, where they have a budget of their own.
    pub query_client: Client,
    /// The value of the `Authorization` header.
    pub authorization: String,
    /// The host of the checks' logs has failed, so this process waits for it no more.
    pub has_lost_log_host: Cell<bool>,
    last_write: Cell<Option<Instant>>,
}

impl Connection {
    pub fn new(client: Client, query_client: Client, authorization: String) -> Connection {
        Connection {
            client,
            query_client,
            authorization,
            has_lost_log_host: Cell::default(),
            last_write: Cell::default(),
        }
    }

    /// Waits until `gap` has passed since the last write.
    pub fn wait_to_write(&self, gap: Duration) {
        if let Some(last) = self.last_write.get() {
            std::thread::sleep(gap.saturating_sub(last.elapsed()));
        }
        self.last_write.set(Some(Instant::now()));
    }
}

#[derive(Clone, Default)]
pub struct Connections(Rc<RefCell<HashMap<ForgeName, Rc<Connection>>>>);

impl Connections {
    pub(super) fn get_or_open(
        &self,
        name: &ForgeName,
        open: impl FnOnce() -> Result<Connection>,
    ) -> Result<Rc<Connection>> {
        if let Some(known) = self.0.borrow().get(name) {
            return Ok(known.clone());
        }
        let connection = Rc::new(open()?);
        self.0.borrow_mut().insert(name.clone(), connection.clone());
        Ok(connection)
    }
}
