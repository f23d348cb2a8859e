//! Numbers in the spellings that spreadsheets and numeric libraries write.

use std::borrow::Cow;

/// The plain spelling of an integer that is written as `02`, `+2`, `2.0`, `2,0` or `2E+00`. Other
/// text is unchanged, including `2,000`, where the comma may separate thousands.
pub(super) fn normalize_number(text: &str) -> Cow<'_, str> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || c == '+' || c == '-') {
        return text.into();
    }
    if text.split_once(['e', 'E']).is_some_and(|(_, exponent)| exponent.starts_with('+'))
        && let Ok(number) = text.replace(',', ".").parse::<f64>()
    {
        return number.to_string().into();
    }
    let integer = match text.split_once(['.', ',']) {
        Some((integer, zeros)) if zeros.bytes().all(|byte| byte == b'0') => integer,
        _ => text,
    };
    match integer.parse::<i128>() {
        Ok(_) if text.ends_with(",000") => text.into(),
        Ok(number) if integer.len() > 1 && integer.starts_with(['0', '+', '-']) => {
            number.to_string().into()
        }
        Ok(_) => integer.into(),
        Err(_) => text.into(),
    }
}

pub(super) fn parse_integer(text: &str) -> Option<i128> {
    normalize_number(text).parse().ok()
}

pub(super) fn is_integer(text: &str) -> bool {
    parse_integer(text).is_some()
}

/// Whether `text` is an integer or a decimal number, with a decimal point or a decimal comma.
pub(super) fn is_number(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit()) && text.replacen(',', ".", 1).parse::<f64>().is_ok()
}
