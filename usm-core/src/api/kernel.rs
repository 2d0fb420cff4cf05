//! A kernel, and the ways to start it.
#![allow(private_interfaces, reason = "the trait is sealed")]

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::View;
use super::argument::{Arguments, CallSite, Signature, fits_uniforms, resolve_views};
use super::view::PREPARE;
use crate::compiler::SourceText;
use crate::host::{DeviceDeep, describe};
use crate::path::Reduce;
use crate::runtime::Context;
use crate::store::{ArrivedArgument, Counted, Launch, RawKernel};
use crate::{Diagnostic, Result, Sealed};

/// A WGSL function, checked against the Rust types `S` of its arguments.
/// [`Gpu::kernel`](crate::Gpu::kernel) makes one.
///
/// | An argument of type `T` | Effect |
/// |---|---|
/// | `&DeviceBox<T>`, `&mut DeviceBox<T>`, `View<T>`, `&View<T>` | used in place |
/// | `&mut Shared<T>` | used in place, after uploading what the host changed |
/// | `&mut T`, or `&mut [E]` for `Vec<E>` | uploaded, and written back before the call returns |
/// | `T`, `&T`, or `&[E]` for `Vec<E>` | uploaded; an error if the kernel can store through it |
///
/// Of a host value, only the fields that the kernel may touch are uploaded.
///
/// A call that fails changes nothing. A fault is reported by the next read of an argument.
///
/// A function that calls `push`, `remove` or `clear` *edits* an argument, which must then be one of the `&mut`
/// forms. Such a call waits for the device. If it fails or faults, it returns that error with the function's
/// stores made, and none of its edits.
///
/// An `_async` call that is dropped part way has made all of its change or none. For that, one that waits copies the
/// columns of boxes that the function stores to.
pub struct Kernel<S> {
    raw: RawKernel,
    signature: PhantomData<fn(S)>,
}

impl<S: Signature> Kernel<S> {
    pub(super) async fn new(
        context: &Arc<Context>,
        source: SourceText,
        function: &str,
    ) -> Result<Self> {
        let raw = RawKernel::new(context, source, function, S::types(Sealed)).await?;
        Ok(Self { raw, signature: PhantomData })
    }

    /// Calls the function once for each index below `count`, and returns without waiting unless it edits.
    ///
    /// It fails if `count` has other axes than the function's index, or if that is an entry point.
    pub fn run(&self, count: impl Count, arguments: impl Arguments<S>) -> Result<()> {
        self.raw.context.block_on("`run_async`", self.run_async(count, arguments))
    }

    /// As [`run`](Self::run), without blocking.
    pub async fn run_async(&self, count: impl Count, arguments: impl Arguments<S>) -> Result<()> {
        let count = count.counted(Sealed);
        self.start(Some(&self.raw.over_count(count).await?), arguments).await
    }

    /// Calls the function once for each inner element of `rows`, spread evenly over the device. Its
    /// index is a `vec2u`: the place in the row, and the row.
    pub fn run_ragged<T: DeviceDeep>(
        &self,
        rows: &View<'_, Vec<Vec<T>>>,
        arguments: impl Arguments<S>,
    ) -> Result<()> {
        self.raw.context.block_on("`run_ragged_async`", self.run_ragged_async(rows, arguments))
    }

    /// As [`run_ragged`](Self::run_ragged), without blocking.
    pub async fn run_ragged_async<T: DeviceDeep>(
        &self,
        rows: &View<'_, Vec<Vec<T>>>,
        arguments: impl Arguments<S>,
    ) -> Result<()> {
        self.start(Some(&self.raw.over_ragged(&rows.raw).await?), arguments).await
    }

    /// Calls the function once for each value of a struct or an enum that the first argument is or reaches, and
    /// for a shared one once. The function's first parameter is a handle to that value, in place of an index.
    ///
    /// The order of the calls, and so of their pushes, is unspecified, but the same after the same calls. The
    /// first argument cannot be a view. After a change of its shape, this waits for the device to find the values.
    pub fn run_each(&self, arguments: impl Arguments<S>) -> Result<()> {
        self.raw.context.block_on("`run_each_async`", self.run_each_async(arguments))
    }

    /// As [`run_each`](Self::run_each), without blocking.
    pub async fn run_each_async(&self, arguments: impl Arguments<S>) -> Result<()> {
        self.start(None, arguments).await
    }

    /// Calls the function once for each index below `count`, and combines what it returns into `result`,
    /// without waiting. `N` is a 32- or 64-bit number or a vector, and the function's return type.
    ///
    /// The result is stored when all threads have ended, so it may lie in an argument's box. A fault marks
    /// it as it does an argument. The same input on the same device gives the same bits.
    pub fn reduce<N: DeviceDeep>(
        &self,
        count: usize,
        arguments: impl Arguments<S>,
        reduce: Reduce,
        result: &View<'_, N>,
    ) -> Result<()> {
        self.raw
            .context
            .block_on("`reduce_async`", self.reduce_async(count, arguments, reduce, result))
    }

