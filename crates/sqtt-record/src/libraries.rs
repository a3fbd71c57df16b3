//! The libraries that are loaded into the program, and the folder that keeps them.
//!
//! They outlast the recording. A process that starts its runtime later, or on another node with the
//! same home, is still told to load them, and ROCm aborts if it cannot.

use std::cmp::Reverse;
use std::env;
use std::fs::{self, DirBuilder, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::ensure;
use rustix::fs::{StatVfsMountFlags, statvfs};

pub const TOOL_NAME: &str = "libsqtt_tool.so";
pub const FINDER_NAME: &str = "libsqtt_sdk_finder.so";
static LIBRARIES: [(&str, &[u8]); 2] = [
    (TOOL_NAME, include_bytes!(concat!(env!("OUT_DIR"), "/libsqtt_tool.so"))),
    (FINDER_NAME, include_bytes!(concat!(env!("OUT_DIR"), "/libsqtt_sdk_finder.so"))),
];
/// Each build of sqtt has a folder, and another build may be recording now.
const KEPT_BUILDS: usize = 8;
const HASH_DIGITS: usize = 16;
const WRITABLE_BY_OTHERS: u32 = 0o022;
const STICKY: u32 = 0o1000;

/// Makes sure that the SDK can load libraries from `folder`, and returns its real path.
pub fn loadable(folder: &Path) -> anyhow::Result<PathBuf> {
    // The program may change its directory.
    let folder = folder.canonicalize()?;
    ensure!(!folder.as_os_str().as_bytes().contains(&b':'), "the SDK splits paths at a colon");
    let is_noexec = statvfs(&folder)?.f_flag.contains(StatVfsMountFlags::NOEXEC);
    ensure!(!is_noexec, "it is mounted noexec");
    Ok(folder)
}

pub fn write_into(folder: &Path) -> io::Result<()> {
    for (name, bytes) in LIBRARIES {
        // Another recording may have the file mapped, so it is never written in place.
        if !fs::read(folder.join(name)).is_ok_and(|found| found == bytes) {
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            draft.write_all(bytes)?;
            draft.persist(folder.join(name))?;
        }
    }
    Ok(())
}

/// Puts them into the user's cache, or else into a folder of the user's in `temporary`.
pub fn keep(user: u32, temporary: &Path) -> Option<PathBuf> {
    let keep_in = |parent: &Path, name: &str| keep_among(&own_folder(parent, name, user)?, user);
    let cached = cache(user).and_then(|cache| keep_in(&cache, "sqtt"));
    cached.or_else(|| keep_in(temporary, &format!("sqtt-libraries-{user}")))
}

fn cache(user: u32) -> Option<PathBuf> {
    let named = |variable| env::var_os(variable).map(PathBuf::from).filter(|p| p.is_absolute());
    let cache = named("XDG_CACHE_HOME").or_else(|| Some(named("HOME")?.join(".cache")))?;
    // Under `sudo`, the home can be another user's.
    let nearest = cache.ancestors().find_map(|path| path.metadata().ok())?;
    (nearest.uid() == user).then_some(())?;
    DirBuilder::new().recursive(true).mode(0o700).create(&cache).ok()?;
    Some(cache)
}

/// A folder that no other user can change, or swap for another.
fn own_folder(parent: &Path, name: &str, user: u32) -> Option<PathBuf> {
    let parent = loadable(parent).ok()?;
    let outer = parent.metadata().ok()?;
    let guards_names = outer.mode() & WRITABLE_BY_OTHERS == 0 || outer.mode() & STICKY != 0;
    (guards_names && [user, 0].contains(&outer.uid())).then_some(())?;
    let folder = parent.join(name);
    _ = DirBuilder::new().mode(0o700).create(&folder);
    let found = folder.symlink_metadata().ok()?;
    let is_own = found.is_dir() && found.uid() == user && found.mode() & WRITABLE_BY_OTHERS == 0;
    is_own.then_some(folder)
}

fn keep_among(builds: &Path, user: u32) -> Option<PathBuf> {
    let mut hash = DefaultHasher::new();
    LIBRARIES.hash(&mut hash);
    let folder = own_folder(builds, &format!("{:0HASH_DIGITS$x}", hash.finish()), user)?;
    // A read-only home that has them already will do.
    _ = File::open(&folder).and_then(|folder| folder.set_modified(SystemTime::now()));
    write_into(&folder).ok()?;
    _ = prune(builds, &folder);
    Some(folder)
}

/// Removes the other builds that were used longest ago.
fn prune(builds: &Path, own: &Path) -> io::Result<()> {
    let is_hash = |name: &[u8]| name.len() == HASH_DIGITS && name.iter().all(u8::is_ascii_hexdigit);
    let is_other =
        |entry: &fs::DirEntry| is_hash(entry.file_name().as_bytes()) && entry.path() != own;
    let mut others = Vec::from_iter(fs::read_dir(builds)?.flatten().filter(is_other));
    others.sort_by_cached_key(|entry| Reverse(entry.metadata().and_then(|m| m.modified()).ok()));
    others.iter().skip(KEPT_BUILDS - 1).try_for_each(|entry| fs::remove_dir_all(entry.path()))
}
