//! What the ranks say to each other, in such a way that none waits for one that has failed.
//!
//! Every call starts by agreeing whether any rank has failed. One that has makes just that agreement, in
//! [`Ranks::run`], and so meets the others at their next call, whichever that is.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Result, anyhow};
use glam::Vec3;
use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Root, Source};

/// The error of the first rank that failed, as all have been told it.
#[derive(Debug)]
pub struct Failure {
    rank: i32,
    message: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rank {} failed: {}", self.rank, self.message)
    }
}

impl std::error::Error for Failure {}

pub struct Ranks {
    world: SimpleCommunicator,
    pub rank: u32,
    pub count: u32,
    /// Its rank among those on this machine.
    pub local: usize,
}

impl Ranks {
    pub fn new(world: SimpleCommunicator) -> Self {
        let (rank, count) = (world.rank(), world.size());
        let local = world.split_shared(rank).rank() as usize;
        Self { world, rank: rank as u32, count: count as u32, local }
    }

    /// Runs `work`. If that fails or panics on any rank, this gives the same error on all.
    pub fn run(&self, work: impl FnOnce() -> Result<()>) -> Result<(), Failure> {
        match catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(anyhow!("it panicked"))) {
            Ok(()) => self.agree(None),
            Err(error) => {
                error.downcast().map_or_else(|own| self.agree(Some(format!("{own:#}"))), Err)
            }
        }
    }

    fn agree(&self, own_error: Option<String>) -> Result<(), Failure> {
        let (own, mut rank) = (own_error.as_ref().map_or(i32::MAX, |_| self.world.rank()), 0);
        self.world.all_reduce_into(&own, &mut rank, SystemOperation::min());
        if rank == i32::MAX {
            return Ok(());
        }
        let (failed, mut text) =
            (self.world.process_at_rank(rank), own_error.unwrap_or_default().into_bytes());
        let mut len = text.len();
        failed.broadcast_into(&mut len);
        text.resize(len, 0);
        failed.broadcast_into(&mut text[..]);
        Err(Failure { rank, message: String::from_utf8_lossy(&text).into() })
    }

    /// The ranks before and after this one, without repeats and without itself.
    pub fn neighbours(&self) -> Vec<u32> {
        let sides = [self.count - 1, 1].into_iter().take(self.count as usize - 1);
        sides.map(|step| (self.rank + step) % self.count).collect()
    }

    /// Sends a list to each of the [neighbours](Self::neighbours), and gives what they sent, end to end.
    pub fn exchange(&self, outgoing: &[Vec<Vec3>]) -> Result<Vec<Vec3>> {
        self.agree(None)?;
        let outgoing: Vec<Vec<f32>> =
            outgoing.iter().map(|list| list.iter().flat_map(Vec3::to_array).collect()).collect();
        let peers: Vec<_> = self
            .neighbours()
            .into_iter()
            .map(|rank| self.world.process_at_rank(rank as i32))
            .collect();
        let mut incoming = Vec::new();
        mpi::request::scope(|scope| {
            let sends: Vec<_> = peers
                .iter()
                .zip(&outgoing)
                .map(|(peer, list)| peer.immediate_send(scope, &list[..]))
                .collect();
            for peer in &peers {
                incoming.extend(peer.receive_vec::<f32>().0.chunks_exact(3).map(Vec3::from_slice));
            }
            sends.into_iter().for_each(|send| send.wait_without_status());
        });
        Ok(incoming)
    }

    /// Adds up each number over all the ranks.
    pub fn sum<const N: usize>(&self, own: [f64; N]) -> Result<[f64; N]> {
        self.agree(None)?;
        let mut sums = [0.0; N];
        self.world.all_reduce_into(&own[..], &mut sums[..], SystemOperation::sum());
        Ok(sums)
    }
}
