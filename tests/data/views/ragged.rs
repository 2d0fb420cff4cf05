//! `run_ragged`: one call of the kernel for each inner element.

use usm_core::{Kernel, at};

use crate::common::{assert_error, gpu};
use crate::support::*;

type Rows = Vec<Vec<u32>>;

/// Adds to each element a number that tells its row and place, so a second visit shows.
fn stamper() -> usm_core::Result<Kernel<(Rows,)>> {
    gpu().kernel(
        "fn k(i: vec2u, rows: Vec<Vec<u32>>) { rows[i.y][i.x] += 1u + i.x + 7u * i.y; }",
        "k",
    )
}

fn stamped(lens: &[u32]) -> Rows {
    lens.iter().zip(0..).map(|(&len, y)| (0..len).map(|x| 1 + x + 7 * y).collect()).collect()
}

#[test]
fn each_element_is_visited_once() -> Outcome {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut skewed: Vec<u32> = (0..30_000).map(|_| rng.u32(..4)).collect();
    skewed[12_345] = 300_000;
    let mut sparse = vec![0; 200_000];
    (sparse[0], sparse[199_999]) = (1, 2);
    let kernel = stamper()?;
    for lens in [
        vec![],
        vec![0; 3],
        vec![1],
        vec![63, 64, 65, 0, 255, 256, 257],
        vec![5; 1000],
        skewed,
        sparse,
    ] {
        let uploaded =
            gpu().upload(&lens.iter().map(|&len| vec![0; len as usize]).collect::<Rows>())?;
        for device in [uploaded, gpu().zeros_ragged::<u32>(&lens)?] {
            kernel.run_ragged(&device.view(at![]), (&device,))?;
            assert!(device.download()? == stamped(&lens), "{} rows", lens.len());
        }
    }
    Ok(())
}

/// In so long a run, a thread visits several elements in turn.
#[test]
fn one_element_leaves_nothing_behind_for_the_next() -> Outcome {
    let mut rng = fastrand::Rng::with_seed(2);
    let lens: Vec<u32> = (0..40_000).map(|_| rng.u32(..120)).collect();
    let device = gpu().zeros_ragged::<u32>(&lens)?;
    let stamp = "rows[i.y][i.x] += i.x + 7u * i.y";
    for (items, body) in [
        ("", format!("{stamp} + 1u;")),
        ("var<private> visits: u32;", format!("visits++; {stamp} + visits;")),
        // After a fault, a thread would leave this loop early.
        (
            "",
            format!(
                "if all(i == vec2(0u)) {{ rows[0][999] = 1u; }}
                var n = 0u;
                while n * n < select(1u, 4000000u, i.y < 40u && any(i != vec2(0u))) {{ n++; }}
                {stamp} + select(0u, 1u, n == 1u || n == 2000u);"
            ),
        ),
    ] {
        let source = format!("{items} fn k(i: vec2u, rows: Vec<Vec<u32>>) {{ {body} }}");
        device.view(at![]).fill(0)?;
        gpu().kernel::<(Rows,)>(&source, "k")?.run_ragged(&device.view(at![]), (&device,))?;
        if body.contains("999") {
            assert_error(device.download(), &["index 999"]);
        }
        assert!(device.download()? == stamped(&lens), "{body}");
    }
    Ok(())
}

#[test]
fn rows_may_be_fields_of_one_box_and_size_the_work_on_another() -> Outcome {
    let (graph, out) =
        (gpu().upload(&Graph::of(7))?, gpu().zeros_ragged::<u32>(&vec![2, 0, 2, 0])?);
    stamper()?.run_ragged(&graph.view(at![nodes[..;-2].edges]), (&out,))?;
    assert_eq!(out.download()?, stamped(&[2, 0, 2, 0]));
    assert_eq!(graph.download()?, Graph::of(7));
    Ok(())
}

#[test]
fn the_work_follows_a_replaced_row() -> Outcome {
    let kernel = stamper()?;
    let mut device = gpu().upload(&vec![vec![0u32; 2]; 3])?;
    for len in [2, 100, 0, 3] {
        device.replace(at![[1]], &vec![0; len as usize])?;
        device.view(at![]).fill(0)?;
        kernel.run_ragged(&device.view(at![]), (&device,))?;
        assert_eq!(device.download()?, stamped(&[2, len, 2]));
    }
    Ok(())
}

#[test]
fn the_index_must_be_a_pair_and_the_path_must_fit() -> Outcome {
    let device = gpu().upload(&vec![vec![0u32; 2]; 3])?;
    let flat =
        gpu().kernel::<(Rows,)>("fn k(i: u32, rows: Vec<Vec<u32>>) { rows[0][0] = 1u; }", "k")?;
    assert_error(flat.run_ragged(&device.view(at![]), (&device,)), &["vec2"]);
    assert_error(stamper()?.run_ragged(&device.view(at![[..4]]), (&device,)), &["..4", "3"]);
    assert_eq!(device.download()?, [[0; 2]; 3]);
    Ok(())
}
