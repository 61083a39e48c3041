//! Against the vectors of transformers, which `bench/fidelity.py` wrote into the fixture.

use fewlabel_encoders::{
    ENGLISH_MODEL, Hub, MULTILINGUAL_MODEL, PHOTO_MODEL, PhotoEncoder, Precision, TextEncoder, tiny,
};
use fewlabel_messages::Silent;
use fewlabel_nn::vector::dot;

const LEAST_COSINES: [(Precision, f32); 2] =
    [(Precision::Full, 0.9999), (Precision::EightBits, 0.97)];

fn texts() -> Vec<String> {
    serde_json::from_str(include_str!("fixtures/texts.json")).unwrap()
}

fn square(side: usize) -> Vec<u8> {
    let shade = |place: usize| {
        let (x, y, channel) = (place / 4 % side, place / 4 / side, place % 4);
        ((x * (channel + 1) + y * y / 40 + 60 * ((x / 30 + y / 20) % 2)) % 256) as u8
    };
    (0..4 * side * side).map(shade).collect()
}

fn check(key: &str, model: &str) {
    let fixture =
        safetensors::SafeTensors::deserialize(include_bytes!("fixtures/vectors.safetensors"))
            .unwrap();
    let expected: Vec<f32> = bytemuck::pod_collect_to_vec(fixture.tensor(key).unwrap().data());
    let files = Hub::from_environment().model(model, None, &Silent).unwrap();
    for (precision, least) in LEAST_COSINES {
        let found = if key.contains("dinov2") {
            let encoder = PhotoEncoder::load(&files, precision).unwrap();
            vec![encoder.worker()(&square(encoder.side()))]
        } else {
            let (encoder, texts) = (TextEncoder::load(&files, precision).unwrap(), texts());
            let together =
                encoder.worker()(&Vec::from_iter(texts.iter().map(String::as_str))).unwrap();
            let alone = texts.iter().flat_map(|text| encoder.worker()(&[text]).unwrap());
            assert!(
                precision == Precision::Full || alone.eq(together.clone()),
                "a vector depends on its batch"
            );
            together
        };
        assert_eq!(found.concat().len(), expected.len());
        for (found, expected) in found.iter().zip(expected.chunks(found[0].len())) {
            let cosine =
                dot(found, expected) / (dot(found, found) * dot(expected, expected)).sqrt();
            assert!(cosine >= least, "{key} in {precision:?} has a cosine of {cosine}");
        }
    }
}

#[test]
fn tiny_models_agree_with_transformers() {
    let folder = tempfile::tempdir().unwrap();
    tiny::write_photo_model(folder.path(), 0).unwrap();
    check("tiny-dinov2", folder.path().to_str().unwrap());
    tiny::write_text_model(folder.path(), 0).unwrap();
    check("tiny-bert", folder.path().to_str().unwrap());
}

#[test]
#[ignore = "it downloads 800 MB from huggingface.co"]
fn real_models_agree_with_transformers() {
    for model in [PHOTO_MODEL, ENGLISH_MODEL, MULTILINGUAL_MODEL, "intfloat/e5-small-v2"] {
        check(model, model);
    }
}

#[test]
fn the_pooling_follows_the_models_settings() {
    let folder = tempfile::tempdir().unwrap();
    tiny::write_text_model(folder.path(), 0).unwrap();
    std::fs::create_dir(folder.path().join("1_Pooling")).unwrap();
    for mode in ["cls_token", "max_tokens"] {
        std::fs::write(
            folder.path().join("1_Pooling/config.json"),
            format!(r#"{{"pooling_mode_{mode}": true}}"#),
        )
        .unwrap();
        check(&format!("tiny-bert-{mode}"), folder.path().to_str().unwrap());
    }
}
