//! Seeded random programs over paths, against a host interpreter of the same programs.

mod expressions;
mod item;
mod machine;
mod neighbours;
mod statements;
mod values;

use fastrand::Rng;
use usm_core::Result;

use crate::common::own_gpu;
use crate::support::read_past_fault;
use expressions::Generator;
use machine::{Machine, Tree};

const PROGRAMS_PER_PIPELINE: usize = 8;
const INPUTS_PER_PROGRAM: usize = 4;

#[test]
fn programs_do_on_the_device_what_they_do_on_the_host() -> Result<()> {
    check_pipelines(0..2)
}

/// `scripts/check-opengl` skips these, since llvmpipe before 26 takes about 40 s to compile each.
#[test]
fn more_programs_do() -> Result<()> {
    check_pipelines(2..8)
}

fn check_pipelines(seeds: std::ops::Range<u64>) -> Result<()> {
    let gpu = own_gpu();
    let (mut faulty, mut clean) = (0, 0);
    for seed in seeds {
        let mut rng = Rng::with_seed(seed);
        let programs: Vec<_> = (0..PROGRAMS_PER_PIPELINE)
            .map(|k| Generator::new(rng.fork(), k % 2 == 1).program())
            .collect();
        let cases = programs.iter().enumerate();
        let cases: String = cases.map(|(k, code)| format!("case {k} {}\n", code.text)).collect();
        let source = format!(
            "{}\nfn main(i: u32, a: Tree, b: Tree, which: u32) {{ switch which {{\n{cases} default {{}} }} }}",
            include_str!("prelude.wgsl"),
        );
        let kernel = gpu.kernel::<(Tree, Tree, u32)>(&source, "main");
        let kernel = kernel.unwrap_or_else(|error| panic!("seed {seed}: {error}"));

        for (which, program) in (0u32..).zip(&programs) {
            for _ in 0..INPUTS_PER_PROGRAM {
                let roots = [Tree::random(&mut rng, 3), Tree::random(&mut rng, 3)];
                let (a, b) = (gpu.upload(&roots[0])?, gpu.upload(&roots[1])?);
                kernel.run(1, (&a, &b, which))?;
                let mut machine = Machine::new(roots);
                program.run(&mut machine);

                let (a, fault) = read_past_fault(&a);
                let context = format!("seed {seed}, {fault:?}:\n{}", program.text);
                assert_eq!(fault.is_some(), machine.faulted, "{context}");
                assert!([a, b.download()?] == machine.roots, "results differ, {context}");
                *(if machine.faulted { &mut faulty } else { &mut clean }) += 1;
            }
        }
    }
    assert!(faulty > clean / 8 && clean > faulty / 8, "{faulty} faulty, {clean} clean");
    Ok(())
}
