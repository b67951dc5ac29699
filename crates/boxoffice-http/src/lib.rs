//! The HTTP service and JSON shapes of boxoffice.
