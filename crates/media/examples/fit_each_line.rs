//! The library's side of `scripts/bench_media.py`: fits the file named on each line of stdin, with
//! no cache, and answers with the size of the result.

use damda_media::{Cache, FittedPart, Input, Media, Settings, targets};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let accepts = targets::provider("bedrock").ok_or("unknown provider")?;
    for path in std::io::stdin().lines() {
        let media = Media::new(Settings::default()).with_cache(Cache::in_memory(0));
        match media.fit(&Input::from_path(path?)?, &accepts).await?.parts.first() {
            Some(FittedPart::File { source, .. }) => println!("{}", source.size()),
            _ => return Err("the file did not become a picture".into()),
        }
    }
    Ok(())
}
