//! Running the passes: one at a time, on a schedule, or until some items are done. This is the only
//! module that knows more than one pass.

pub mod go;
pub mod passes;
pub mod scheduler;
mod scope;
