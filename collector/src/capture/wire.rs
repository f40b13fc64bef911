//! What comes out of `adb shell` or `ssh`: a file's bytes, between lines that `device.sh` marks for us.
//! A login script may chatter first, and a terminal on the way puts carriage returns before each newline.

use memchr::memmem;

const MAX_CHATTER: usize = 1 << 12;

/// One stream of one connection.
pub(super) struct Wire {
    mark: Vec<u8>,
    pending: Vec<u8>,
    /// How many carriage returns each newline gains. Known from the first marked line on.
    returns: Option<usize>,
    pub(super) reports: Vec<String>,
    /// What came before the first marked line, such as the client's complaints.
    pub(super) chatter: Vec<u8>,
}

impl Wire {
    pub(super) fn new(mark: &str) -> Self {
        let mark = format!("{mark} ").into_bytes();
        Self { mark, pending: Vec::new(), returns: None, reports: Vec::new(), chatter: Vec::new() }
    }

    /// The file's bytes among `bytes`, as they are on the device.
    pub(super) fn feed(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.pending.extend_from_slice(bytes);
        let mut data = Vec::new();
        while let Some(start) = memmem::find(&self.pending, &self.mark) {
            self.release(start, &mut data);
            let Some(end) = memchr::memchr(b'\n', &self.pending) else { return data };
            let line: Vec<u8> = self.pending.drain(..=end).collect();
            self.returns.get_or_insert(trailing_returns(&line[..end]));
            self.reports.push(String::from_utf8_lossy(&line[self.mark.len()..]).trim_end().to_owned());
        }
        // The next bytes may make a mark or a newline of the last ones.
        let half_mark = (1..self.mark.len()).rfind(|&length| self.pending.ends_with(&self.mark[..length]));
        let half_newline = trailing_returns(&self.pending).min(self.returns.unwrap_or(0));
        self.release(self.pending.len() - half_mark.unwrap_or(half_newline), &mut data);
        data
    }

    fn release(&mut self, length: usize, data: &mut Vec<u8>) {
        let bytes = &self.pending[..length];
        match self.returns {
            None if self.chatter.len() < MAX_CHATTER => self.chatter.extend_from_slice(bytes),
            None => {}
            Some(0) => data.extend_from_slice(bytes),
            Some(returns) => {
                for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
                    let line = piece.strip_suffix(b"\n");
                    let kept =
                        line.map_or(piece, |line| &line[..line.len() - trailing_returns(line).min(returns)]);
                    data.extend_from_slice(kept);
                    data.extend(line.map(|_| b'\n'));
                }
            }
        }
        self.pending.drain(..length);
    }
}

fn trailing_returns(bytes: &[u8]) -> usize {
    bytes.iter().rev().take_while(|&&byte| byte == b'\r').count()
}

/// How far one of the device's files has been received, so that another connection can go on from there.
#[derive(Default)]
pub(super) struct Position {
    pub(super) received: u64,
    /// The last bytes. A dying client adds its own words to the stream, so these are checked again.
    recent: Vec<u8>,
    expected: Vec<u8>,
}

impl Position {
    const OVERLAP: usize = 1 << 10;

    /// The offset from which to ask for the file again.
    pub(super) fn rewind(&mut self) -> u64 {
        self.received -= self.recent.len() as u64;
        self.recent.append(&mut self.expected);
        self.expected = std::mem::take(&mut self.recent);
        self.received
    }

    /// The part of `bytes` that was not received before.
    pub(super) fn advance<'a>(&mut self, bytes: &'a [u8]) -> &'a [u8] {
        let known = bytes.iter().zip(&self.expected).take_while(|(new, old)| new == old).count();
        self.expected.drain(..if known == bytes.len() { known } else { self.expected.len() });
        self.received += bytes.len() as u64;
        self.recent.extend_from_slice(&bytes[bytes.len().saturating_sub(Self::OVERLAP)..]);
        self.recent.drain(..self.recent.len().saturating_sub(Self::OVERLAP));
        &bytes[known..]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_comes_through_exactly_however_it_is_chunked_and_its_newlines_spelled() {
        let file = "one\r\n@@x not ours\n\n\r\rtwo @";
        for newline in ["\n", "\r\n", "\r\r\n"] {
            let sent = format!("welcome\n@@m hello\n{file}@@m end 0\n").replace('\n', newline);
            for size in 1..sent.len() {
                let mut wire = Wire::new("@@m");
                let data: Vec<u8> = sent.as_bytes().chunks(size).flat_map(|chunk| wire.feed(chunk)).collect();
                assert_eq!(data, file.as_bytes(), "{newline:?} by {size}");
                assert_eq!(wire.reports, ["hello", "end 0"]);
                assert!(wire.chatter.starts_with(b"welcome"));
            }
        }
    }

    #[test]
    fn a_file_resumes_without_gap_or_repeat_after_the_clients_last_words() {
        let file: Vec<u8> = (0..3000).map(|index| (index % 251) as u8).collect();
        let mut position = Position::default();
        position.advance(&file[..2000]);
        position.advance(b"Connection closed\n");
        let first_try = position.rewind() as usize;
        assert_eq!(position.advance(&file[first_try..first_try + 10]), b"");
        let second_try = position.rewind() as usize;
        assert_eq!(position.advance(&file[second_try..]), &file[2000..]);
        assert_eq!(position.received, 3000);
    }
}
