//! How a front end follows a running turn.

use damda_media::MediaError;

/// Follows a turn as it runs.
pub trait Listener: Send {
    /// Whether it shows text as it comes. If not, a reply that breaks off can be asked for again.
    fn streams(&self) -> bool;

    /// The next piece of the reply.
    fn text(&mut self, piece: &str);

    /// The next piece of the model's reasoning.
    fn reasoning(&mut self, _piece: &str) {}

    /// Something that affects the answer, such as a refused attachment.
    fn notice(&mut self, notice: &str);

    /// A call to the chat model cost this many US dollars, if its prices are known. A turn that
    /// fails has no report to say so.
    fn spent(&mut self, _cost_usd: Option<f64>) {}

    /// A notice about one attachment.
    fn file_notice(&mut self, name: &str, loss: &str) {
        self.notice(&format!("{name}: {loss}"));
    }

    /// An attachment could not be used at all.
    fn file_refused(&mut self, name: &str, error: &MediaError) {
        self.file_notice(name, &error.to_string());
    }
}
