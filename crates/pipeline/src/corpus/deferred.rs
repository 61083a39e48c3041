//! Large parts of a project that most commands never need.

use std::sync::OnceLock;

use anyhow::Result;

type Load<T> = Box<dyn Fn() -> Result<T> + Send + Sync>;

pub(crate) struct Deferred<T> {
    value: OnceLock<T>,
    load: Option<Load<T>>,
}

impl<T> Deferred<T> {
    pub fn new(load: impl Fn() -> Result<T> + Send + Sync + 'static) -> Self {
        Self { value: OnceLock::new(), load: Some(Box::new(load)) }
    }

    pub fn get(&self) -> Result<&T> {
        match (self.value.get(), &self.load) {
            (Some(value), _) => Ok(value),
            (None, Some(load)) => load().map(|value| self.value.get_or_init(|| value)),
            (None, None) => unreachable!("a value or a way to load it"),
        }
    }
}

impl<T> From<T> for Deferred<T> {
    fn from(value: T) -> Self {
        Self { value: value.into(), load: None }
    }
}
