//! Plain one-thread versions of the algorithms, against which the device's results are checked.

use std::collections::VecDeque;
use std::fmt::Display;

use anyhow::{Result, bail, ensure};

use super::device::{Components, DAMPING, UNREACHED};
use super::edges::Edges;

/// The relative error that a rank may have; the device works in `f32`.
const RANK_TOLERANCE: f64 = 1e-4;

pub fn check_search(edges: &Edges, source: u32, found: &[u32]) -> Result<()> {
    let out = edges.lists(edges.arcs.iter().copied());
    let mut depths = vec![UNREACHED; out.len()];
    flood(&out, &mut depths, source, 0, 1);
    compare(edges, "depth", found, &depths, |a, b| a == b)
}

pub fn check_page_rank(edges: &Edges, iterations: usize, found: &[f32]) -> Result<()> {
    let out = edges.lists(edges.arcs.iter().copied());
    let n = out.len() as f64;
    let mut ranks = vec![1.0 / n; out.len()];
    for _ in 0..iterations {
        let sinks = out.iter().zip(&ranks).filter(|(list, _)| list.is_empty());
        let stranded: f64 = sinks.map(|(_, rank)| rank).sum();
        let mut next = vec![(1.0 - DAMPING + DAMPING * stranded) / n; out.len()];
        for (list, rank) in out.iter().zip(ranks) {
            for &to in list {
                next[to as usize] += DAMPING * rank / list.len() as f64;
            }
        }
        ranks = next;
    }
    compare(edges, "rank", found, &ranks, |a, b| (f64::from(a) - b).abs() <= RANK_TOLERANCE * b)
}

pub fn check_components(edges: &Edges, found: &Components) -> Result<()> {
    let neighbours = edges.lists(edges.both_ways());
    let mut leaders = vec![UNREACHED; neighbours.len()];
    let mut largest = 0;
    for node in 0..neighbours.len() as u32 {
        if leaders[node as usize] == UNREACHED {
            largest = largest.max(flood(&neighbours, &mut leaders, node, node, 0));
        }
    }
    compare(edges, "leader", &found.leaders, &leaders, |a, b| a == b)?;
    same("the largest component", found.largest.into(), largest)
}

pub fn check_triangles(edges: &Edges, found: u64) -> Result<()> {
    let neighbours = edges.lists(edges.both_ways());
    let mut next_to = vec![usize::MAX; neighbours.len()];
    let mut sides = 0;
    for (a, list) in neighbours.iter().enumerate() {
        for &b in list {
            next_to[b as usize] = a;
        }
        // Each edge is taken from the end that leaves the shorter list to scan.
        for &b in list {
            let other = &neighbours[b as usize];
            if (other.len(), b as usize) < (list.len(), a) {
                sides += other.iter().filter(|&&c| next_to[c as usize] == a).count() as u64;
            }
        }
    }
    same("the number of triangles", found, sides / 3)
}

/// Marks what `start` reaches, breadth first: `start` with `mark`, and each level with `step`
/// more. Returns the number of nodes marked.
fn flood(lists: &[Vec<u32>], marks: &mut [u32], start: u32, mark: u32, step: u32) -> u64 {
    marks[start as usize] = mark;
    let mut queue = VecDeque::from([start as usize]);
    let mut count = 0;
    while let Some(node) = queue.pop_front() {
        count += 1;
        for &next in &lists[node] {
            if marks[next as usize] == UNREACHED {
                marks[next as usize] = marks[node] + step;
                queue.push_back(next as usize);
            }
        }
    }
    count
}

fn compare<A: Copy + Display, B: Copy + Display>(
    edges: &Edges,
    what: &str,
    device: &[A],
    cpu: &[B],
    agree: impl Fn(A, B) -> bool,
) -> Result<()> {
    same("the number of nodes", device.len() as u64, cpu.len() as u64)?;
    for (node, (&a, &b)) in device.iter().zip(cpu).enumerate() {
        if !agree(a, b) {
            let id = edges.name(node);
            bail!("the {what} of id {id} is {a} on the device but {b} on the CPU");
        }
    }
    Ok(())
}

fn same(what: &str, device: u64, cpu: u64) -> Result<()> {
    ensure!(device == cpu, "{what} is {device} on the device but {cpu} on the CPU");
    Ok(())
}
