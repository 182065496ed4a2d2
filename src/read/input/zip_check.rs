//! Detects what the zip crate would silently ignore: data before or after the archive, and duplicate member names.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use zip::ZipArchive;
use zip::result::ZipResult;

const MEMBER: &[u8] = b"PK\x03\x04";
const DIRECTORY_ENTRY: &[u8] = b"PK\x01\x02";

/// Returns the reason, if any, why the listed members do not cover the whole file.
pub fn defect(reader: &mut (impl Read + Seek)) -> ZipResult<Option<&'static str>> {
    let mut archive = ZipArchive::new(&mut *reader)?;
    let names = archive.len();
    let directory = archive.central_directory_start();
    let mut first_member = directory;
    for index in 0..names {
        first_member = first_member.min(archive.by_index_raw(index)?.header_start());
    }
    if first_member > 0 {
        return Ok(Some(
            "the file starts with members that its directory does not list: it is several zip archives joined, \
             or one that is cut off and holds another",
        ));
    }
    let mut reader = BufReader::new(reader);
    reader.seek(SeekFrom::Start(directory))?;
    if count_entries(&mut reader)? > names {
        return Ok(Some("the archive holds two members with one name, of which only one could be read"));
    }
    Ok(has_member(reader)?.then_some("the file is several zip archives joined; give each as a file of its own"))
}

/// Reads to the end of the central directory. The zip crate keeps only the last entry of each name.
fn count_entries(reader: &mut BufReader<impl Read + Seek>) -> io::Result<usize> {
    let mut header = [0_u8; 46];
    let mut count = 0;
    loop {
        let start = reader.stream_position()?;
        if reader.read_exact(&mut header).is_err() || !header.starts_with(DIRECTORY_ENTRY) {
            return reader.seek(SeekFrom::Start(start)).map(|_| count);
        }
        // The lengths of the name, the extra field and the comment.
        let lengths = header[28..34].chunks(2).map(|length| i64::from(length[0]) + (i64::from(length[1]) << 8));
        reader.seek_relative(lengths.sum())?;
        count += 1;
    }
}

/// Whether a member's header appears anywhere in the remaining bytes.
fn has_member(rest: impl BufRead) -> io::Result<bool> {
    let mut latest = [0_u8; 4];
    for byte in rest.bytes() {
        latest = [latest[1], latest[2], latest[3], byte?];
        if latest == MEMBER {
            return Ok(true);
        }
    }
    Ok(false)
}
