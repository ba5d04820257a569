//! The tools, and the [`Toolkit`] through which every front end calls them.

pub(crate) mod arguments;
mod delete_file;
mod destination;
mod diff;
mod find_duplicates;
mod find_files;
mod list_directory;
mod make_directory;
mod rename;
mod reply;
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
        Box::new(list_directory::ListDirectory),
        Box::new(find_files::FindFiles),
        Box::new(find_duplicates::FindDuplicates),
        Box::new(write_file::WriteFile),
        Box::new(make_directory::MakeDirectory),
        Box::new(transfer::MoveFile),
        Box::new(transfer::CopyFile),
        Box::new(delete_file::DeleteFile),
        Box::new(sort_files::SortFiles),
        Box::new(undo_change::UndoChange),
    ]
}
