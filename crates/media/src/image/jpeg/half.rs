//! Decodes a camera's JPEG at half its size, which is what most models need of a 12 MP photo.
//!
//! A general decoder spends most of its time on the Huffman coding of detail that is then thrown
//! away, and only one core can do that. Here one core skims the coding while another makes pixels.
//! Any other kind of file, and any damage, gives `None`, and is left to the library.

use libjpeg_turbo_rs::decode::marker::{JpegMetadata, MarkerReader};

use super::entropy::{self, Bits, Block, Table};
use crate::Resolution;

/// The cosine of each frequency at each of `N` places, with the transform's factors.
type Cosines<const N: usize> = [[f32; N]; 4];

/// Waking another core costs more than a row of MCUs does.
const MCU_ROWS_PER_TASK: usize = 8;

struct Component {
    tables: [Table; 2],
    quantization: [f32; 16],
    blocks_in_mcu: usize,
}

/// Gives RGBA pixels. The file must be in YCbCr, and have one scan.
pub(super) fn decode(bytes: &[u8], size: Resolution) -> Option<Vec<u8>> {
    let file = MarkerReader::new(bytes).read_markers().ok()?;
    let frame = &file.frame;
    let is_baseline =
        frame.precision == 8 && !(frame.is_progressive || frame.is_lossless || file.is_arithmetic);
    let sampling = frame.components.iter().map(|it| (it.horizontal_sampling, it.vertical_sampling));
    let decode = match sampling.collect::<Vec<_>>()[..] {
        _ if !is_baseline => return None,
        [(1, 1), (1, 1), (1, 1)] => decode_mcus::<4, 4>,
        [(2, 1), (1, 1), (1, 1)] => decode_mcus::<8, 4>,
        [(1, 2), (1, 1), (1, 1)] => decode_mcus::<4, 8>,
        [(2, 2), (1, 1), (1, 1)] => decode_mcus::<8, 8>,
        _ => return None,
    };
    let components = [component(&file, 0)?, component(&file, 1)?, component(&file, 2)?];
    let intervals = entropy::intervals(bytes.get(file.entropy_data_offset..)?)?;
    let mcus_in_interval = match file.restart_interval {
        0 => usize::MAX,
        count => count.into(),
    };
    let mut intervals = intervals.iter();
    let bits = Bits::new(intervals.next()?)?;
    decode(
        &components,
        Scan { intervals, bits, mcus_in_interval, mcus_left: mcus_in_interval, dc: [0; 3] },
        size,
    )
}

fn component(file: &JpegMetadata, index: usize) -> Option<Component> {
    let info = &file.frame.components[index];
    let scan = file.scan.components.get(index).filter(|scan| scan.component_id == info.id)?;
    let dc = file.dc_huffman_tables.get(usize::from(scan.dc_table_index))?.clone()?;
    let ac = file.ac_huffman_tables.get(usize::from(scan.ac_table_index))?.clone()?;
    let steps = file.quant_tables.get(usize::from(info.quant_table_index))?.as_ref()?;
    Some(Component {
        tables: [dc, ac].map(Table::new),
        quantization: std::array::from_fn(|at| steps.values[at / 4 * 8 + at % 4].into()),
        blocks_in_mcu: (info.horizontal_sampling * info.vertical_sampling).into(),
    })
}

/// A place in the coded data. An MCU is the blocks of all components for one patch of pixels.
struct Scan<'a> {
    intervals: std::slice::Iter<'a, Vec<u8>>,
    bits: Bits<'a>,
    mcus_in_interval: usize,
    mcus_left: usize,
    dc: [i16; 3],
}

impl Scan<'_> {
    fn read(&mut self, components: &[Component; 3], mcus: usize) -> Option<Vec<Block>> {
        let mut blocks = vec![[0; 17]; mcus * (components[0].blocks_in_mcu + 2)];
        let mut unfilled = blocks.iter_mut();
        // A copy stays in registers.
        let mut bits = self.bits;
        for _ in 0..mcus {
            if self.mcus_left == 0 {
                bits = Bits::new(self.intervals.next()?)?;
                (self.mcus_left, self.dc) = (self.mcus_in_interval, [0; 3]);
            }
            self.mcus_left -= 1;
            for (component, dc) in components.iter().zip(&mut self.dc) {
                for block in unfilled.by_ref().take(component.blocks_in_mcu) {
                    bits.block(&component.tables, dc, block)?;
                }
            }
            if bits.has_overrun() {
                return None;
            }
        }
        self.bits = bits;
        Some(blocks)
    }
}

