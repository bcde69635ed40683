//! robot-army.
