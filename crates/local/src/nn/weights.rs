//! Reads a model's files: tensors, settings and tokenizer.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use memmap2::Mmap;
use safetensors::tensor::{Dtype, Metadata, SafeTensors};
use serde::de::DeserializeOwned;
use tokenizers::Tokenizer;

use super::int8;
use super::table::{Table, map};
use crate::error::{Result, unreadable};
use crate::hub::converted_folder;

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
    quantized: HashMap<String, int8::Matrix>,
}

impl Weights {
    pub(crate) fn open(folder: &Path) -> Result<Self> {
        let path = folder.join("model.safetensors");
        let file = map(&path).map_err(|error| unreadable(&path, error))?;
        let (header, metadata) =
            SafeTensors::read_metadata(&file).map_err(|error| unreadable(&path, error))?;
        let quantized = HashMap::new();
        Ok(Self { path, file: Arc::new(file), data_start: 8 + header, metadata, quantized })
    }

    /// The layers whose matrices `is_chosen` accepts by name then multiply in 8 bits.
    pub(crate) fn open_quantized(folder: &Path, is_chosen: impl Fn(&str) -> bool) -> Result<Self> {
        let weights = Self::open(folder)?;
        let tensors = weights.metadata.tensors().into_iter();
        let chosen = tensors.filter(|(name, info)| info.shape.len() > 1 && is_chosen(name));
        let tables = chosen.map(|(name, _)| weights.table(&name).map(|table| (name, table)));
        let quantized =
            int8::convert(tables.collect::<Result<_>>()?, converted_folder(folder).as_deref());
        Ok(Self {
            quantized: quantized.map_err(|error| unreadable(&weights.path, error))?,
            ..weights
        })
    }

    pub(super) fn quantized(&self, name: &str) -> Option<int8::Matrix> {
        self.quantized.get(name).cloned()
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