/// An MCU becomes `WIDTH` by `HEIGHT` pixels.
fn decode_mcus<const WIDTH: usize, const HEIGHT: usize>(
    components: &[Component; 3],
    mut scan: Scan<'_>,
    size: Resolution,
) -> Option<Vec<u8>> {
    let width = size.width as usize;
    let mut samples = vec![0; width * size.height as usize * 4];
    let bands = samples.as_chunks_mut().0.chunks_mut(width * HEIGHT * MCU_ROWS_PER_TASK);
    rayon::scope(|tasks| {
        for band in bands {
            let mcus = width.div_ceil(WIDTH) * band.len().div_ceil(width * HEIGHT);
            let blocks = scan.read(components, mcus)?;
            tasks.spawn(move |_| draw::<WIDTH, HEIGHT>(components, &blocks, band, width));
        }
        Some(())
    })?;
    Some(samples)
}

fn draw<const WIDTH: usize, const HEIGHT: usize>(
    [luma, blue, red]: &[Component; 3],
    blocks: &[Block],
    band: &mut [[u8; 4]],
    width: usize,
) {
    let (square, across, down) = (cosines::<4>(), cosines::<WIDTH>(), cosines::<HEIGHT>());
    let mut mcus = blocks.chunks(luma.blocks_in_mcu + 2).filter_map(<[Block]>::split_last_chunk);
    for strip in band.chunks_mut(width * HEIGHT) {
        for (left, (lumas, [blues, reds])) in (0..width).step_by(WIDTH).zip(&mut mcus) {
            let mut lightness = [[0.0; WIDTH]; HEIGHT];
            for (at, block) in lumas.iter().enumerate() {
                let (y, x) = (at / (WIDTH / 4) * 4, at % (WIDTH / 4) * 4);
                for (row, levels) in
                    lightness[y..].iter_mut().zip(inverse_dct(block, luma, &square, &square))
                {
                    row[x..x + 4].copy_from_slice(&levels);
                }
            }
            // Colour has fewer samples, and its cosines are simply taken at more places.
            let blues = inverse_dct(blues, blue, &across, &down);
            let reds = inverse_dct(reds, red, &across, &down);
            for (y, row) in strip.chunks_mut(width).enumerate() {
                let pixels = to_rgba(&lightness[y], &blues[y], &reds[y]);
                match &mut row[left..] {
                    edge if edge.len() < WIDTH => edge.copy_from_slice(&pixels[..edge.len()]),
                    rest => rest[..WIDTH].copy_from_slice(&pixels),
                }
            }
        }
    }
}

fn cosines<const N: usize>() -> Cosines<N> {
    std::array::from_fn(|frequency| {
        let factor = if frequency == 0 { 0.125_f32.sqrt() } else { 0.5 };
        let angle =
            |at: usize| ((2 * at + 1) * frequency) as f32 * std::f32::consts::PI / (2 * N) as f32;
        std::array::from_fn(|at| factor * angle(at).cos())
    })
}

#[inline(always)]
fn inverse_dct<const WIDTH: usize, const HEIGHT: usize>(
    block: &Block,
    component: &Component,
    across: &Cosines<WIDTH>,
    down: &Cosines<HEIGHT>,
) -> [[f32; WIDTH]; HEIGHT] {
    let mut levels = [[0.0; WIDTH]; HEIGHT];
    for (vertical, down) in down.iter().enumerate() {
        let mut wave = [0.0; WIDTH];
        for (at, across) in (vertical * 4..).zip(across) {
            let amplitude = f32::from(block[at]) * component.quantization[at];
            wave.iter_mut().zip(across).for_each(|(level, cosine)| *level += amplitude * cosine);
        }
        for (row, cosine) in levels.iter_mut().zip(down) {
            row.iter_mut().zip(wave).for_each(|(level, wave)| *level += wave * cosine);
        }
    }
    levels
}

