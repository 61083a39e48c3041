//! Choosing and loading the pretrained model that some items need.

use anyhow::Result;
use fewlabel_encoders::{
    ENGLISH_MODEL, Hub, Identity, MULTILINGUAL_MODEL, PHOTO_MODEL, PhotoEncoder, Precision,
    TextEncoder, is_english,
};
use fewlabel_items::{Form, Values};
use fewlabel_messages::{Progress, Setting, counted, require};
use rayon::prelude::*;

#[expect(clippy::large_enum_variant, reason = "there is only ever one")]
pub(crate) enum Pretrained {
    Photos(PhotoEncoder),
    Text(Box<TextEncoder>),
}

impl Pretrained {
    /// The model `told`, or else the one that suits the items. `None` if they need none.
    pub fn choose(
        values: &Values,
        told: Option<&str>,
        progress: &dyn Progress,
    ) -> Result<Option<Self>> {
        let (name, reason) = match (values.form(), values.texts(), told) {
            (Form::Photos, _, None) => (PHOTO_MODEL, ""),
            (Form::Photos, _, Some(name)) | (_, [_, ..], Some(name)) => (name, ""),
            (_, [], None) => return Ok(None),
            (form, [], Some(_)) => {
                return Err(Setting::Features
                    .error(format!(
                        "an encoder takes photographs or text, and the items are {form}"
                    ))
                    .into());
            }
            (_, texts, None) if is_english(texts) => (ENGLISH_MODEL, ", since the text is English"),
            (_, _, None) => (MULTILINGUAL_MODEL, ", since not all of the text is English"),
        };
        if told.is_none() {
            progress.note(&Setting::Encoder.note(format!("the encoder is {name}{reason}")));
        }
        Self::load(values.form(), name, None, progress).map(Some)
    }

    /// The model of a project, from `place` if it has moved.
    pub fn find_again(
        form: Form,
        identity: &Identity,
        place: Option<&str>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let model = match place {
            Some(place) => Self::load(form, place, None, progress)?,
            None => Self::load(form, &identity.name, identity.revision.as_deref(), progress)?,
        };
        let found = model.identity();
        require!(
            found.weights == identity.weights,
            Setting::Encoder => "`{}` has other weights than the project was fitted with: their SHA-256 is {}, not {}",
            found.name, found.weights, identity.weights
        );
        require!(
            found.is_same_model(identity),
            Setting::Encoder => "`{}` has another tokenizer or other settings than the project was fitted with", found.name
        );
        Ok(model)
    }

    fn load(
        form: Form,
        name: &str,
        revision: Option<&str>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let files = Hub::from_environment().model(name, revision, progress)?;
        Ok(match form {
            Form::Photos => Self::Photos(PhotoEncoder::load(&files, Precision::EightBits)?),
            _ => Self::Text(TextEncoder::load(&files, Precision::EightBits)?.into()),
        })
    }

    pub fn identity(&self) -> &Identity {
        match self {
            Self::Photos(encoder) => &encoder.identity,
            Self::Text(encoder) => &encoder.identity,
        }
    }

    pub fn width(&self) -> usize {
        match self {
            Self::Photos(encoder) => encoder.width(),
            Self::Text(encoder) => encoder.width(),
        }
    }

    /// Says how many of `texts` it cuts, and if it does not know their language.
    pub fn tell_of(&self, texts: &[String], progress: &dyn Progress) {
        let Self::Text(encoder) = self else { return };
        let cut = texts.par_iter().filter(|text| encoder.cuts(text)).count();
        if cut > 0 {
            progress.say(&format!(
                "cut for length, to their first {} tokens: {}",
                encoder.most_tokens(),
                counted(cut, "text")
            ));
        }
        if encoder.identity.name == ENGLISH_MODEL && texts.len() >= 100 && !is_english(texts) {
            progress
                .say("not all of the text is English, which is the only language of this encoder");
        }
    }
}
