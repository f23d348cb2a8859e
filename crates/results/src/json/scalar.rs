//! The JSON encodings of integers and enum names.

use std::fmt::Display;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The largest integer that a reader with IEEE 754 doubles, such as JavaScript, reads exactly.
const MAX_SAFE_INTEGER: u128 = (1 << 53) - 1;

/// A `u64` that is written as a decimal string if it exceeds 2^53 - 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct SafeU64(#[serde(serialize_with = "serialize_integer")] pub u64);

impl<'de> Deserialize<'de> for SafeU64 {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected a natural number")]
        enum Encoding {
            Number(u64),
            Text(String),
        }
        match Encoding::deserialize(deserializer)? {
            Encoding::Number(number) => Ok(Self(number)),
            Encoding::Text(text) => (text.parse().map(Self))
                .map_err(|_| D::Error::custom(format!("{text:?} is not a natural number"))),
        }
    }
}

pub(super) fn serialize_integer<T, S>(&integer: &T, serializer: S) -> Result<S::Ok, S::Error>
where
    T: Copy + Display + Into<i128> + Serialize,
    S: Serializer,
{
    if integer.into().unsigned_abs() > MAX_SAFE_INTEGER {
        serializer.collect_str(&integer)
    } else {
        integer.serialize(serializer)
    }
}

/// A `#[serde(with)]` adapter that encodes an `Option<T>` with `T`'s `Display` and `FromStr`.
pub(crate) mod optional_name {
    use std::str::FromStr;

    use super::*;

    pub fn serialize<S: Serializer>(
        value: &Option<impl Display>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        value.as_ref().map(ToString::to_string).serialize(serializer)
    }

    pub fn deserialize<'de, T: FromStr<Err: Display>, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Option<T>, D::Error> {
        let parse_name = |name: String| {
            name.parse()
                .map_err(|cause| D::Error::custom(format!("invalid name {name:?}: {cause}")))
        };
        Option::deserialize(deserializer)?.map(parse_name).transpose()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_str, to_string};

    use super::*;
    use crate::json::ValueRecord;

    #[test]
    fn writes_unsafe_integers_as_strings() {
        let max_safe = (1 << 53) - 1;
        let naturals = [max_safe, max_safe + 1, u64::MAX].map(SafeU64);
        let text = to_string(&naturals).unwrap();
        assert_eq!(text, r#"[9007199254740991,"9007199254740992","18446744073709551615"]"#);
        assert_eq!(from_str::<[SafeU64; 3]>(&text).unwrap(), naturals);

        let scalars = [1 - (1 << 53), -(1 << 53)].map(ValueRecord::Int);
        assert_eq!(to_string(&scalars).unwrap(), r#"[-9007199254740991,"-9007199254740992"]"#);
    }

    #[test]
    fn rejects_values_of_other_types() {
        for text in ["-1", "1.5", "\"x\"", "null"] {
            let error = from_str::<SafeU64>(text).unwrap_err();
            assert!(error.to_string().contains("a natural number"), "{error}");
        }
        assert!(
            from_str::<ValueRecord>("[1.5]")
                .unwrap_err()
                .to_string()
                .contains("a variable's value")
        );
    }
}