/// JFIF's conversion, from levels that are centred on zero.
#[inline(always)]
fn to_rgba<const N: usize>(luma: &[f32; N], blue: &[f32; N], red: &[f32; N]) -> [[u8; 4]; N] {
    // Adding 2²³ leaves the nearest integer in the low bits. Unlike a cast, that works on vectors.
    let byte = |level: f32| (level.clamp(-128.0, 127.0) + (128.0 + 8_388_608.0)).to_bits() & 0xff;
    let mut pixels = [[0; 4]; N];
    for (at, pixel) in pixels.iter_mut().enumerate() {
        let (luma, blue, red) = (luma[at], blue[at], red[at]);
        let green = byte(luma - 0.344_136 * blue - 0.714_136 * red);
        let (red, blue) = (byte(luma + 1.402 * red), byte(luma + 1.772 * blue));
        *pixel = (red | green << 8 | blue << 16 | 0xff << 24).to_le_bytes();
    }
    pixels
}

#[cfg(test)]
mod tests {
    use libjpeg_turbo_rs::{Encoder, PixelFormat, Subsampling};

    use super::*;

    const WIDTH: usize = 202;
    const HEIGHT: usize = 150;
    const HALF: Resolution = Resolution { width: WIDTH as u32 / 2, height: HEIGHT as u32 / 2 };

    fn colour(x: f32, y: f32) -> [f32; 3] {
        let waves = 40.0 * (x / 3.0).sin() * (y / 2.0).cos();
        [50.0 + x / 2.0 + waves, 200.0 - y + waves, 120.0 + 30.0 * (x / 20.0).cos() + waves]
    }

    fn photo(subsampling: Subsampling, restart_interval: u16) -> Vec<u8> {
        // A chequerboard of single pixels fills the high frequencies, and averages to nothing.
        let pixel = |at: usize| {
            let (x, y) = (at % WIDTH, at / WIDTH);
            colour(x as f32, y as f32).map(|level| (level + [7.5, -6.5][(x + y) % 2]) as u8)
        };
        let pixels: Vec<u8> = (0..WIDTH * HEIGHT).flat_map(pixel).collect();
        let encoder = Encoder::new(&pixels, WIDTH, HEIGHT, PixelFormat::Rgb).quality(97);
        encoder.subsampling(subsampling).restart_blocks(restart_interval).encode().unwrap()
    }

    #[test]
    fn every_pixel_has_the_colour_of_its_place() {
        for subsampling in
            [Subsampling::S444, Subsampling::S422, Subsampling::S440, Subsampling::S420]
        {
            for restart_interval in [0, 1, 7] {
                let samples = decode(&photo(subsampling, restart_interval), HALF).unwrap();
                for (at, pixel) in samples.chunks(4).enumerate() {
                    let [x, y] =
                        [at % (WIDTH / 2), at / (WIDTH / 2)].map(|at| 2.0 * at as f32 + 0.5);
                    let mut pairs = pixel.iter().zip(colour(x, y));
                    assert!(
                        pairs.all(|(&found, level)| (f32::from(found) - level).abs() < 9.0),
                        "{subsampling:?} {x} {y} {pixel:?}"
                    );
                    assert_eq!(pixel[3], 255);
                }
            }
        }
    }

    #[test]
    fn a_file_with_data_missing_is_left_to_the_library() {
        for restart_interval in [0, 7] {
            let file = photo(Subsampling::S420, restart_interval);
            let (start, end) = (&file[..file.len() / 2], &file[file.len() * 3 / 4..]);
            for cut in [start.to_vec(), [start, &[0xff, 0xd9]].concat(), [start, end].concat()] {
                assert!(decode(&cut, HALF).is_none());
            }
        }
    }

    #[test]
    fn changed_bytes_cause_no_panic() {
        let mut chance = fastrand::Rng::with_seed(1);
        let file = photo(Subsampling::S422, 0);
        for _ in 0..200 {
            let mut changed = file.clone();
            // Half of the changes are in the tables.
            let end = if chance.bool() { 620 } else { file.len() };
            changed[chance.usize(..end)] = chance.u8(..);
            assert!(decode(&changed, HALF).is_none_or(|samples| samples.len() == WIDTH * HEIGHT));
        }
    }
}
