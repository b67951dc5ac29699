//! Hands each message from the inbox to the claimants that watch its key.

use bytes::{Buf, Bytes};

use crate::store::Notice;
use crate::watchers::{self, Watchers};

/// A value that has just been published. Times are in microseconds on Redis's clock.
#[derive(Clone, Debug)]
pub(super) struct Published {
    pub generation: u64,
    pub expires_at: u64,
    pub life: u64,
    pub value: Bytes,
}

pub(super) type Pushes = Watchers<Published>;
pub(super) type Watcher = watchers::Watcher<Published>;

pub(super) fn deliver(pushes: &Pushes, notice: Notice<'_>) {
    match notice {
        Notice::Message(message) => {
            if let Some((key, news)) = split(message) {
                pushes.tell(key, || parse(news));
            }
        }
        Notice::Resync => pushes.wake_all(),
    }
}

fn split(mut message: &[u8]) -> Option<(&str, &[u8])> {
    let length = message.try_get_u16_le().ok()?;
    let (key, news) = message.split_at_checked(length.into())?;
    Some((str::from_utf8(key).ok()?, news))
}

fn parse(mut news: &[u8]) -> Option<Published> {
    let mut number = || news.try_get_f64_le().ok().map(|number| number as u64);
    Some(Published {
        generation: number()?,
        expires_at: number()?,
        life: number()?,
        value: Bytes::copy_from_slice(news),
    })
}
