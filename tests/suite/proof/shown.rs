//! Evidence, as it is shown and scored.
