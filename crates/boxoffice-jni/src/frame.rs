//! The bytes that cross. `Frames.java` is the other side.
//!
//! Numbers are big-endian, and a *part* is a 32-bit length and that many bytes.
//!
//! | frame | layout |
//! |---|---|
//! | request | its number (64 bits), its target (64), then parts: the call's name, any ids, the JSON |
//! | answer | the request's number (64), a status (16), then parts: a problem's code, the JSON |

use boxoffice_wire::{Answer, Problem, to_json};
use bytes::{Buf, BufMut};

/// The number of an answer that is a line of the log. Its code is the level.
pub(crate) const LOG: i64 = 0;
/// The number of the answer that says whether the session has connected.
pub(crate) const CONNECT: i64 = 1;

/// What every request starts with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Head {
    pub(crate) number: i64,
    /// The earlier request, or the guard that it was granted, which this one is about; or zero.
    pub(crate) target: i64,
}

impl Head {
    pub(crate) fn read(frame: &mut &[u8]) -> Option<Self> {
        let (number, target) = (frame.try_get_i64().ok()?, frame.try_get_i64().ok()?);
        Some(Self { number, target })
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Request<'a> {
    pub(crate) head: Head,
    pub(crate) call: &'a str,
    pub(crate) ids: Vec<String>,
    pub(crate) json: &'a [u8],
}

impl<'a> Request<'a> {
    pub(crate) fn read(frame: &'a [u8]) -> Result<Self, Problem> {
        Self::try_read(frame).ok_or_else(|| {
            Problem::invalid("a request is malformed: are the jar and its library of one version?")
        })
    }

    /// Reads only the call's name.
    pub(crate) fn call_of(mut frame: &[u8]) -> Option<&str> {
        Head::read(&mut frame)?;
        str::from_utf8(part(&mut frame)?).ok()
    }

    fn try_read(mut frame: &'a [u8]) -> Option<Self> {
        let head = Head::read(&mut frame)?;
        let call = str::from_utf8(part(&mut frame)?).ok()?;
        let mut ids = Vec::new();
        loop {
            let json = part(&mut frame)?;
            if frame.is_empty() {
                return Some(Self {
                    head,
                    call,
                    ids,
                    json,
                });
            }
            ids.push(str::from_utf8(json).ok()?.to_owned());
        }
    }
}

pub(crate) fn put_part(into: &mut Vec<u8>, part: &[u8]) {
    into.put_u32(part.len() as u32);
    into.put_slice(part);
}

pub(crate) fn part<'a>(frame: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = frame.try_get_u32().ok()? as usize;
    frame.split_off(..length)
}

pub(crate) fn write_answer(into: &mut Vec<u8>, number: i64, answer: &Answer<Vec<u8>>) {
    match answer {
        Ok(reply) => write(into, number, reply.status, "", &reply.body),
        Err(problem) => write(
            into,
            number,
            problem.status,
            problem.code,
            &to_json(problem),
        ),
    }
}

pub(crate) fn write(into: &mut Vec<u8>, number: i64, status: u16, code: &str, body: &[u8]) {
    into.put_i64(number);
    into.put_u16(status);
    put_part(into, code.as_bytes());
    put_part(into, body);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn request(number: i64, parts: &[&[u8]]) -> Vec<u8> {
        let mut frame = [number.to_be_bytes(), 7_i64.to_be_bytes()].concat();
        for part in parts {
            put_part(&mut frame, part);
        }
        frame
    }

    proptest! {
        #[test]
        fn a_request_reads_back_whole_and_never_when_cut_inside_a_part(
            number: i64,
            ids in prop::collection::vec(".{0,9}", 0..4),
            json in prop::collection::vec(any::<u8>(), 1..20),
            cut in 1..5_usize,
        ) {
            let mut parts = vec![b"deduct".as_slice()];
            parts.extend(ids.iter().map(String::as_bytes));
            parts.push(&json);
            let frame = request(number, &parts);

            let head = Head { number, target: 7 };
            let expected = Request { head, call: "deduct", ids: ids.clone(), json: &json };
            prop_assert_eq!(Request::read(&frame), Ok(expected));
            prop_assert!(Request::read(&frame[..frame.len() - cut]).is_err());
        }
    }
}
