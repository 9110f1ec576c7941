//! Shows a download: as a bar on a terminal, and as one log line elsewhere.

use std::sync::OnceLock;

use hf_hub::progress::{DownloadEvent, ProgressEvent, ProgressHandler};
use indicatif::{HumanBytes, ProgressBar, ProgressFinish, ProgressStyle};

/// Smaller files arrive before anyone could read about them.
const WORTH_SHOWING: u64 = 1 << 20;

/// Follows the download of one file.
pub(super) struct FileProgress {
    name: String,
    size: OnceLock<u64>,
    bar: OnceLock<ProgressBar>,
}

impl FileProgress {
    pub fn new(name: String) -> Self {
        Self { name, size: OnceLock::new(), bar: OnceLock::new() }
    }

    /// Whether the hub has sent the file's headers.
    pub fn has_started(&self) -> bool {
        self.size.get().is_some()
    }

    /// The size that the hub gave, if it was asked and gave one.
    pub fn announced_size(&self) -> Option<u64> {
        self.size.get().copied().filter(|&size| size > 0)
    }

    fn show(&self, size: u64) -> ProgressBar {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes} {eta}");
        let bar = ProgressBar::new(size)
            .with_style(style.expect("the template is valid"))
            .with_message(self.name.clone())
            .with_finish(ProgressFinish::Abandon);
        if bar.is_hidden() {
            tracing::info!("downloading {} ({})", self.name, HumanBytes(size));
        }
        bar
    }
}

impl ProgressHandler for FileProgress {
    fn on_progress(&self, event: &ProgressEvent) {
        let ProgressEvent::Download(event) = event else { return };
        let received = match event {
            DownloadEvent::Start { total_bytes, .. } => {
                self.size.get_or_init(|| *total_bytes);
                0
            }
            DownloadEvent::Progress { files } => files.iter().map(|file| file.bytes_completed).sum(),
            DownloadEvent::AggregateProgress { bytes_completed, .. } => *bytes_completed,
            DownloadEvent::Complete => u64::MAX,
        };
        if let Some(size) = self.announced_size().filter(|&size| size >= WORTH_SHOWING) {
            let bar = self.bar.get_or_init(|| self.show(size));
            bar.set_position(received.min(size).max(bar.position()));
        }
    }
}
