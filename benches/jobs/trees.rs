//! Seeded folders to measure on.

use std::{fs, path::Path};

use fastrand::Rng;

const EXTENSIONS: [&str; 8] = ["txt", "log", "md", "csv", "py", "json", "png", "dat"];
pub const NEEDLE: &str = "wombat-clause";

/// `count` text files, of up to `largest` bytes but mostly small, about twenty to a folder.
pub fn nested(root: &Path, count: usize, largest: usize, random: &mut Rng) {
    let text: Vec<u8> = (0..2 * largest)
        .map(|_| *random.choice(b"eeettaaooinnsshrdlcum     \n").unwrap())
        .collect();
    fs::create_dir_all(root).unwrap();
    let mut folders = vec![root.to_owned()];
    for number in 0..count {
        if number % 20 == 19 {
            let folder = folders[random.usize(..folders.len())].join(format!("folder-{number}"));
            fs::create_dir(&folder).unwrap();
            folders.push(folder);
        }
        let size = (largest as f64).powf(0.35 + 0.65 * random.f64().powi(2)) as usize;
        let start = random.usize(..largest);
        let needle = if number % 1000 == 5 { NEEDLE } else { "" };
        let name = format!("file-{number}.{}", EXTENSIONS[number % EXTENSIONS.len()]);
        fs::write(
            folders[random.usize(..folders.len())].join(name),
            [&text[start..start + size], needle.as_bytes(), b"\n"].concat(),
        )
        .unwrap();
    }
}

/// `count` tiny files in the folder `in`.
pub fn flat(root: &Path, count: usize, random: &mut Rng) {
    fs::create_dir(root.join("in")).unwrap();
    for number in 0..count {
        fs::write(
            root.join(format!("in/{number}.{}", random.choice(EXTENSIONS).unwrap())),
            number.to_string(),
        )
        .unwrap();
    }
}

/// `count` different photos of up to 3 MB, a third of them with a copy or two.
pub fn photos(root: &Path, count: usize, random: &mut Rng) {
    for number in 0..count {
        let mut bytes =
            vec![0; if random.bool() { 1 << 19 } else { random.usize(50_000..3_000_000) }];
        random.fill(&mut bytes);
        for copy in 0..*random.choice(&[1, 1, 1, 1, 2, 3]).unwrap() {
            fs::write(root.join(format!("{number}-{copy}.jpg")), &bytes).unwrap();
        }
    }
}
