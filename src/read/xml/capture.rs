//! Captures the source XML of selected elements. Nested elements share one buffer.

/// The XML of an element that has just ended.
#[derive(Debug, Clone, Copy)]
pub enum Kept<'a> {
    /// The handler did not request the XML.
    No,
    /// The XML exceeded the size limit for one value.
    TooLong,
    Xml(CapturedXml<'a>),
}

#[derive(Debug, Clone, Copy)]
pub struct CapturedXml<'a> {
    pub outer: &'a str,
    pub inner: &'a str,
}

/// The offsets at which a captured element and its content start, counting dropped bytes.
#[derive(Debug)]
struct CaptureMark {
    outer: usize,
    inner: usize,
}

#[derive(Debug, Default)]
pub struct XmlCapture {
    buffer: String,
    /// The number of bytes dropped from the front of the buffer.
    dropped: usize,
    /// The open captured elements, outermost first.
    marks: Vec<CaptureMark>,
    /// How many of the outermost marks were abandoned as too long.
    abandoned: usize,
    limit: usize,
    /// What is written now is dropped, since the parser will write it again in another form.
    pub is_paused: bool,
}

impl XmlCapture {
    pub fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    #[inline]
    pub fn is_active(&self) -> bool {
        self.marks.len() > self.abandoned
    }

    /// Whether no open element was requested, not even an abandoned one.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.marks.is_empty()
    }

    /// Starts capturing the element whose start tag consists of `pieces`.
    pub fn open(&mut self, pieces: &[&str]) {
        if !self.is_active() {
            self.buffer.clear();
        }
        let outer = self.dropped + self.buffer.len();
        self.marks.push(CaptureMark { outer, inner: outer + pieces.iter().map(|piece| piece.len()).sum::<usize>() });
        self.write(pieces);
    }

    #[inline]
    pub fn write(&mut self, pieces: &[&str]) {
        if self.is_active() && !self.is_paused {
            self.buffer.extend(pieces.iter().copied());
            if self.buffer.len() > self.limit {
                self.abandon_outermost();
            }
        }
    }

    #[cold]
    fn abandon_outermost(&mut self) {
        let end = self.dropped + self.buffer.len();
        self.abandoned = self.marks.iter().take_while(|mark| end - mark.outer > self.limit).count().max(self.abandoned);
        let keep_from = self.marks.get(self.abandoned).map_or(end, |mark| mark.outer);
        self.buffer = self.buffer.split_off(keep_from - self.dropped);
        self.dropped = keep_from;
    }

    /// Ends the innermost captured element. Call after writing its end tag, which is `end_tag` bytes long.
    pub fn close(&mut self, end_tag: usize) -> Kept<'_> {
        let is_whole = self.is_active();
        let mark = self.marks.pop();
        self.abandoned = self.abandoned.min(self.marks.len());
        match mark {
            Some(CaptureMark { outer, inner }) if is_whole => Kept::Xml(CapturedXml {
                outer: &self.buffer[outer - self.dropped..],
                inner: &self.buffer[inner - self.dropped..self.buffer.len() - end_tag],
            }),
            _ => Kept::TooLong,
        }
    }
}
