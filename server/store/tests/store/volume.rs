//! Small file systems that tests mount in a temporary folder. Mounting takes root.

use std::{
    ffi::OsStr,
    path::Path,
    process::{Command, Output},
};

use tempfile::TempDir;

/// Unmounted when dropped.
pub struct Volume(TempDir);

pub fn run(program: &str, arguments: &[&OsStr]) -> Result<(), String> {
    let Output { status, stderr, .. } = Command::new(program).args(arguments).output().map_err(|e| e.to_string())?;
    status.success().then_some(()).ok_or_else(|| format!("{program}: {}", String::from_utf8_lossy(&stderr)))
}

impl Volume {
    pub fn in_memory(mebibytes: u32) -> Result<Self, String> {
        Self::mount("tmpfs", &format!("size={mebibytes}m"), "tmpfs".as_ref())
    }

    /// Makes an ext4 file system in a new file.
    pub fn format(image: &Path, mebibytes: u32) -> Result<Self, String> {
        let size = format!("{mebibytes}M");
        let options = ["-q", "-m0", "-b4096", "-Elazy_itable_init=0"].map(OsStr::new);
        run("mkfs.ext4", &[&options[..], &[image.as_ref(), size.as_ref()]].concat())?;
        Self::of_image(image)
    }

    /// The loop device is freed as it is unmounted.
    pub fn of_image(image: &Path) -> Result<Self, String> {
        Self::mount("ext4", "loop", image.as_ref())
    }

    fn mount(kind: &str, options: &str, source: &OsStr) -> Result<Self, String> {
        let folder = tempfile::tempdir().unwrap();
        run("mount", &["-t".as_ref(), kind.as_ref(), "-o".as_ref(), options.as_ref(), source, folder.path().as_ref()])?;
        Ok(Self(folder))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

impl Drop for Volume {
    fn drop(&mut self) {
        // Lazily, since sled's threads close its file a moment after the store has gone.
        run("umount", &["--lazy".as_ref(), self.path().as_ref()]).unwrap();
    }
}
