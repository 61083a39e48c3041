//! Numbers as a delimited file writes them.

/// How a file writes its numbers.
#[derive(Clone, Copy)]
pub(crate) struct Notation {
    decimal: char,
    grouping: char,
}

impl Notation {
    pub fn of(cells: Vec<&str>, separator: u8) -> Self {
        let [point, comma] =
            [Self { decimal: '.', grouping: ',' }, Self { decimal: ',', grouping: '.' }];
        let readable = |notation: Self| {
            cells.iter().filter(|cell| notation.read(cell.trim()).is_some()).count()
        };
        let has_commas =
            cells.iter().any(|cell| cell.contains(',') && comma.read(cell.trim()).is_some());
        // 1,234 can be either. Semicolons go with decimal commas.
        if readable(comma) + usize::from(separator == b';' && has_commas) > readable(point) {
            comma
        } else {
            point
        }
    }

    #[inline]
    pub fn read(self, cell: &str) -> Option<f32> {
        let plain = (self.decimal == '.').then(|| fast_float2::parse(cell).ok());
        plain.flatten().or_else(|| self.read_styled(cell))
    }

    fn read_styled(self, cell: &str) -> Option<f32> {
        if let Some(truth) =
            ["false", "true"].iter().position(|word| cell.eq_ignore_ascii_case(word))
        {
            return Some(truth as f32);
        }
        let (whole, fraction) = cell.split_once(self.decimal).unwrap_or((cell, ""));
        let mut groups = whole.split([self.grouping, '\u{a0}', '\u{202f}']);
        let is_led_by_zero = groups.next()?.trim_start_matches('-').starts_with('0');
        if !groups.all(|group| group.len() == 3 && !is_led_by_zero) {
            return None;
        }
        let whole =
            whole.replace([self.grouping, '\u{a0}', '\u{202f}'], "").replace('\u{2212}', "-");
        if fraction.is_empty() {
            whole.parse().ok()
        } else {
            format!("{whole}.{fraction}").parse().ok()
        }
    }
}

/// The texts of the numbers in a cell such as `[0.1, 0.2]`, `[0.1 0.2]` or `[np.float32(0.1)]`.
pub(crate) fn list_parts(cell: &str) -> Option<impl Iterator<Item = &str>> {
    let parts = cell
        .strip_prefix('[')?
        .strip_suffix(']')?
        .split([',', ' ', '\n'])
        .filter(|part| !part.is_empty());
    Some(
        parts.map(|part| {
            part.split_once('(').map_or(part, |(_, number)| number.trim_end_matches(')'))
        }),
    )
}
