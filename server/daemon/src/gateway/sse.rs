//! Splits server-sent events, however the bytes are cut, by the rules of the HTML standard.

/// Holds only the event that has not ended yet.
#[derive(Default)]
pub(super) struct Events {
    line: Vec<u8>,
    data: Vec<u8>,
    after_return: bool,
}

impl Events {
    /// Gives the data of each event that `chunk` ends. All three APIs repeat an event's name in its data.
    pub fn push(&mut self, chunk: &[u8], mut event: impl FnMut(&[u8])) {
        for piece in chunk.split_inclusive(|byte| matches!(byte, b'\r' | b'\n')) {
            let ends_pair = self.after_return && piece == b"\n";
            self.after_return = piece.ends_with(b"\r");
            match piece {
                _ if ends_pair => {}
                [text @ .., b'\r' | b'\n'] => {
                    self.line.extend_from_slice(text);
                    self.end_line(&mut event);
                }
                _ => self.line.extend_from_slice(piece),
            }
        }
    }

    pub fn bytes(&self) -> usize {
        self.line.len() + self.data.len()
    }

    fn end_line(&mut self, event: &mut impl FnMut(&[u8])) {
        let line = self.line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&self.line);
        if let Some(data) = line.strip_prefix(b"data:") {
            self.data.extend_from_slice(data.strip_prefix(b" ").unwrap_or(data));
            self.data.push(b'\n');
        } else if line.is_empty() && self.data.pop().is_some() {
            event(&self.data);
            self.data.clear();
        }
        self.line.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::Events;

    #[test]
    fn events_are_the_same_however_lines_end_and_bytes_are_cut() {
        for seed in 0..500 {
            let mut random = fastrand::Rng::with_seed(seed);
            let end = ["\n", "\r\n", "\r"][random.usize(..3)];
            let (mut stream, mut expected) = (String::from(["", "\u{FEFF}"][random.usize(..2)]), Vec::new());
            for _ in 0..random.usize(..6) {
                let texts = ["{}", "花生 🥜", "data: x", "", ": y"];
                let lines: Vec<_> = (0..random.usize(1..4)).map(|_| texts[random.usize(..texts.len())]).collect();
                for line in &lines {
                    let other = ["", ": ping\n", "event: delta\n", "database: no\n"][random.usize(..4)];
                    stream += &format!("{other}data:{}{line}\n", ["", " "][random.usize(..2)]).replace('\n', end);
                }
                stream += &end.repeat(random.usize(1..3));
                expected.push(lines.join("\n"));
            }
            stream += "data: never ended";

            let (mut events, mut found, mut rest) = (Events::default(), Vec::new(), stream.as_bytes());
            while !rest.is_empty() {
                let chunk = rest.split_off(..random.usize(..9).min(rest.len())).unwrap();
                events.push(chunk, |data| found.push(String::from_utf8(data.to_vec()).unwrap()));
            }
            assert_eq!(found, expected, "seed {seed}");
        }
    }
}
