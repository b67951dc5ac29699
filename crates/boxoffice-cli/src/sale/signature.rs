//! Who acts and why, for the journal.

use std::env;

use boxoffice::campaign::Note;

#[derive(clap::Args)]
pub(crate) struct Signature {
    /// Why, for the journal
    #[arg(long, value_name = "TEXT")]
    pub(crate) reason: Option<String>,
    /// Who, for the journal [default: your login name]
    #[arg(long, value_name = "NAME", env = "BOXOFFICE_ACTOR")]
    actor: Option<String>,
}

impl Signature {
    pub(crate) fn note(&self) -> Note {
        let login = |variable| env::var(variable).ok().filter(|name| !name.is_empty());
        let actor = (self.actor.clone()).or_else(|| login("USER").or_else(|| login("LOGNAME")));
        let reason = self.reason.clone().unwrap_or_default();
        Note::new(actor.unwrap_or_else(|| "cli".into()), reason)
    }
}
