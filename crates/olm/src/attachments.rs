//! Encrypts and decrypts the files that messages refer to.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::sync::{Mutex, PoisonError};

use bytes::Bytes;
use damda_core::channel::ChannelFault;
use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use matrix_sdk_crypto::{AttachmentDecryptor, AttachmentEncryptor};
use serde_json::{Value, json};

use crate::requests::{Result, failed};

/// Gives the ciphertext, and the `file` object of its message, which still lacks its `url`.
pub fn encrypt_file(mut data: &[u8]) -> Result<(Vec<u8>, Value)> {
    let mut encrypted = Vec::with_capacity(data.len());
    let mut encryptor = AttachmentEncryptor::new(&mut data);
    encryptor.read_to_end(&mut encrypted).map_err(failed)?;
    Ok((encrypted, json!(encryptor.finish())))
}

/// Decrypts a file as it arrives. What was written must be dropped after an error, since the
/// file's hash is checked last.
pub fn decrypt_file<'a>(
    file: &'a Value,
    mut chunks: BoxStream<'a, Result<Bytes>>,
    out: &'a mut (dyn Write + Send),
) -> BoxFuture<'a, Result<()>> {
    Box::pin(async move {
        let damaged = || ChannelFault::Rejected.because("it cannot be decrypted");
        let keys = serde_json::from_value(file.clone()).map_err(|_| damaged())?;
        let arrived = Mutex::default();
        let mut input = Arrived(&arrived);
        let mut decryptor = AttachmentDecryptor::new(&mut input, keys).map_err(|_| damaged())?;
        while let Some(chunk) = chunks.next().await.transpose()? {
            arrived.lock().unwrap_or_else(PoisonError::into_inner).extend(&chunk[..]);
            let mut plain = vec![0; chunk.len()];
            decryptor.read_exact(&mut plain).map_err(|_| damaged())?;
            out.write_all(&plain)
                .map_err(|error| ChannelFault::Unavailable(None).because(error))?;
        }
        // The read that finds the end checks the hash.
        decryptor.read(&mut [0]).map(drop).map_err(|_| damaged())
    })
}

/// The SDK's decryptor pulls its input, and a download pushes it.
struct Arrived<'a>(&'a Mutex<VecDeque<u8>>);

impl Read for Arrived<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).read(buffer)
    }
}
