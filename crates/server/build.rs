//! Rebuilds the crate when the page gets a new file, which the embedding macro cannot notice.

fn main() {
    println!("cargo::rerun-if-changed=page");
}
