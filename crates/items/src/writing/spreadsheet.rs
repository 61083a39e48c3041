//! Writing text that a spreadsheet shows as it is.

use std::borrow::Cow;

pub(crate) fn needs_guard(text: &str) -> bool {
    text.trim_start_matches('\'').trim_start().starts_with(['=', '+', '-', '@'])
        && !text.parse::<f64>().is_ok_and(f64::is_finite)
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula.
pub(super) fn guarded(text: &str) -> Cow<'_, str> {
    if needs_guard(text) { format!("'{text}").into() } else { text.into() }
}

/// What to put before a text. Without a byte order mark, Excel misreads all letters beyond ASCII.
pub(super) fn mark_for_excel(is_ascii: bool) -> &'static [u8] {
    if is_ascii { b"" } else { "\u{feff}".as_bytes() }
}
