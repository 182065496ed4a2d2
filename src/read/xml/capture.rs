//! Keeps the XML of chosen elements as it was written. Nested elements share one buffer.

/// The XML of an element that has just ended.
#[derive(Debug, Clone, Copy)]
pub enum Kept<'a> {
    /// The handler did not ask for it.
    No,
    /// It grew past the limit for one value.
    TooLong,
    Xml(Fragment<'a>),
}

#[derive(Debug, Clone, Copy)]
pub struct Fragment<'a> {
    pub outer: &'a str,
    pub inner: &'a str,
}

#[derive(Debug, Default)]
pub struct Capture {
    buffer: String,
    /// How much was dropped from the front of the buffer. Marks count it in.
    dropped: usize,
    /// Where each open element and its content start, outermost first.
    marks: Vec<(usize, usize)>,
    /// How many of the outermost marks were given up as too long.
    lost: usize,
    limit: usize,
}

impl Capture {
    pub fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    #[inline]
    pub fn is_on(&self) -> bool {
        self.marks.len() > self.lost
    }

    /// No open element has been asked for.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.marks.is_empty()
    }

    /// Starts to keep the element whose start tag is made of `pieces`.
    pub fn open(&mut self, pieces: &[&str]) {
        if !self.is_on() {
            self.buffer.clear();
        }
        let start = self.dropped + self.buffer.len();
        self.marks.push((start, start + pieces.iter().map(|piece| piece.len()).sum::<usize>()));
        self.write(pieces);
    }

    #[inline]
    pub fn write(&mut self, pieces: &[&str]) {
        if self.is_on() {
            self.buffer.extend(pieces.iter().copied());
            if self.buffer.len() > self.limit {
                self.give_up_outermost();
            }
        }
    }

    #[cold]
    fn give_up_outermost(&mut self) {
        let end = self.dropped + self.buffer.len();
        self.lost = self.marks.iter().take_while(|(start, _)| end - start > self.limit).count().max(self.lost);
        let keep_from = self.marks.get(self.lost).map_or(end, |&(start, _)| start);
        self.buffer = self.buffer.split_off(keep_from - self.dropped);
        self.dropped = keep_from;
    }

    /// Ends the innermost kept element, whose end tag of `end_tag` bytes has been written.
    pub fn close(&mut self, end_tag: usize) -> Kept<'_> {
        let is_whole = self.is_on();
        let mark = self.marks.pop();
        self.lost = self.lost.min(self.marks.len());
        match mark {
            Some((outer, inner)) if is_whole => Kept::Xml(Fragment {
                outer: &self.buffer[outer - self.dropped..],
                inner: &self.buffer[inner - self.dropped..self.buffer.len() - end_tag],
            }),
            _ => Kept::TooLong,
        }
    }
}
