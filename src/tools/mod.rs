//! The tools, and the [`Toolkit`] through which every front end calls them.

mod archived;
pub(crate) mod arguments;
mod compare_paths;
#[cfg(test)]
mod content_tests;
mod create_archive;
mod delete_file;
mod destination;
mod diff;
mod edit_file;
mod extract_archive;
mod file_info;
mod find_duplicates;
mod find_files;
mod list_directory;
mod make_directory;
mod read_file;
mod rename;
mod reply;
mod search_text;
mod selection;
mod sort_files;
mod tool;
mod toolkit;
mod transfer;
mod undo_change;
mod write_file;

pub(crate) use self::tool::AnyTool;
pub use self::{
    tool::{Context, Effect, Output, Tool},
    toolkit::{Settings, Toolkit},
};

/// In the order in which they are offered.
pub(crate) fn built_in() -> Vec<Box<dyn AnyTool>> {
    vec![
        Box::new(read_file::ReadFile),
        Box::new(file_info::FileInfo),
        Box::new(list_directory::ListDirectory),
        Box::new(find_files::FindFiles),
        Box::new(find_duplicates::FindDuplicates),
        Box::new(search_text::SearchText),
        Box::new(compare_paths::ComparePaths),
        Box::new(write_file::WriteFile),
        Box::new(make_directory::MakeDirectory),
        Box::new(transfer::MoveFile),
        Box::new(transfer::CopyFile),
        Box::new(edit_file::EditFile),
        Box::new(create_archive::CreateArchive),
        Box::new(extract_archive::ExtractArchive),
        Box::new(delete_file::DeleteFile),
        Box::new(sort_files::SortFiles),
        Box::new(undo_change::UndoChange),
    ]
}
