//! `Convert` and `#[deep(with = ..)]`.

use std::collections::HashSet;
use std::sync::{Arc, Condvar, Mutex};
use std::thread::ThreadId;
use std::time::Duration;

use geo_types::Point;
use usm_core::{Convert, DeviceDeep, Error, at};

use crate::common::{assert_error, gpu};
use crate::support::*;

/// It loses precision, so a field that has been converted back shows it. No point lies west of 0.
pub struct Xy;

impl Convert<Point> for Xy {
    type Seen = [f32; 2];

    fn to_device(point: &Point) -> [f32; 2] {
        [point.x() as f32, point.y() as f32]
    }

    fn from_device([x, y]: [f32; 2]) -> Result<Point, String> {
        if x < 0.0 {
            Err(format!("{x} is off the map"))
        } else {
            Ok(Point::new(x.into(), y.into()))
        }
    }
}

/// It only goes up.
struct Letters;

#[derive(DeviceDeep)]
struct Word {
    len: u32,
    letters: Vec<char>,
}

impl Convert<String> for Letters {
    type Seen = Word;

    fn to_device(text: &String) -> Word {
        Word { len: text.len() as u32, letters: text.chars().collect() }
    }
}

#[derive(DeviceDeep, Clone, Debug, Default, PartialEq)]
struct Site {
    #[deep(with = Xy)]
    centre: Point,
    #[deep(with = Vec<Option<Xy>>)]
    marks: Vec<Option<Point>>,
    #[deep(with = Option<Box<[Xy; 5]>>)]
    corners: Option<Box<[Point; 5]>>,
    visits: u32,
}

fn site(x: f64) -> Site {
    let point = |y| Point::new(x, y);
    let corners = Some(Box::new([0.0, 1.0, 2.0, 3.0, 4.0].map(point)));
    Site {
        centre: point(1.0),
        marks: vec![None, Some(point(2.0)), Some(point(3.0))],
        corners,
        visits: 0,
    }
}

#[test]
fn converters_compose() -> Outcome {
    let body = "v[i].centre.y += 1.0; v[i].marks[0] = Some(v[i].centre); v[i].marks[2] = None;
                v[i].corners.value[4] *= 2.0;";
    let device = edited(&vec![site(0.5), site(1.5)], "Vec<Site>", 2, body)?;
    let expected = [0.5, 1.5].map(|x| {
        let mut site = site(x);
        site.centre.set_y(2.0);
        site.marks = vec![Some(site.centre), site.marks[1], None];
        site.corners.as_mut().unwrap()[4] *= 2.0;
        site
    });
    assert_holds(&device, &expected.into(), vec![Site::default(), site(7.0), site(8.0)]);
    assert_eq!(device.view(at![[..].marks]).read()?[1], [Some([1.5, 2.0]), Some([1.5, 2.0]), None]);
    assert_eq!(device.view(at![[..].centre[0]]).sum()?, 2.0);
    Ok(())
}

#[test]
fn a_box_of_converted_fields_takes_every_call() -> Outcome {
    let mut device = gpu().upload(&vec![site(0.5)])?;
    device.extend(at![], &[site(2.0)])?;
    device.replace(at![[0].marks], &vec![Some([9.0, 9.0])])?;
    device.extend(at![[0].marks], &[None])?;
    let source =
        "fn k(i: u32, v: Vec<Site>) { push(v[i].marks, Some(vec2(4.0))); v[i].visits = 1 - i; }";
    gpu().kernel::<(Vec<Site>,)>(source, "k")?.run(2, (&mut device,))?;
    device.sort(at![], at![visits])?;
    let mut expected = vec![
        site(2.0),
        Site { marks: vec![Some(Point::new(9.0, 9.0)), None], visits: 1, ..site(0.5) },
    ];
    expected.iter_mut().for_each(|site| site.marks.push(Some(Point::new(4.0, 4.0))));
    assert_eq!(device.download()?, expected);
    assert_error(device.download_into(&mut expected), &["converted field", "`download`"]);
    Ok(())
}

#[test]
fn a_failed_conversion_names_its_path() -> Outcome {
    let device = edited(&vec![site(1.0); 3], "Vec<Site>", 1, "v[2].marks[1].value.x = -3.0;")?;
    for error in [device.download().err(), device.download_into(&mut vec![site(1.0); 3]).err()] {
        let Some(Error::Data { path, problem, .. }) = error else { panic!("{error:?}") };
        assert_eq!((&*path, &*problem), ("Vec<Site>[2].marks[1]", "-3 is off the map"));
    }
    Ok(())
}

