//! The library's errors. Inner code gathers context with anyhow, and it becomes one of these at the
//! library's surface.

use crate::Setting;

pub type Result<T, Fault = Error> = std::result::Result<T, Fault>;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// [`Progress::is_cancelled`](crate::Progress::is_cancelled) asked for it.
    #[error("it was cancelled")]
    Cancelled,
    /// The system refused to read or write.
    #[error("{message}")]
    Io { message: String, kind: std::io::ErrorKind },
    /// The input, the labels or the project cannot be used as they are.
    #[error("{0}")]
    Invalid(String),
    /// Going on would be a guess, which `setting` replaces.
    #[error("{message}")]
    Unsettled { message: String, setting: Setting },
}

impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Self {
        let message = format!("{error:#}").trim_end().to_owned();
        let system = error.downcast_ref::<std::io::Error>().map(std::io::Error::kind);
        match (error.downcast_ref::<Self>(), system) {
            (Some(Self::Cancelled), _) => Self::Cancelled,
            (Some(&Self::Unsettled { setting, .. }), _) => Self::Unsettled { message, setting },
            (Some(&Self::Io { kind, .. }), _) | (_, Some(kind)) => Self::Io { message, kind },
            _ => Self::Invalid(message),
        }
    }
}

/// Returns [`Error::Invalid`], or with a setting [`Error::Unsettled`], unless the condition holds.
#[macro_export]
macro_rules! require {
    ($condition:expr, $setting:path => $($message:tt)+) => {
        if !$condition {
            return Err($setting.error(format!($($message)+)).into());
        }
    };
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::Error::Invalid(format!($($message)+)).into());
        }
    };
}

#[test]
fn context_is_added_and_the_kind_is_kept() {
    let wrapped = |error: anyhow::Error| Error::from(error.context("in a.csv"));
    assert_eq!(wrapped(Setting::Sheet.error("two").into()), Setting::Sheet.error("in a.csv: two"));
    assert_eq!(wrapped(Error::Cancelled.into()), Error::Cancelled);
    assert_eq!(wrapped(anyhow::anyhow!("bad")), Error::Invalid("in a.csv: bad".into()));
    let missing = std::io::Error::from(std::io::ErrorKind::NotFound);
    std::assert_matches!(
        wrapped(missing.into()),
        Error::Io { kind: std::io::ErrorKind::NotFound, .. }
    );
}
