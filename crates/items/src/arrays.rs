//! npy, npz and IDX arrays: two dimensions are vectors, and three or four are images.

use std::fs::File;
use std::io::{BufReader, ErrorKind, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use ndarray::{Array2, ArrayD, ArrayView3, Axis, Dimension, Ix3, IxDyn, ShapeBuilder};
use npyz::{DType, NpyFile, Order, TypeChar};
use rayon::prelude::*;

use crate::{Items, MAX_VALUES, SIDE, Values, check_size, scan};

/// Images whose borders decide whether the ink is light or dark.
const GROUND_SAMPLE: usize = 2000;

pub(crate) fn read_npy(path: &Path) -> Result<Items> {
    into_items(decode(NpyFile::new(BufReader::with_capacity(1 << 16, File::open(path)?))?)?)
}

pub(crate) fn read_npz(path: &Path, wanted: Option<&str>) -> Result<Items> {
    let mut archive = zip::ZipArchive::new(BufReader::new(File::open(path)?))
        .context("it is cut short, or no npz file")?;
    let mut candidates = Vec::new();
    for index in 0..archive.len() {
        let member = archive.by_index(index)?;
        let name = member.name()?.trim_end_matches(".npy").to_owned();
        if NpyFile::new(member).is_ok_and(|array| array.shape().len() > 1) {
            candidates.push((name, index));
        }
    }
    let names = Vec::from_iter(candidates.iter().map(|candidate| candidate.0.as_str())).join(", ");
    let (name, index) = match (wanted, &candidates[..]) {
        (_, []) => bail!("it has no array of two or more dimensions"),
        (Some(wanted), _) => candidates
            .iter()
            .find(|found| found.0 == wanted)
            .with_context(|| format!("it has no array `{wanted}`, only {names}"))?,
        (None, [only]) => only,
        (None, _) => bail!("it has several arrays: choose one of {names} with --array"),
    };
    let mut items = decode(NpyFile::new(BufReader::new(archive.by_index(*index)?))?)
        .and_then(into_items)
        .with_context(|| format!("in the array `{name}`"))?;
    items.notes.extend((archive.len() > 1).then(|| format!("the items are the array `{name}`")));
    Ok(items)
}

/// EMNIST stores its images `transposed`.
pub(crate) fn read_idx(path: &Path, transposed: bool) -> Result<Items> {
    let file = fewlabel_data::idx::read(path).map_err(|error| anyhow!("{}", error.root_cause()))?;
    check_shape(&file.shape)?;
    let mut array = ArrayD::from_shape_vec(file.shape, file.values)?.mapv(f32::from);
    if transposed && array.ndim() == 3 {
        array.swap_axes(1, 2);
    }
    into_items(array)
}

fn check_shape(shape: &[usize]) -> Result<()> {
    ensure!(
        (2..=4).contains(&shape.len()),
        "its shape is {shape:?}; vectors have 2 dimensions, and images 3 or 4"
    );
    ensure!(!shape.contains(&0), "its shape is {shape:?}, so it has no items");
    let total = shape.iter().fold(1_usize, |total, &size| total.saturating_mul(size));
    ensure!(total <= MAX_VALUES, "its shape {shape:?} is past the limit of {MAX_VALUES} numbers");
    check_size(shape[0], if shape.len() == 2 { shape[1] } else { 1 })
}

fn decode(file: NpyFile<impl Read>) -> Result<ArrayD<f32>> {
    fn all<T: npyz::Deserialize>(
        file: NpyFile<impl Read>,
        convert: impl Fn(T) -> f32,
    ) -> Result<Vec<f32>> {
        file.data::<T>()?.map(|value| value.map(&convert)).collect::<Result<_, _>>().map_err(
            |error| match error.kind() {
                ErrorKind::UnexpectedEof => anyhow!("the file is cut short"),
                _ => error.into(),
            },
        )
    }
    let shape: Vec<usize> = file.shape().iter().map(|&size| size as usize).collect();
    check_shape(&shape)?;
    let shape = IxDyn(&shape).set_f(file.order() == Order::Fortran);
    let DType::Plain(kind) = file.dtype() else { bail!("it holds records, not plain numbers") };
    let values = match (kind.type_char(), kind.size_field()) {
        (TypeChar::Bool, _) => all::<bool>(file, f32::from),
        (TypeChar::Uint, 1) => all::<u8>(file, f32::from),
        (TypeChar::Uint, 2) => all::<u16>(file, f32::from),
        (TypeChar::Uint, 4) => all(file, |value: u32| value as f32),
        (TypeChar::Uint, 8) => all(file, |value: u64| value as f32),
        (TypeChar::Int, 1) => all::<i8>(file, f32::from),
        (TypeChar::Int, 2) => all::<i16>(file, f32::from),
        (TypeChar::Int, 4) => all(file, |value: i32| value as f32),
        (TypeChar::Int, 8) => all(file, |value: i64| value as f32),
        (TypeChar::Float, 2) => all::<npyz::half::f16>(file, f32::from),
        (TypeChar::Float, 4) => all(file, |value: f32| value),
        (TypeChar::Float, 8) => all(file, |value: f64| value as f32),
        _ => bail!("its type `{kind}` is not one of real numbers; save it as float32"),
    };
    Ok(ArrayD::from_shape_vec(shape, values?)?)
}

fn into_items(array: ArrayD<f32>) -> Result<Items> {
    if !array.iter().all(|value| value.is_finite()) {
        let (place, value) =
            array.indexed_iter().find(|(_, value)| !value.is_finite()).context("a bad number")?;
        bail!("the value at {:?} is {value}", place.slice());
    }
    let is_channels = |size: usize| [1, 3, 4].contains(&size);
    let grey = |axis: usize| {
        let colours = array.slice_axis(Axis(axis), (0..array.len_of(Axis(axis)).min(3)).into());
        let grey = colours.mean_axis(Axis(axis)).context("no channels")?;
        // In one colour, the glyph can only be in the opacity.
        let is_in_alpha =
            array.len_of(Axis(axis)) == 4 && grey.iter().all(|shade| Some(shade) == grey.first());
        anyhow::Ok(if is_in_alpha { array.index_axis(Axis(axis), 3).to_owned() } else { grey })
    };
    let stack = match *array.shape() {
        [count, width] => {
            let rows = if array.is_standard_layout() {
                array
            } else {
                array.as_standard_layout().into_owned()
            };
            return Ok(Values::Vectors(rows.into_shape_with_order((count, width))?).into());
        }
        [_, _, _] => array,
        [_, _, _, channels] if is_channels(channels) => grey(3)?,
        [_, channels, _, _] if is_channels(channels) => grey(1)?,
        _ => bail!(
            "its shape is {:?}, and colour images have 1, 3 or 4 channels, first or last",
            array.shape()
        ),
    };
    ensure!(
        stack.shape()[1..].iter().all(|&side| side >= 4),
        "its shape {:?} is not that of images; save vectors with 2 dimensions",
        stack.shape()
    );
    Ok(images(stack.into_dimensionality::<Ix3>()?.view()).into())
}

/// Ready-made images keep their framing. One range of shades and one ground serve them all.
pub(crate) fn images(stack: ArrayView3<f32>) -> Values {
    let (low, high) =
        stack.fold((f32::MAX, f32::MIN), |(low, high), &shade| (low.min(shade), high.max(shade)));
    let sample = stack.outer_iter().step_by(stack.len_of(Axis(0)).div_ceil(GROUND_SAMPLE));
    let is_ground_light =
        scan::median(sample.flat_map(scan::border).collect()) > low.midpoint(high);
    let (ground, ink) = if is_ground_light { (high, low) } else { (low, high) };
    let factor = if high > low { (ink - ground).recip() } else { 0.0 };
    let square = |item| {
        scan::into_square(
            stack.index_axis(Axis(0), item).mapv(|shade| (shade - ground) * factor).view(),
            SIDE,
        )
    };
    let pixels: Vec<u8> =
        (0..stack.len_of(Axis(0))).into_par_iter().flat_map_iter(square).collect();
    Values::Images(
        Array2::from_shape_vec((stack.len_of(Axis(0)), SIDE * SIDE), pixels)
            .expect("whole squares"),
    )
}
