//! A tensor that is read where it lies in a mapped file.

use std::borrow::Cow;
use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use memmap2::Mmap;

pub(super) fn map(path: &Path) -> std::io::Result<Mmap> {
    // SAFETY: a model's files are put in place whole, and never written afterwards.
    #[allow(unsafe_code)]
    unsafe {
        Mmap::map(&File::open(path)?)
    }
}

/// A matrix in the mapped file.
#[derive(Clone)]
pub(crate) struct Table {
    pub(super) file: Arc<Mmap>,
    pub(super) bytes: Range<usize>,
    pub(super) half: bool,
    pub(crate) rows: usize,
    pub(crate) columns: usize,
}

/// A matrix's numbers as they are stored.
pub(super) enum Stored<'a> {
    F32(&'a [f32]),
    /// The upper halves of `f32`s.
    Bf16(&'a [u16]),
}

impl Table {
    /// Older files do not pad their header, so their numbers have to be copied out to be read.
    pub(super) fn is_aligned(&self) -> bool {
        self.bytes.start.is_multiple_of(4)
    }

    /// Only for an aligned table.
    pub(super) fn stored(&self) -> Stored<'_> {
        let bytes = &self.file[self.bytes.clone()];
        if self.half {
            Stored::Bf16(bytemuck::cast_slice(bytes))
        } else {
            Stored::F32(bytemuck::cast_slice(bytes))
        }
    }

    pub(crate) fn row(&self, index: usize) -> Vec<f32> {
        self.rows_from(index, 1).into_owned()
    }

    pub(crate) fn to_vec(&self) -> Vec<f32> {
        self.rows_from(0, self.rows).into_owned()
    }

    pub(super) fn rows_from(&self, first: usize, count: usize) -> Cow<'_, [f32]> {
        let range = first * self.columns..(first + count) * self.columns;
        if !self.is_aligned() {
            let size = if self.half { 2 } else { 4 };
            let bytes = &self.file[self.bytes.clone()][range.start * size..range.end * size];
            return match self.half {
                true => bytes
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&[low, high]| f32::from_le_bytes([0, 0, low, high]))
                    .collect(),
                false => {
                    bytes.as_chunks().0.iter().map(|number| f32::from_le_bytes(*number)).collect()
                }
            };
        }
        match self.stored() {
            Stored::F32(values) => values[range].into(),
            Stored::Bf16(values) => {
                values[range].iter().map(|&bits| f32::from_bits(u32::from(bits) << 16)).collect()
            }
        }
    }

    /// Lets the system reclaim the table's pages. They are read again if they are needed.
    pub(super) fn release(&self) {
        // SAFETY: the map is read-only and of a file that never changes, so its content stays the same.
        #[cfg(unix)]
        #[allow(unsafe_code)]
        let _ = unsafe {
            self.file.unchecked_advise_range(
                memmap2::UncheckedAdvice::DontNeed,
                self.bytes.start,
                self.bytes.len(),
            )
        };
    }
}