#[test]
fn a_write_back_converts_only_what_has_changed() -> Outcome {
    let source = "fn k(i: u32, v: Site) { v.visits = u32(v.centre.y); v.marks[2].value.y = 7.0; }";
    let kernel = gpu().kernel::<(Site,)>(source, "k")?;
    let mut expected = Site { visits: 1, ..site(0.1) };
    expected.marks[2] = Some(Point::new(f64::from(0.1f32), 7.0));

    let mut borrowed = site(0.1);
    kernel.run(1, (&mut borrowed,))?;
    assert_eq!(borrowed, expected);
    let mut shared = gpu().share(site(0.1))?;
    kernel.run(1, (&mut shared,))?;
    assert_eq!(shared.host()?, &expected);
    let (mut host, device) = (site(0.1), gpu().upload(&site(0.1))?);
    kernel.run(1, (&device,))?;
    device.download_into(&mut host)?;
    assert_eq!(host, expected);
    Ok(())
}

#[derive(DeviceDeep, Clone, Debug, Default, PartialEq)]
struct Labels {
    #[deep(with = Vec<Letters>)]
    words: Vec<String>,
    total: u32,
}

fn labels() -> Labels {
    Labels { words: vec!["né".into(), "x".repeat(3000), "".into()], total: 0 }
}

#[test]
fn a_field_that_only_goes_up_may_be_read() -> Outcome {
    // The first sends no lists of letters, though each conversion makes one.
    for (total, expected) in
        [("v.words[0].len + v.words[1].len", 3003), ("v.words[0].letters[1]", 0xe9)]
    {
        let kernel = gpu().kernel::<(Labels,)>(
            &format!("fn k(i: u32, v: Labels) {{ v.total = {total}; }}"),
            "k",
        )?;
        let mut value = labels();
        kernel.run(1, (&mut value,))?;
        assert_eq!(value, Labels { total: expected, ..labels() });
    }
    let device = edited(&labels(), "Labels", 1, "v.total = 5;")?;
    let mut value = labels();
    device.download_into(&mut value)?;
    assert_eq!(value.total, 5);
    assert_error(device.download(), &["Labels.words[0]", "only goes up"]);
    assert_eq!(device.view(at![words[0].letters]).read()?, ['n', 'é']);
    Ok(())
}

#[test]
fn a_store_to_a_field_that_only_goes_up_is_refused_and_loses_nothing_else() -> Outcome {
    let kernel = gpu()
        .kernel::<(Labels,)>("fn k(i: u32, v: Labels) { v.words[1].len = 1; v.total = 9; }", "k")?;
    let expected = Labels { total: 9, ..labels() };
    let mut value = labels();
    assert_error(kernel.run(1, (&mut value,)), &["Labels.words[1]", "only goes up"]);
    assert_eq!(value, expected);

    let mut shared = gpu().share(labels())?;
    kernel.run(1, (&mut shared,))?;
    assert_error(shared.host(), &["Labels.words[1]", "only goes up"]);
    assert_eq!(shared.host()?, &expected);
    assert_eq!(shared.device()?.view(at![words[1].len]).read()?, 3000);
    Ok(())
}

#[test]
fn a_list_of_converted_fields_is_edited_only_in_a_box() -> Outcome {
    let kernel =
        gpu().kernel::<(Vec<Site>,)>("fn k(i: u32, v: Vec<Site>) { remove(v, 0); }", "k")?;
    let mut sites = vec![site(0.1), site(0.5)];
    assert_error(kernel.run(1, (&mut sites,)), &["`with` fields", "&mut DeviceBox"]);
    let mut device = gpu().upload(&sites)?;
    kernel.run(1, (&mut device,))?;
    assert_eq!(device.download()?, [site(0.5)]);
    Ok(())
}

#[test]
fn a_converted_list_that_has_lost_elements_is_not_matched_by_position() -> Outcome {
    let kernel =
        gpu().kernel::<(Labels,)>("fn k(i: u32, v: Labels) { remove(v.words, 0); }", "k")?;
    let before = Labels { words: vec!["a".into(); 3], total: 0 };
    let mut value = before.clone();
    assert_error(kernel.run(1, (&mut value,)), &["`with` field", "&mut DeviceBox"]);
    let mut device = gpu().upload(&value)?;
    kernel.run(1, (&mut device,))?;
    assert_error(device.download_into(&mut value), &["Labels.words[0]", "only goes up"]);
    assert_eq!(value, before);
    Ok(())
}

