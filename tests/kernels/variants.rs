//! Kernels that change variants, and all that must see the new ones afterwards.

use fastrand::Rng;
use usm_core::{DeviceBox, DeviceDeep, Result, at};

use crate::common::{assert_error, gpu, own_gpu, shade};
use crate::support::{apply, ok};

#[derive(DeviceDeep, Clone, Debug, Default, PartialEq)]
pub enum State {
    #[default]
    Idle,
    Moving {
        goal: [f32; 2],
        speed: u8,
    },
    Waiting(Option<u32>),
}

#[derive(DeviceDeep, Clone, Debug, Default, PartialEq)]
struct Agent {
    state: State,
    path: Vec<Option<u16>>,
    boss: Option<Box<Agent>>,
}

#[derive(DeviceDeep, Clone, Debug, Default, PartialEq)]
struct Town {
    mayor: Option<u32>,
    agents: Vec<Agent>,
}

const ADVANCE: &str = "
fn advance(agent: Agent) {
    switch agent.state.tag {
        case State_Idle { agent.state = State_Moving(vec2(1.0, 2.0), 3); }
        case State_Moving { agent.state = State_Waiting(Some(agent.state.Moving.speed)); }
        default {
            if agent.state.Waiting._0.is_some { agent.state.Waiting._0 = None; } else { agent.state = State_Idle(); }
        }
    }
    for (var k = 0u; k < agent.path.len; k++) {
        if agent.path[k].is_some { agent.path[k] = None; } else { agent.path[k] = Some(k); }
    }
}
fn step(i: u32, town: Town) {
    if i == 0 { if town.mayor.is_some { town.mayor = None; } else { town.mayor = Some(town.agents.len); } }
    advance(town.agents[i]);
    if town.agents[i].boss.is_some { advance(town.agents[i].boss.value); }
}
fn each(i: u32, agents: Vec<Agent>) { advance(agents[i]); }
@compute @workgroup_size(1) fn first(town: Town) { advance(town.agents[0]); }";

impl Agent {
    fn random(rng: &mut Rng) -> Self {
        let mut agent = Agent {
            state: State::Idle,
            path: (0..rng.usize(..4)).map(|_| rng.bool().then(|| rng.u16(..))).collect(),
            boss: (rng.u8(..3) == 0).then(|| Agent::random(rng).into()),
        };
        (0..rng.u8(..4)).for_each(|_| agent.advance());
        agent
    }

    fn advance(&mut self) {
        self.state = match self.state {
            State::Idle => State::Moving { goal: [1.0, 2.0], speed: 3 },
            State::Moving { speed, .. } => State::Waiting(Some(speed.into())),
            State::Waiting(Some(_)) => State::Waiting(None),
            State::Waiting(None) => State::Idle,
        };
        for (k, step) in (0..).zip(&mut self.path) {
            *step = step.is_none().then_some(k);
        }
    }
}

impl Town {
    fn random(rng: &mut Rng, agents: usize) -> Self {
        Town { mayor: None, agents: (0..agents).map(|_| Agent::random(rng)).collect() }
    }

    fn step(&mut self) {
        self.mayor = self.mayor.is_none().then_some(self.agents.len() as u32);
        for agent in &mut self.agents {
            agent.advance();
            agent.boss.iter_mut().for_each(|boss| boss.advance());
        }
    }
}

/// `write` and `copy_from` take the variants of `now`, and refuse any other.
fn assert_wants_variants(device: &DeviceBox<Town>, now: &Town, n: usize) -> Result<()> {
    let mut other = now.clone();
    other.step();
    assert_error(device.view(at![mayor]).write(&other.mayor), &["the shapes differ"]);
    assert_error(device.view(at![agents[n]]).write(&other.agents[n]), &["the shapes differ"]);
    assert_error(
        device.view(at![]).copy_from(&gpu().upload(&other)?.view(at![])),
        &["the shapes differ"],
    );
    device.view(at![mayor]).write(&now.mayor)?;
    device.view(at![agents[n]]).write(&now.agents[n])?;
    device.view(at![agents[n].path]).write(&now.agents[n].path)?;
    device.view(at![]).copy_from(&gpu().upload(now)?.view(at![]))
}

#[test]
fn every_call_sees_the_variants_that_kernels_left() -> Result<()> {
    let gpu = gpu();
    let step = ok(gpu.kernel::<(Town,)>(ADVANCE, "step"));
    let each = ok(gpu.kernel::<(Vec<Agent>,)>(ADVANCE, "each"));
    // The host caches the shape of the first, and not of the last.
    for (seed, len) in [(0, 3), (1, 40), (2, 6000)] {
        let rng = &mut Rng::with_seed(seed);
        let mut town = Town::random(rng, len);
        let mut device = gpu.upload(&town)?;
        for _ in 0..30 {
            let n = rng.usize(..3);
            match rng.u8(..10) {
                0..=2 => {
                    step.run(len, (&device,))?;
                    town.step();
                }
                3 => {
                    each.run(1, (device.view(at![agents[n..]]),))?;
                    town.agents[n].advance();
                }
                4 => {
                    town.agents[n] = Agent::random(rng);
                    device.replace(at![agents[n]], &town.agents[n])?;
                }
                5 => {
                    town.agents[n].state = Agent::random(rng).state;
                    device.replace(at![agents[n].state], &town.agents[n].state)?;
                }
                6 => device = device.try_clone()?,
                7 => device.upload(&town)?,
                _ => assert_wants_variants(&device, &town, n)?,
            }
            let states: Vec<_> = town.agents.iter().map(|agent| agent.state.clone()).collect();
            assert_eq!(device.view(at![agents[..].state]).read_later()?.wait()?, states);
            assert_eq!(device.view(at![agents[n]]).read()?, town.agents[n]);
            assert_eq!(device.view(at![mayor]).read()?, town.mayor);
        }
        assert_eq!(device.download()?, town);
    }
    Ok(())
}

