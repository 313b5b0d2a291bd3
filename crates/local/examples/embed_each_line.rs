//! The library's side of `scripts/bench_models.py`: embeds the tab-separated texts on each line of
//! stdin, and answers with the number of vectors. Its arguments are the cache and the model.

use damda_core::Embedder;
use damda_local::{Hub, SentenceModel};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, cache, repo] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("give the cache and the model".into());
    };
    let model = SentenceModel::new(Hub::new(cache), repo);
    for line in std::io::stdin().lines() {
        println!("{}", model.embed(line?.split('\t').map(String::from).collect()).await?.len());
    }
    Ok(())
}