#[test]
fn a_kernel_cannot_make_a_value_that_only_goes_up_and_loses_nothing_else() -> Outcome {
    struct Length;

    impl Convert<String> for Length {
        type Seen = u32;

        fn to_device(text: &String) -> u32 {
            text.len() as u32
        }
    }

    #[derive(DeviceDeep, Debug, PartialEq)]
    enum Name {
        Unknown,
        Given(#[deep(with = Length)] String),
    }

    #[derive(DeviceDeep, Debug, PartialEq)]
    struct Guest {
        #[deep(with = Option<Length>)]
        title: Option<String>,
        name: Name,
        seat: u32,
    }

    let source =
        "fn k(i: u32, v: Guest) { v.title = Some(3u); v.name = Name_Given(2u); v.seat = 7; }";
    let mut guest = gpu().share(Guest { title: None, name: Name::Unknown, seat: 0 })?;
    gpu().kernel::<(Guest,)>(source, "k")?.run(1, (&mut guest,))?;
    assert_error(guest.host(), &["Guest.title", "only goes up"]);
    assert_eq!(guest.into_inner()?, Guest { title: None, name: Name::Unknown, seat: 7 });
    Ok(())
}

#[test]
fn a_shared_value_keeps_its_converted_fields() -> Outcome {
    let kernel =
        gpu().kernel::<(Vec<Arc<Site>>,)>("fn k(i: u32, v: Vec<Site>) { v[0].visits++; }", "k")?;
    let mut twice = std::iter::repeat_n(Arc::new(site(0.1)), 2).collect::<Vec<_>>();
    kernel.run(1, (&mut twice,))?;
    assert!(Arc::ptr_eq(&twice[0], &twice[1]));
    assert_eq!(*twice[1], Site { visits: 1, ..site(0.1) });

    let outside = twice[0].clone();
    assert_error(kernel.run(1, (&mut twice,)), &["outside this value", "`with` fields"]);
    assert!(Arc::ptr_eq(&twice[0], &outside));
    Ok(())
}

/// Each conversion waits until this many threads have made one, so it ends only if the work is divided.
struct Meeting {
    threads: Mutex<HashSet<ThreadId>>,
    arrived: Condvar,
}

const THREADS: usize = 4;

struct Meet<const LIST: bool>;

impl Meeting {
    /// The start of a list may be converted before other threads have work.
    fn attend((n, meeting): &(u32, Arc<Self>)) -> u32 {
        if *n > 100_000 && n % 1000 == 0 {
            let mut threads = meeting.threads.lock().unwrap();
            threads.insert(std::thread::current().id());
            meeting.arrived.notify_all();
            let waited =
                meeting
                    .arrived
                    .wait_timeout_while(threads, Duration::from_secs(60), |it| it.len() < THREADS);
            assert!(!waited.unwrap().1.timed_out(), "too few threads convert");
        }
        *n
    }
}

impl Convert<(u32, Arc<Meeting>)> for Meet<false> {
    type Seen = u32;

    fn to_device(value: &(u32, Arc<Meeting>)) -> u32 {
        Meeting::attend(value)
    }
}

impl Convert<(u32, Arc<Meeting>)> for Meet<true> {
    type Seen = Vec<u32>;

    fn to_device(value: &(u32, Arc<Meeting>)) -> Vec<u32> {
        vec![Meeting::attend(value)]
    }
}

#[test]
fn a_million_elements_are_converted_on_every_thread() -> Outcome {
    #[derive(DeviceDeep)]
    struct Many<const LIST: bool>(#[deep(with = Vec<Meet<LIST>>)] Vec<(u32, Arc<Meeting>)>);

    let elements = || {
        let meeting = Arc::new(Meeting { threads: Mutex::default(), arrived: Condvar::new() });
        (0..1_000_000).map(|n| (n, meeting.clone())).collect()
    };
    rayon::ThreadPoolBuilder::new().num_threads(THREADS).build()?.install(|| {
        assert_eq!(gpu().upload(&Many::<false>(elements()))?.view(at![0]).sum()?, 499_999_500_000);
        assert_eq!(
            gpu().upload(&Many::<true>(elements()))?.view(at![0]).flatten().sum()?,
            499_999_500_000
        );
        Ok(())
    })
}
