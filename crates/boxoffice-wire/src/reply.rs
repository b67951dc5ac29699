//! What a call gives back.

use serde::Serialize;
use utoipa::ToSchema;

use crate::{Problem, Status};

/// An order or a refusal fits without growing.
const USUAL_BYTES: usize = 256;

/// How a call ended: with a reply, or with a refusal or an error.
pub type Answer<T> = Result<Reply<T>, Problem>;

/// The answer to a call that was neither refused nor failed.
#[derive(Clone, Debug)]
pub struct Reply<T> {
    /// 200; 201 if the call made something; or 202 if the caller should ask again.
    pub status: u16,
    /// What the call found or did.
    pub body: T,
}

impl<T> Reply<T> {
    pub(crate) fn new(status: Status, body: T) -> Self {
        let status = status.code;
        Self { status, body }
    }

    pub(crate) fn ok(body: T) -> Self {
        Self::new(Status::OK, body)
    }

    /// The reply of a call that makes something under an id.
    pub(crate) fn made_unless(replayed: bool, body: T) -> Self {
        match replayed {
            true => Self::ok(body),
            false => Self::new(Status::CREATED, body),
        }
    }

    pub(crate) fn ask_again(body: T) -> Self {
        Self::new(Status::ACCEPTED, body)
    }
}

impl Reply<Progress> {
    pub(crate) fn done(state: &'static str) -> Self {
        Self::ok(Progress { state })
    }
}

/// An answer that has nothing to say but its state.
#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
pub struct Progress {
    /// `queued`, `pending`, `released`, `failed`, `purged` or `alive`.
    pub state: &'static str,
}

/// Writes one of this crate's shapes.
pub fn to_json(shape: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(USUAL_BYTES);
    serde_json::to_writer(&mut bytes, shape).expect("wire types have only text for keys");
    bytes
}
