//! Batching: tasks join the open batch in program order, and a bounded number of batches are in flight.
//!
//! Creating a bind group for each run would cost more than many runs do. So all batches bind the same
//! uniform buffer and the same fault buffer, and bind groups are cached. Each batch in flight borrows a
//! pair of mapped buffers, which fill the first at its start and read the second at its end:
//!
//! ```text
//! copy    the batch's mapped uniforms -> the uniform buffer
//! copy    the watches -> the batch's readback buffer           only if it collects them
//!         the commands: dispatches, copies and clears
//! copy    the fault buffer -> the batch's readback buffer      with the proof that the batch ran
//! clear   the fault buffer
//! ```
//!
//! Unlike wgpu's `write_buffer`, that allocates nothing, so running out of memory cannot lose the device.
//!
//! The files follow a batch's life: [`state`] defines the queue, [`push`] fills its open [`batch`],
//! [`submit`] sends that to the device, and [`retire`] reads what comes back.

mod batch;
mod push;
mod retire;
mod state;
mod submit;

pub(super) use state::Queue;
