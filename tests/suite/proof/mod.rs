//! Green means proven: what is shown of an item's work, and what may merge by itself.

mod queue;
mod shown;
