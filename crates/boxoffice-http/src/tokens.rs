//! Bearer tokens and their roles.

use std::collections::HashMap;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use boxoffice::{Error, MAX_NAME_BYTES, Result};
use sha2::{Digest, Sha256};

const SHORTEST_SECRET: usize = 16;
const LONGEST_SECRET: usize = 512;

/// What a route needs, and what a token has. Each role includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    Anyone,
    Read,
    Use,
    Admin,
}

impl Role {
    pub(crate) fn name(self) -> &'static str {
        ["anyone", "read", "use", "admin"][self as usize]
    }
}

/// Who sent a request.
#[derive(Clone, Debug)]
pub(crate) struct Caller {
    pub(crate) name: Arc<str>,
    pub(crate) role: Role,
}

/// The tokens that a server accepts. They parse from lines of `NAME ROLE SECRET`, where the role
/// is `read`, `use` or `admin`. Blank lines, and those that start with `#`, are skipped.
///
/// They are kept by digest, so the time that a look-up takes says nothing about a secret.
#[derive(Clone)]
pub struct Tokens(HashMap<[u8; 32], Caller>);

impl Tokens {
    pub(crate) fn find(&self, secret: &[u8]) -> Option<&Caller> {
        self.0.get(&digest(secret))
    }
}

fn digest(secret: &[u8]) -> [u8; 32] {
    Sha256::digest(secret).into()
}

impl FromStr for Tokens {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut tokens = HashMap::new();
        // Editors on Windows start a file with a byte-order mark.
        let text = text.trim_start_matches('\u{feff}');
        for (number, line) in (1..).zip(text.lines().map(str::trim)) {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let wrong = |cause: &str| Error::Invalid(format!("line {number}: {cause}"));
            let (secret, caller) = parse(line).map_err(|cause| wrong(&cause))?;
            if tokens.insert(digest(secret.as_bytes()), caller).is_some() {
                return Err(wrong("an earlier line has the same secret"));
            }
        }
        if tokens.is_empty() {
            return Err(Error::Invalid(
                "there is no line of NAME ROLE SECRET".into(),
            ));
        }
        Ok(Self(tokens))
    }
}

/// A complaint quotes nothing, since any word of a wrong line may be the secret.
fn parse(line: &str) -> Result<(&str, Caller), String> {
    let [name, role, secret] = line.split_whitespace().collect::<Vec<_>>()[..] else {
        return Err("a token is written NAME ROLE SECRET".into());
    };
    let mut roles = [Role::Read, Role::Use, Role::Admin].into_iter();
    let role = (roles.find(|known| known.name() == role)).ok_or("a role is read, use or admin")?;
    if name.len() > MAX_NAME_BYTES {
        return Err(format!("a name has at most {MAX_NAME_BYTES} bytes"));
    }
    if !(SHORTEST_SECRET..=LONGEST_SECRET).contains(&secret.len())
        || !secret.bytes().all(|byte| byte.is_ascii_graphic())
    {
        return Err(format!(
            "a secret has {SHORTEST_SECRET} to {LONGEST_SECRET} ASCII characters"
        ));
    }
    let name = name.into();
    Ok((secret, Caller { name, role }))
}

impl fmt::Debug for Tokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.values()).finish()
    }
}
