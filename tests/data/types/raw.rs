//! C structs: counted arrays and nullable links.

use std::ptr::{null, null_mut};

use usm_core::{DeviceDeep, at};

use crate::common::{assert_error, gpu};
use crate::support::*;

#[derive(DeviceDeep)]
#[repr(C)]
struct Track {
    #[deep(unsafe(len = n_pos))]
    pos: *mut i32,
    n_pos: i32,
    #[deep(unsafe(len = n_gains))]
    gains: *const u8,
    n_gains: usize,
    total: i32,
}

impl Track {
    /// The slices must outlive every use of the track.
    fn new(pos: &mut [i32], gains: &[u8]) -> Self {
        let (n_pos, n_gains) = (pos.len() as i32, gains.len());
        Self { pos: pos.as_mut_ptr(), n_pos, gains: gains.as_ptr(), n_gains, total: 0 }
    }

    fn empty() -> Self {
        Self { pos: null_mut(), n_pos: 0, gains: null(), n_gains: 0, total: 0 }
    }
}

#[test]
fn arrays_are_written_through_mut_and_not_through_const() -> Outcome {
    let (mut first, mut second, gains) = (vec![1, 2, 3], vec![-4], vec![10u8, 20, 30]);
    let mut tracks =
        vec![Track::new(&mut first, &gains), Track::empty(), Track::new(&mut second, &gains[..1])];
    let body = "let t = v[i];
        for (var k = 0u; k < t.pos.len; k++) { t.pos[k] *= i32(t.gains[k]); }
        t.total = t.n_pos + i32(t.n_gains);";
    let device = edited(&tracks, "Vec<Track>", 3, body)?;
    edit(&device, "Vec<Track>", 1, "v[0].gains[2] = 99u;")?;
    assert_error(device.download(), &["pos", "download_into"]);
    assert_error(device.view(at![[0]]).read(), &["pos"]);
    assert_eq!(device.view(at![[..].pos[..]]).read()?, [vec![10, 40, 90], vec![], vec![-40]]);
    device.view(at![[0].pos[1]]).write(&41)?;

    device.download_into(&mut tracks)?;
    assert!(tracks.iter().map(|track| track.total).eq([6, 0, 2]));
    assert!(tracks[1].pos.is_null());
    assert_eq!((first, second, gains), (vec![10, 41, 90], vec![-40], vec![10, 20, 30]));
    Ok(())
}

#[test]
fn a_count_is_read_only() -> Outcome {
    let mut pos = [1, 2];
    let mut track = Track::new(&mut pos, &[]);
    let device = gpu().upload(&track)?;
    assert_error(edit(&device, "Track", 1, "v.n_pos = 1000;"), &["n_pos"]);
    assert_error(device.view(at![n_pos]).write(&1000), &["count of a C array"]);
    assert_eq!(device.view(at![n_pos]).read()?, 2);
    device.download_into(&mut track)?;
    assert_eq!(track.n_pos, 2);
    Ok(())
}

#[test]
fn a_bad_count_is_an_error_with_the_path() {
    let mut pos = [1];
    let negative = Track { n_pos: -1, ..Track::new(&mut pos, &[]) };
    assert_error(gpu().upload(&vec![Track::empty(), negative]), &["[1].pos", "-1"]);
    let dangling = Track { n_gains: 3, ..Track::empty() };
    assert_error(gpu().upload(&vec![dangling]), &["[0].gains", "null", "3"]);
}

#[test]
fn an_array_of_another_length_is_not_written() -> Outcome {
    let (mut long, mut short) = ([1, 2, 3], [7, 8, 9]);
    let device = gpu().upload(&Track::new(&mut long, &[]))?;
    assert_error(device.download_into(&mut Track::new(&mut short[..2], &[])), &["pos", "2", "3"]);
    assert_error(device.download_into(&mut Track::empty()), &["pos"]);
    assert_eq!(short[2], 9);
    Ok(())
}

#[derive(DeviceDeep)]
#[repr(C)]
struct Stop {
    visits: u32,
    #[deep(unsafe(nullable))]
    next: *mut Stop,
    #[deep(unsafe(nullable))]
    fare: *const u32,
}

#[test]
fn equal_addresses_are_one_row_and_cycles_are_written_round() -> Outcome {
    let fare = 5;
    let mut stops = [0, 10].map(|visits| Stop { visits, next: null_mut(), fare: &fare });
    let (first, second) = (&raw mut stops[0], &raw mut stops[1]);
    #[allow(unsafe_code)]
    // SAFETY: both point into `stops`, which nothing else is using.
    unsafe {
        ((*first).next, (*second).next) = (second, first);
    }
    let mut heads =
        Vec::from([first, second, null_mut()].map(|next| Stop { visits: 0, next, fare: null() }));
    let body = "var stop = v[0];
        for (var k = 0u; k < 5u; k++) { stop = stop.next.value; stop.visits += stop.fare.value; }";
    let device = edited(&heads, "Vec<Stop>", 1, body)?;
    let claims =
        ["v[1].next.value.visits == 20u", "!v[2].next.is_some", "value_or(v[0].fare, 9u) == 9u"];
    assert_sees(&device, "Vec<Stop>", &claims);
    assert_error(device.download(), &["next", "download_into"]);
    device.download_into(&mut heads)?;
    assert_eq!([heads[0].next, heads[1].next, stops[1].next], [first, second, first]);
    assert_eq!([stops[0].visits, stops[1].visits], [15, 20]);

    heads[0].next = null_mut();
    assert_error(device.download_into(&mut heads), &["next"]);
    Ok(())
}

#[test]
fn a_store_behind_a_const_pointer_of_a_borrowed_argument_is_an_error() -> Outcome {
    let source = "fn k(i: u32, t: Track, gain: u32) { t.pos[0] += 1; t.gains[0] = gain; }";
    let kernel = gpu().kernel::<(Track, u32)>(source, "k")?;
    let (mut pos, gains) = ([1], [10]);
    let mut track = Track::new(&mut pos, &gains);
    kernel.run(1, (&mut track, 10))?;
    assert_error(kernel.run(1, (&mut track, 11)), &["gains", "borrowed"]);
    assert_eq!((pos, gains), ([3], [10]));
    Ok(())
}

#[test]
fn a_shader_cannot_store_to_counts_either() -> Outcome {
    let source = "@compute @workgroup_size(1) fn f(counts: Vec<i32>) { counts[0] = 9; }";
    let (shader, tracks) =
        (gpu().shader::<(Vec<i32>,)>(source, 0)?, gpu().upload(&vec![Track::empty()])?);
    assert_error(shader.bind_group((tracks.view(at![[..].n_pos]),)), &["counts of C arrays"]);
    Ok(())
}
