//! Reads a model's files: tensors, settings and tokenizer.

use std::borrow::Cow;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use memmap2::Mmap;
use safetensors::tensor::{Dtype, Metadata, SafeTensors};
use serde::de::DeserializeOwned;
use tokenizers::Tokenizer;

use crate::error::{Result, unreadable};

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let bytes = std::fs::read(path).map_err(|error| unreadable(path, error))?;
    serde_json::from_slice(&bytes).map_err(|error| unreadable(path, error))
}

pub(crate) fn read_tokenizer(folder: &Path) -> Result<Tokenizer> {
    let path = folder.join("tokenizer.json");
    let mut tokenizer = Tokenizer::from_file(&path).map_err(|error| unreadable(&path, error))?;
    tokenizer.with_padding(None).with_truncation(None).map_err(|error| unreadable(&path, error))?;
    Ok(tokenizer)
}

/// A `model.safetensors` file.
pub(crate) struct Weights {
    path: PathBuf,
    file: Arc<Mmap>,
    data_start: usize,
    metadata: Metadata,
}

impl Weights {
    pub(crate) fn open(folder: &Path) -> Result<Self> {
        let path = folder.join("model.safetensors");
        // SAFETY: cached files are named by their content and never written once in place.
        #[allow(unsafe_code)]
        let mapped = File::open(&path).and_then(|file| unsafe { Mmap::map(&file) });
        let file = mapped.map_err(|error| unreadable(&path, error))?;
        let (header, metadata) =
            SafeTensors::read_metadata(&file).map_err(|error| unreadable(&path, error))?;
        Ok(Self { path, file: Arc::new(file), data_start: 8 + header, metadata })
    }

    /// A tensor as rows of its first dimension.
    pub(crate) fn table(&self, name: &str) -> Result<Table> {
        let fail = |problem: &str| unreadable(&self.path, format!("{name} {problem}"));
        let info = self.metadata.info(name).ok_or_else(|| fail("is missing"))?;
        let half = match info.dtype {
            Dtype::F32 => false,
            Dtype::BF16 => true,
            _ => return Err(fail("is neither F32 nor BF16")),
        };
        let bytes = self.data_start + info.data_offsets.0..self.data_start + info.data_offsets.1;
        if bytes.is_empty() {
            return Err(fail("is empty"));
        }
        let rows = info.shape.first().copied().unwrap_or(1);
        let columns = info.shape.iter().skip(1).product();
        Ok(Table { file: self.file.clone(), bytes, half, rows, columns })
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.metadata.info(name).is_some()
    }

    /// A small tensor, copied out; `None` if the model has none of that name.
    pub(crate) fn optional_vector(&self, name: &str) -> Result<Option<Vec<f32>>> {
        self.metadata.info(name).map(|_| Ok(self.table(name)?.to_vec())).transpose()
    }
}

/// A matrix in the mapped file.
#[derive(Clone)]
pub(crate) struct Table {
    file: Arc<Mmap>,
    bytes: Range<usize>,
    half: bool,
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
