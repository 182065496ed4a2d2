//! Encodes and decodes values in PostgreSQL's binary format.

use std::fmt::Write;

use crate::value::{ColumnType, Decimal, Value};

/// The signature, no flags, and no header extension.
pub const HEADER: &[u8] = b"PGCOPY\n\xFF\r\n\0\0\0\0\0\0\0\0\0";
pub const TRAILER: [u8; 2] = [0xFF, 0xFF];

/// PostgreSQL counts from 2000-01-01.
const EPOCH_DAYS: i32 = 10_957;
const EPOCH_MICROS: i64 = EPOCH_DAYS as i64 * 86_400_000_000;
const NEGATIVE: u16 = 0x4000;
/// The first byte of the sign of a `numeric` that is not finite. Any higher one means negative infinity.
const NAN_SIGN: u8 = 0xC0;
const INFINITY_SIGN: u8 = 0xD0;

/// The object ids of built-in types.
mod oid {
    pub const BOOL: u32 = 16;
    pub const BYTEA: u32 = 17;
    pub const INT8: u32 = 20;
    pub const INT2: u32 = 21;
    pub const INT4: u32 = 23;
    pub const FLOAT4: u32 = 700;
    pub const FLOAT8: u32 = 701;
    pub const BPCHAR: u32 = 1042;
    pub const DATE: u32 = 1082;
    pub const TIMESTAMP: u32 = 1114;
    pub const TIMESTAMPTZ: u32 = 1184;
    pub const NUMERIC: u32 = 1700;
}

/// Appends a field of a COPY row. Returns `None` unless the column has the value's type or a wider one.
#[inline]
pub fn encode(value: Value<'_>, column: ColumnType, out: &mut Vec<u8>) -> Option<()> {
    let mut field = |bytes: &[u8]| {
        out.extend(i32::try_from(bytes.len()).ok()?.to_be_bytes());
        out.extend_from_slice(bytes);
        Some(())
    };
    match (value, column) {
        (Value::Null, _) => out.extend((-1_i32).to_be_bytes()),
        (Value::Integer(number), ColumnType::BigInt) => field(&number.to_be_bytes())?,
        (Value::Integer(number), ColumnType::Integer) => field(&i32::try_from(number).ok()?.to_be_bytes())?,
        (Value::Text(text), ColumnType::Text | ColumnType::Varchar(_)) => field(text.as_bytes())?,
        (_, ColumnType::Text | ColumnType::Varchar(_)) => field(value.to_string().as_bytes())?,
        (Value::Decimal(number), ColumnType::Decimal(..) | ColumnType::Whole | ColumnType::Numeric) => {
            numeric(number, out)?
        }
        (Value::Integer(number), ColumnType::Decimal(..) | ColumnType::Whole | ColumnType::Numeric) => {
            numeric(Decimal::parse(&number.to_string())?, out)?
        }
        (Value::Double(number), ColumnType::Double) => field(&number.to_be_bytes())?,
        (Value::Boolean(truth), ColumnType::Boolean) => field(&[u8::from(truth)])?,
        (Value::Date(days), ColumnType::Date) => field(&days.checked_sub(EPOCH_DAYS)?.to_be_bytes())?,
        (Value::Timestamp(micros), ColumnType::Timestamp) => field(&micros.checked_sub(EPOCH_MICROS)?.to_be_bytes())?,
        (Value::Bytes(bytes), ColumnType::Binary | ColumnType::Checksum) => field(bytes)?,
        _ => return None,
    }
    Some(())
}

/// Appends a `numeric`: the number of base-10,000 digits, the weight of the first, the sign, the scale, and the digits.
fn numeric(number: Decimal<'_>, out: &mut Vec<u8>) -> Option<()> {
    let whole = number.whole.as_bytes().rchunks(4).rev();
    let fraction = number.fraction.as_bytes().chunks(4);
    let count = u16::try_from(whole.len() + fraction.len()).ok()?;
    out.extend((8 + 2 * u32::from(count)).to_be_bytes());
    out.extend(count.to_be_bytes());
    out.extend(i16::try_from(whole.len() as i64 - 1).ok()?.to_be_bytes());
    out.extend((if number.negative { NEGATIVE } else { 0 }).to_be_bytes());
    out.extend(u16::try_from(number.fraction.len()).ok()?.to_be_bytes());
    let digit = |group: &[u8]| group.iter().fold(0_u16, |sum, byte| sum * 10 + u16::from(byte - b'0'));
    out.extend(whole.flat_map(|group| digit(group).to_be_bytes()));
    out.extend(fraction.flat_map(|group| (digit(group) * 10_u16.pow(4 - group.len() as u32)).to_be_bytes()));
    Some(())
}

/// Reads a value of the type `oid`. `scratch` holds the digits of a number.
#[inline]
pub fn decode<'a>(bytes: &'a [u8], oid: u32, wanted: ColumnType, scratch: &'a mut String) -> Option<Value<'a>> {
    Some(match oid {
        oid::BOOL => Value::Boolean(bytes == [1]),
        oid::BYTEA => Value::Bytes(bytes),
        oid::INT8 => Value::Integer(i64::from_be_bytes(bytes.try_into().ok()?)),
        oid::INT2 => Value::Integer(i16::from_be_bytes(bytes.try_into().ok()?).into()),
        oid::INT4 => Value::Integer(i32::from_be_bytes(bytes.try_into().ok()?).into()),
        // Going through text keeps the shortest decimal form: 0.1 stays 0.1.
        oid::FLOAT4 => Value::Double(f32::from_be_bytes(bytes.try_into().ok()?).to_string().parse().ok()?),
        oid::FLOAT8 => Value::Double(f64::from_be_bytes(bytes.try_into().ok()?)),
        oid::BPCHAR => Value::Text(str::from_utf8(bytes).ok()?.trim_end_matches(' ')),
        oid::DATE => Value::Date(i32::from_be_bytes(bytes.try_into().ok()?).saturating_add(EPOCH_DAYS)),
        oid::TIMESTAMP | oid::TIMESTAMPTZ => {
            Value::Timestamp(i64::from_be_bytes(bytes.try_into().ok()?).saturating_add(EPOCH_MICROS))
        }
        oid::NUMERIC if bytes.get(4).is_some_and(|sign| *sign >= NAN_SIGN) => Value::Text(match bytes[4] {
            NAN_SIGN => "NaN",
            INFINITY_SIGN => "INF",
            _ => "-INF",
        }),
        oid::NUMERIC => {
            let number = read_numeric(bytes, scratch)?;
            match number.to_integer() {
                Some(integer) if wanted == ColumnType::BigInt => Value::Integer(integer),
                _ => Value::Decimal(number),
            }
        }
        _ => Value::Text(str::from_utf8(bytes).ok()?),
    })
}

fn read_numeric<'a>(bytes: &[u8], text: &'a mut String) -> Option<Decimal<'a>> {
    let word = |index: usize| Some(u16::from_be_bytes(*bytes.get(2 * index..)?.first_chunk()?));
    let count = i64::from(word(0)?);
    let weight = i64::from(word(1)?.cast_signed());
    let sign = word(2).filter(|sign| matches!(*sign, 0 | NEGATIVE))?;
    text.clear();
    text.push_str(if sign == NEGATIVE { "-0" } else { "0" });
    for power in ((weight - count + 1).min(0)..=weight.max(0)).rev() {
        let digit = usize::try_from(weight - power).ok().and_then(|index| word(4 + index)).unwrap_or(0);
        write!(text, "{digit:04}{}", if power == 0 { "." } else { "" }).ok()?;
    }
    Decimal::parse(text)
}
