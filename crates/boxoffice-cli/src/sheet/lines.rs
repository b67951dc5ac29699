//! Line ends of every system.

use std::io::{self, Read};

/// Ends every line with a line feed alone, since the CSV reader numbers lines by those.
pub(super) struct Lines<R> {
    text: R,
    is_after_return: bool,
}

impl<R> Lines<R> {
    pub(super) fn new(text: R) -> Self {
        let is_after_return = false;
        Self {
            text,
            is_after_return,
        }
    }
}

impl<R: Read> Read for Lines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let (read, mut kept) = (self.text.read(buffer)?, 0);
            for at in 0..read {
                let byte = buffer[at];
                buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                kept += usize::from(!(self.is_after_return && byte == b'\n'));
                self.is_after_return = byte == b'\r';
            }
            if kept > 0 || read == 0 {
                return Ok(kept);
            }
        }
    }
}
