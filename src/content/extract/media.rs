//! Photos, video and music.
//!
//! Most files state only some details and many state none, so whatever cannot be read is left out.

use std::io::Read;

use infer::MatcherType;
use jiff::civil::DateTime;
use lofty::{
    config::{ParseOptions, ParsingMode},
    file::{AudioFile, TaggedFileExt},
    probe::Probe,
    tag::{Accessor, ItemKey, Tag},
};
use nom_exif::{EntryValue, Exif, ExifTag, MediaKind, MediaParser, MediaSource, TrackInfoTag};

use super::Bytes;
use crate::content::{Details, details::value};

pub(super) fn details(bytes: &mut dyn Bytes) -> Details {
    let mut head = Vec::new();
    let kind = bytes.take(512).read_to_end(&mut head).ok().and_then(|_| infer::get(&head));
    let format = kind.map(|kind| kind.mime_type().to_owned());
    let mut details = Details { format, ..Details::default() };
    let family = kind.map(|kind| kind.matcher_type());
    if family != Some(MatcherType::Audio) {
        add_camera_details(bytes, &mut details);
    }
    if family == Some(MatcherType::Image) {
        add_dimensions(bytes, &mut details);
    } else {
        add_tags(bytes, &mut details);
    }
    details
}

fn add_dimensions(bytes: &mut dyn Bytes, details: &mut Details) -> Option<()> {
    bytes.rewind().ok()?;
    let size = imagesize::reader_size(bytes).ok()?;
    (details.width, details.height) = (Some(size.width as u64), Some(size.height as u64));
    Some(())
}

fn add_camera_details(bytes: &mut dyn Bytes, details: &mut Details) -> Option<()> {
    bytes.rewind().ok()?;
    let (source, mut parser) = (MediaSource::seekable(bytes).ok()?, MediaParser::new());
    if source.kind() == MediaKind::Image {
        let exif = Exif::from(parser.parse_exif(source).ok()?);
        let times = [ExifTag::DateTimeOriginal, ExifTag::CreateDate];
        details.taken = times.into_iter().find_map(|tag| clock_time(exif.get(tag)?));
        details.camera = camera(exif.get(ExifTag::Make), exif.get(ExifTag::Model));
        return Some(());
    }
    let track = parser.parse_track(source).ok()?;
    let number = |tag| u64::try_from(track.get(tag)?.try_as_integer()?).ok().filter(|&n| n > 0);
    // A clock that was never set counts from 1904 or 1970.
    let taken = track.get(TrackInfoTag::CreateDate).and_then(clock_time);
    details.taken = taken.filter(|taken| taken.year() > 1970);
    details.camera = camera(track.get(TrackInfoTag::Make), track.get(TrackInfoTag::Model));
    (details.width, details.height) = (number(TrackInfoTag::Width), number(TrackInfoTag::Height));
    details.seconds = number(TrackInfoTag::DurationMs).map(|millis| (millis + 500) / 1000);
    Some(())
}

fn clock_time(stated: &EntryValue) -> Option<DateTime> {
    stated.as_datetime()?.into_naive().format("%Y-%m-%dT%H:%M:%S").to_string().parse().ok()
}

/// The make and model, without saying the make twice: "NIKON CORPORATION" makes the "NIKON D70".
fn camera(make: Option<&EntryValue>, model: Option<&EntryValue>) -> Option<String> {
    let [make, model] = [make, model].map(|stated| value(stated?.as_str()?));
    let (Some(make), Some(model)) = (&make, &model) else { return make.or(model) };
    let brand = make.split(' ').next().unwrap_or_default().to_lowercase();
    Some(if model.to_lowercase().contains(&brand) {
        model.clone()
    } else {
        format!("{make} {model}")
    })
}

fn add_tags(bytes: &mut dyn Bytes, details: &mut Details) -> Option<()> {
    let mut read = |with_properties| {
        bytes.rewind().ok()?;
        let options = ParseOptions::new()
            .parsing_mode(ParsingMode::Relaxed)
            .read_cover_art(false)
            .read_properties(with_properties);
        Probe::new(&mut *bytes).options(options).guess_file_type().ok()?.read().ok()
    };
    // The tags of a file whose sound is cut short or damaged are still good.
    let song = read(true).or_else(|| read(false))?;
    let first = |field: fn(&Tag) -> Option<String>| {
        song.primary_tag().into_iter().chain(song.tags()).find_map(field)
    };
    details.artist = first(|tag| value(tag.artist()?))
        .or_else(|| first(|tag| value(tag.get_string(ItemKey::AlbumArtist)?)));
    details.album = first(|tag| value(tag.album()?));
    details.title = first(|tag| value(tag.title()?));
    let seconds = song.properties().duration().as_secs_f64().round() as u64;
    details.seconds = details.seconds.or((seconds > 0).then_some(seconds));
    Some(())
}
