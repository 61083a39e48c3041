//! Dates and times as tables write them.

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Timelike};
use serde::{Deserialize, Serialize};

use super::Cell;

const SECONDS_OF_A_DAY: f64 = 86_400.0;
/// Days count from 2000, which leaves 32 bits more room for the time.
const FIRST_DAY: NaiveDate = NaiveDate::from_ymd_opt(2000, 1, 1).expect("a date");
const TIMES: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];
const NAMED_MONTHS: [&str; 6] =
    ["%d %B %Y", "%B %d, %Y", "%B %d %Y", "%d-%b-%y", "%d-%b-%Y", "%d. %B %Y"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DayOrder {
    DayFirst,
    MonthFirst,
}

/// Since 2000, or for a time alone since midnight.
pub(super) fn days(cell: &str, order: Option<DayOrder>) -> Option<f32> {
    // Every form has a digit, and most text has none.
    cell.contains(|letter: char| letter.is_ascii_digit()).then_some(())?;
    let since =
        |moment: NaiveDateTime| (moment - FIRST_DAY.and_time(NaiveTime::MIN)).num_seconds() as f64;
    let as_moment = |(day, rest): (NaiveDate, &str)| match rest.trim_start_matches([' ', 'T', ','])
    {
        "" => Some(day.and_time(NaiveTime::MIN)),
        rest => Some(day.and_time(time(rest)?)),
    };
    let seconds = (date(cell, order).and_then(as_moment).map(since))
        .or_else(|| Some(since(DateTime::parse_from_rfc3339(cell).ok()?.naive_utc())))
        .or_else(|| Some(time(cell)?.num_seconds_from_midnight().into()))?;
    Some((seconds / SECONDS_OF_A_DAY) as f32)
}

fn time(text: &str) -> Option<NaiveTime> {
    TIMES.iter().find_map(|format| NaiveTime::parse_from_str(text, format).ok())
}

/// With what follows it.
fn date(cell: &str, order: Option<DayOrder>) -> Option<(NaiveDate, &str)> {
    let (start, rest) = cell.split_at(cell.find([' ', 'T']).unwrap_or(cell.len()));
    let parts = Vec::from_iter(start.split(['-', '/', '.']));
    let in_digits = |[year, month, day]: [&str; 3]| {
        let century = match (year.len(), year.parse::<i32>().ok()?) {
            (4, _) => 0,
            (2, ..69) => 2000,
            (2, _) => 1900,
            _ => return None,
        };
        NaiveDate::from_ymd_opt(
            century + year.parse::<i32>().ok()?,
            month.parse().ok()?,
            day.parse().ok()?,
        )
    };
    let found = match (&parts[..], order) {
        (&[year, month, day], _) if year.len() == 4 => in_digits([year, month, day]),
        // With points, the day comes first everywhere.
        (&[day, month, year], _) if start.contains('.') => in_digits([year, month, day]),
        (&[day, month, year], Some(DayOrder::DayFirst))
        | (&[month, day, year], Some(DayOrder::MonthFirst)) => in_digits([year, month, day]),
        // Without an order, only a date that reads one way.
        (&[one, other, year], None) => {
            match [in_digits([year, one, other]), in_digits([year, other, one])] {
                [Some(one), Some(other)] if one != other => None,
                [one, other] => one.or(other),
            }
        }
        _ => None,
    };
    let named = || {
        NAMED_MONTHS.iter().find_map(|format| {
            NaiveDate::parse_and_remainder(cell, format)
                .ok()
                .filter(|found| !found.1.starts_with(|letter: char| letter.is_ascii_digit()))
        })
    };
    found.map(|day| (day, rest)).or_else(named)
}

/// `None` unless `share` of the `cells` are dates. Then the order that they need, if any, or an
/// error if both orders fit.
pub(super) fn order_of(cells: &[&str], share: f64) -> Option<Result<Option<DayOrder>, ()>> {
    let orders = [None, Some(DayOrder::DayFirst), Some(DayOrder::MonthFirst)];
    // A look at the first cells spares other columns the work.
    cells.iter().take(10).find(|cell| orders.iter().any(|&order| days(cell, order).is_some()))?;
    let [plain, day_first, month_first] =
        orders.map(|order| cells.iter().filter(|cell| days(cell, order).is_some()).count());
    (plain.max(day_first).max(month_first) as f64 >= share * cells.len() as f64).then_some(())?;
    Some(match day_first.cmp(&month_first) {
        std::cmp::Ordering::Greater => Ok(orders[1]),
        std::cmp::Ordering::Less => Ok(orders[2]),
        std::cmp::Ordering::Equal if plain == day_first => Ok(None),
        std::cmp::Ordering::Equal => Err(()),
    })
}

/// A date, or a date and a time, by ISO 8601 and without a zone.
pub(crate) fn iso_cell(text: &str) -> Option<Cell> {
    (text.len() >= 10 && text.as_bytes()[4] == b'-' && text.as_bytes()[7] == b'-').then_some(())?;
    let moment = || text.replacen(' ', "T", 1).parse().ok().map(Cell::Moment);
    text.parse().ok().map(Cell::Date).or_else(moment)
}

#[test]
fn spellings_of_a_day_agree_and_an_unclear_order_is_no_guess() {
    // 2024-03-05 is 8,830 days after 2000-01-01.
    for (cell, order) in [
        ("2024-03-05", None),
        ("2024/3/5", None),
        ("5.3.2024", None),
        ("05/03/24", Some(DayOrder::DayFirst)),
        ("3/5/2024 12:00 AM", Some(DayOrder::MonthFirst)),
        ("Mar 5, 2024", None),
        ("05-Mar-24", None),
        ("05-Mar-2024", None),
        ("5 March 2024", None),
        ("2024-03-05T02:00:00+02:00", None),
    ] {
        assert_eq!(days(cell, order), Some(8830.0), "{cell}");
    }
    assert_eq!([days("2024-03-05 18:00", None), days("06:00", None)], [Some(8830.75), Some(0.25)]);
    assert_eq!(order_of(&["01/02/2024", "13/02/2024"], 0.9), Some(Ok(Some(DayOrder::DayFirst))));
    assert_eq!(order_of(&["01/02/2024", "03/02/2024"], 0.9), Some(Err(())));
    assert_eq!(order_of(&["1.2.3", "room 5"], 0.9), None);
}