    /// As [`reduce`](Self::reduce), without blocking.
    pub async fn reduce_async<N: DeviceDeep>(
        &self,
        count: usize,
        arguments: impl Arguments<S>,
        reduce: Reduce,
        result: &View<'_, N>,
    ) -> Result<()> {
        let launch = self.raw.reducing(count, reduce, &result.raw, describe::<N>()).await?;
        self.start(Some(&launch), arguments).await
    }

    /// Calls the function as [`run_ragged`](Self::run_ragged) does, and combines what it returns for each
    /// row as [`reduce`](Self::reduce) does. `results` has an element for each row.
    pub fn reduce_ragged<T: DeviceDeep, N: DeviceDeep>(
        &self,
        rows: &View<'_, Vec<Vec<T>>>,
        arguments: impl Arguments<S>,
        reduce: Reduce,
        results: &View<'_, Vec<N>>,
    ) -> Result<()> {
        let call = self.reduce_ragged_async(rows, arguments, reduce, results);
        self.raw.context.block_on("`reduce_ragged_async`", call)
    }

    /// As [`reduce_ragged`](Self::reduce_ragged), without blocking.
    pub async fn reduce_ragged_async<T: DeviceDeep, N: DeviceDeep>(
        &self,
        rows: &View<'_, Vec<Vec<T>>>,
        arguments: impl Arguments<S>,
        reduce: Reduce,
        results: &View<'_, Vec<N>>,
    ) -> Result<()> {
        let launch =
            self.raw.reducing_ragged(&rows.raw, reduce, &results.raw, describe::<N>()).await?;
        self.start(Some(&launch), arguments).await
    }

    /// Starts a function that is marked `@compute`, in this many workgroups.
    pub fn dispatch(&self, workgroups: [u32; 3], arguments: impl Arguments<S>) -> Result<()> {
        self.raw.context.block_on("`dispatch_async`", self.dispatch_async(workgroups, arguments))
    }

    /// As [`dispatch`](Self::dispatch), without blocking.
    pub async fn dispatch_async(
        &self,
        workgroups: [u32; 3],
        arguments: impl Arguments<S>,
    ) -> Result<()> {
        self.start(Some(&self.raw.over_workgroups(workgroups)?), arguments).await
    }

    /// Puts a [`run`](Self::run) into your encoder. It takes effect when you submit that, and keeps its
    /// arguments alive until then.
    ///
    /// It refuses arguments that need a write-back: `&mut T`, `&mut [E]` and `&mut Shared<T>`. It also
    /// refuses a function that edits.
    pub fn record(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        count: impl Count,
        mut arguments: impl Arguments<S>,
    ) -> Result<()> {
        let launch =
            self.raw.context.block_on(PREPARE, self.raw.over_count(count.counted(Sealed)))?;
        let prepared = arguments.deep_prepare_all(self.call_site(Some("record")))?;
        self.raw.start(&launch, &prepared, Some(encoder))
    }

    /// What compiled, but is likely to be a mistake. Each has also been sent to the `log` crate.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.raw.warnings
    }

    /// The plain WGSL for arguments that are whole boxes, to read. It changes without notice.
    pub fn wgsl(&self) -> &str {
        &self.raw.wgsl
    }

    fn call_site(&self, lending_call: Option<&'static str>) -> CallSite<'_> {
        let (context, kernel) = (&self.raw.context, Some(&self.raw));
        CallSite { context, lending_call, is_inline: fits_uniforms, kernel, position: 0 }
    }

    /// With no `launch`, the threads are those of `run_each`.
    async fn start(
        &self,
        launch: Option<&Launch<'_>>,
        mut arguments: impl Arguments<S>,
    ) -> Result<()> {
        let (context, views) = (&self.raw.context, arguments.deep_views());
        resolve_views(context, &views).await?;
        drop(views);
        let prepared = arguments.deep_prepare_all(self.call_site(None))?;
        if let Some(launch) = launch.filter(|_| !self.raw.waits_for(&prepared)) {
            self.raw.start_when_accepted(launch, &prepared).await?;
            return context.answers().await;
        }
        let arrived = Box::pin(self.raw.run_and_wait(launch, prepared)).await?;
        for ArrivedArgument { position, mut raw_box, columns } in arrived {
            raw_box.write_back(columns, &mut |source| {
                arguments.deep_write_back_one(position, source)
            })?;
        }
        context.answers().await
    }
}

impl<S> fmt::Debug for Kernel<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Kernel").field(&self.raw.name()).finish()
    }
}

/// How many indices a kernel runs for: a `usize`, a `[usize; 2]` or a `[usize; 3]`; or a `&View<u32>`, which the
/// device reads as the run starts.
pub trait Count {
    #[doc(hidden)]
    fn counted(&self, _: Sealed) -> Counted<'_>;
}

impl Count for usize {
    fn counted(&self, _: Sealed) -> Counted<'_> {
        Counted::Indices(std::slice::from_ref(self))
    }
}

macro_rules! counts {
    ($($axes:literal)*) => {$(
        impl Count for [usize; $axes] {
            fn counted(&self, _: Sealed) -> Counted<'_> {
                Counted::Indices(self)
            }
        }
    )*};
}

counts!(2 3);

impl Count for &View<'_, u32> {
    fn counted(&self, _: Sealed) -> Counted<'_> {
        Counted::OnDevice(&self.raw)
    }
}
