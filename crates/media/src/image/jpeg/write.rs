//! Writes JPEG, on two cores when the picture is large.

use image::RgbaImage;
use libjpeg_turbo_rs::decode::marker::MarkerReader;
use libjpeg_turbo_rs::{Encoder, JpegError, PixelFormat, Subsampling};

use super::with_height;

/// The side of the square of pixels that is coded together.
const MCU: usize = 16;
const MIN_PARALLEL_PIXELS: usize = 500_000;
const FIRST_RESTART: [u8; 2] = [0xff, 0xd0];

pub(crate) fn write(image: &RgbaImage, quality: u8) -> Result<Vec<u8>, JpegError> {
    let (width, height) = (image.width() as usize, image.height() as usize);
    let is_large = width * height >= MIN_PARALLEL_PIXELS && height > MCU;
    match is_large.then(|| in_two_halves(image, quality)).flatten() {
        Some(file) => Ok(file),
        None => encoder(image, width, quality).encode(),
    }
}

fn encoder(pixels: &[u8], width: usize, quality: u8) -> Encoder<'_> {
    let encoder = Encoder::new(pixels, width, pixels.len() / 4 / width, PixelFormat::Rgba);
    encoder.quality(quality).subsampling(Subsampling::S420)
}

/// Coding starts afresh after a restart marker, so two files with the same tables join into one.
fn in_two_halves(image: &RgbaImage, quality: u8) -> Option<Vec<u8>> {
    let (width, height) = (image.width() as usize, u16::try_from(image.height()).ok()?);
    let top_mcu_rows = usize::from(height).div_ceil(2 * MCU);
    let top_mcus = u16::try_from(top_mcu_rows * width.div_ceil(MCU)).ok()?;
    let (top, bottom) = image.split_at_checked(top_mcu_rows * MCU * width * 4)?;
    let (top, bottom) = rayon::join(
        || encoder(top, width, quality).restart_blocks(top_mcus).encode().ok(),
        || encoder(bottom, width, quality).encode().ok(),
    );
    let (top, bottom) = (with_height(&top?, height)?, bottom?);
    let coded_from = MarkerReader::new(&bottom).read_markers().ok()?.entropy_data_offset;
    Some([top.strip_suffix(&[0xff, 0xd9])?, &FIRST_RESTART, &bottom[coded_from..]].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_halves_give_another_decoder_the_same_picture_as_one() {
        for (width, height) in [(64, 32), (203, 317), (50, 17)] {
            let image = RgbaImage::from_fn(width, height, |x, y| {
                [x, y * 3, x ^ y, 255].map(|it| it as u8).into()
            });
            let decoded = |file: Vec<u8>| image::load_from_memory(&file).unwrap();
            let whole = encoder(&image, width as usize, 85).encode().unwrap();
            assert!(decoded(in_two_halves(&image, 85).unwrap()) == decoded(whole));
        }
    }
}
