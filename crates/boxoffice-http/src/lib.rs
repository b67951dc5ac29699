//! The HTTP service of boxoffice, and the JSON that it speaks.

pub mod wire;
