use usm_core::DeviceDeep;

#[derive(DeviceDeep)]
#[deep(skip)]
struct Options {
    #[deep(atomik)]
    unknown: u32,
    #[deep]
    bare: u32,
    #[deep(rename, via)]
    valueless: u32,
    #[deep(rename = "x); evil(")]
    code: u32,
    #[deep(atomic, atomic)]
    twice: u32,
    #[deep(skip, atomic)]
    both: u32,
    #[deep(rename = "both")]
    first: u32,
    #[deep(rename = "both")]
    second: u32,
}

#[derive(DeviceDeep)]
enum Variants {
    #[deep(skip)]
    Hidden,
}

#[derive(DeviceDeep)]
#[deep(transparent)]
struct Two(u32, #[deep(transparent)] u32);

#[derive(DeviceDeep)]
#[deep(crate, bound = T, with = u32)]
struct Misplaced<T> {
    #[deep(crate = usm_core, bound = "T")]
    a: T,
    #[deep(with = "Converter")]
    b: T,
    #[deep(with = Converter, via = u32)]
    c: T,
}

fn main() {}
