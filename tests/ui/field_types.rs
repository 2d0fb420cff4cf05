use usm_core::DeviceDeep;

#[derive(DeviceDeep)]
struct Job {
    id: u32,
    path: std::path::PathBuf,
}

#[derive(DeviceDeep)]
struct Tally {
    #[deep(atomic)]
    total: u64,
}

#[derive(DeviceDeep, PartialEq, Eq, Hash)]
struct Named(String);

#[derive(DeviceDeep)]
struct Index {
    names: std::collections::HashSet<Named>,
}

struct Nothing;

#[derive(DeviceDeep)]
struct File {
    #[deep(with = Nothing)]
    path: std::path::PathBuf,
}

fn main() {}
