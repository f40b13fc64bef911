//! The kernel field of an op's line.

/// What the backend says of the kernel that it chose: an optional path word, then `key value` pairs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct KernelParams(String);

/// A text that starts with one of these has no path word.
const LEADING_KEYS: [&str; 5] = ["vtcm", "nth", "nhvx", "seq", "idx"];

impl KernelParams {
    /// `----` stands for none.
    pub fn new(text: &str) -> Self {
        let text = text.trim();
        Self(if text == "----" { String::new() } else { text.to_owned() })
    }

    /// Empty if there are none.
    pub fn text(&self) -> &str {
        &self.0
    }

    /// Such as `hmx-tiled`.
    pub fn path(&self) -> Option<&str> {
        let mut words = self.0.split_whitespace();
        let first = words.next()?;
        let has_value = words.next().is_some_and(|next| next.starts_with(|c: char| c.is_ascii_digit()));
        (!LEADING_KEYS.contains(&first) && !has_value).then_some(first)
    }

    /// The word after `key`.
    pub fn value(&self, key: &str) -> Option<&str> {
        self.0.split_whitespace().skip_while(|word| *word != key).nth(1)
    }

    /// The word after `key`, if it is a decimal number.
    pub fn number(&self, key: &str) -> Option<u64> {
        self.value(key)?.parse().ok()
    }

    /// How much VTCM the kernel says that it uses.
    pub fn vtcm_bytes(&self) -> Option<u64> {
        self.number("vtcm")
    }

    /// How many HVX threads the kernel says that it uses.
    pub fn hvx_threads(&self) -> Option<u64> {
        self.number("nhvx").or_else(|| self.number("nth"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_path_word_is_optional() {
        let paths = [
            ("hmx-tiled nhvx 6 vtcm 7340032", Some("hmx-tiled")),
            ("k2 nth 4 vtcm 1", Some("k2")),
            ("vtcm 8265728", None),
            ("seq 0x10 -> 0x11", None),
            ("newkey 7 vtcm 1", None),
            ("----", None),
        ];
        for (text, path) in paths {
            assert_eq!(KernelParams::new(text).path(), path, "{text}");
        }
    }

    #[test]
    fn values_are_found_by_key() {
        let params = KernelParams::new("hmx-win rt 2/4 ct 26 nth 6 vtcm 2107392");
        assert_eq!(params.value("rt"), Some("2/4"));
        assert_eq!((params.hvx_threads(), params.vtcm_bytes()), (Some(6), Some(2107392)));
    }
}