#[test]
fn host_values_get_the_new_variants() -> Result<()> {
    let step = gpu().kernel::<(Town,)>(ADVANCE, "step")?;
    let rng = &mut Rng::with_seed(3);
    let mut town = Town::random(rng, 50);
    let (mut lent, mut shared) = (town.clone(), gpu().share(town.clone())?);
    for round in 0..8 {
        step.run(50, (&mut lent,))?;
        step.run(50, (&mut shared,))?;
        town.step();
        assert_eq!((&lent, shared.host()?), (&town, &town));
        for town in [&mut town, &mut lent, shared.host_mut()?] {
            town.agents[round].state = State::Waiting(Some(9));
        }
    }
    Ok(())
}

#[test]
fn variants_that_the_applications_commands_change_are_seen_whenever_those_run() -> Result<()> {
    let gpu = gpu();
    let mut town = Town::random(&mut Rng::with_seed(4), 3);
    let device = gpu.upload(&town)?;
    let mut encoder = gpu.device().create_command_encoder(&Default::default());
    gpu.kernel::<(Town,)>(ADVANCE, "step")?.record(&mut encoder, 3, (&device,))?;
    assert_wants_variants(&device, &town, 0)?;
    gpu.flush()?;
    gpu.queue().submit([encoder.finish()]);
    town.step();
    assert_wants_variants(&device, &town, 0)?;

    let shader = gpu.shader::<(Town,)>(ADVANCE, 0)?;
    let group = shader.bind_group((&device,))?;
    for _ in 0..3 {
        gpu.flush()?;
        shade(&gpu, &shader, &Default::default(), &group);
        town.agents[0].advance();
        assert_wants_variants(&device, &town, 0)?;
    }
    assert_eq!(device.download()?, town);
    Ok(())
}

#[test]
fn a_write_waits_for_variants_only_after_a_kernel_may_have_changed_them() -> Result<()> {
    let gpu = own_gpu();
    let device = gpu.upload(&Town::random(&mut Rng::with_seed(5), 3))?;
    let step = gpu.kernel::<(Town,)>(ADVANCE, "step")?;
    let waits_of_two_writes = |mayor| {
        let profiler = gpu.profile();
        (0..2).try_for_each(|_| device.view(at![mayor]).write(&mayor))?;
        profiler.finish().map(|profile| profile.waits)
    };
    assert_eq!(waits_of_two_writes(None)?, 0);
    step.run(3, (&device,))?;
    assert_eq!(waits_of_two_writes(Some(1))?, 1);
    Ok(())
}

#[test]
fn a_loop_sees_a_variant_that_changes_under_it() {
    let source = "
        fn fill(v: Vec<Option<Vec<u32>>>) { v[0] = Some(array(1, 2, 3, 4, 5)); }
        fn main(i: u32, v: Vec<Option<Vec<u32>>>) {
            for (var k = 0u; k < v.len + 4; k++) {
                if k == 0 { fill(v); }
                v[0].value[k] *= 2;
            }
        }";
    assert_eq!(apply(&vec![None::<[u32; 5]>], 1, source), [Some([2, 4, 6, 8, 10])]);
}

#[test]
fn generic_enums_and_nested_options_are_made_as_the_type_that_is_expected() {
    #[derive(DeviceDeep, Clone, Debug, PartialEq)]
    enum Either<A, B> {
        Left(A),
        Right(B),
    }
    type Both = (Either<u32, Option<Option<()>>>, Either<State, char>);
    let source =
        "fn main(i: u32, v: Vec<Tuple<Either<u32, Option<Option<Tuple>>>, Either<State, char>>>) {
        v[0] = Tuple(Either_Right(Some(Some())), Either_Left(State_Waiting(Some(7))));
        var named = Either_Left<State, char>(State_Moving());
        named.Left._0.Moving.goal.y = 4;
        v[1]._1 = named;
        v[1]._0 = Either_Right(Some(None));
    }";
    let moving = State::Moving { goal: [0.0, 4.0], speed: 0 };
    let expected: [Both; 2] = [
        (Either::Right(Some(Some(()))), Either::Left(State::Waiting(Some(7)))),
        (Either::Right(Some(None)), Either::Left(moving)),
    ];
    let before: Both = (Either::Left(1), Either::Right('x'));
    assert_eq!(apply(&vec![before; 2], 1, source), expected);
}
