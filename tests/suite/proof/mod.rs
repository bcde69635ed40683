//! Green means proven: what is shown of an item's work, and what may merge by itself.

mod criteria;
mod manual;
mod proving;
mod queue;
mod shown;
mod weakening;
