//! Compiling one of usm's own kernels on first use, and starting it.

use bytemuck::Pod;

use crate::Result;
use crate::compiler::{CompileGoal, EntryKind, Program, SourceText};
use crate::host::{DeviceDeep, describe};
use crate::path::RootKind;
use crate::runtime::{Context, OwnKernelKey, Storage, Work, grid};
use crate::store::call::Call;

/// The first words of a storage.
pub(in crate::store) type BoundWords<'a> = (&'a Storage, u32);

pub(super) struct OwnKernel<'a> {
    /// The function.
    pub name: &'static str,
    /// Values for the constants that the source leaves undeclared. `THREADS`, the size of a workgroup,
    /// is always declared. With the name, they must determine the source.
    pub constants: &'a [(&'static str, u32)],
    /// Called only when the kernel is compiled.
    pub source: &'a dyn Fn() -> String,
}

/// The dispatches that give each of these `blocks` a workgroup: how many blocks each skips, and how many it has.
pub(super) fn dispatches(context: &Context, blocks: u32) -> impl Iterator<Item = (u32, u32)> {
    let max = context.driver.limits.max_compute_workgroups_per_dimension;
    (0..blocks).step_by(max as usize).map(move |skipped| (skipped, max.min(blocks - skipped)))
}

impl OwnKernel<'_> {
    /// Adds to `work` a run for `count` indices; or, for a `@compute` function, that many workgroups.
    pub fn run(
        &self,
        context: &Context,
        work: &mut Work,
        call: &Call<'_>,
        count: u32,
    ) -> Result<()> {
        if count == 0 {
            return Ok(());
        }
        let key = OwnKernelKey { name: self.name, constants: self.constants.into() };
        let kernel = context.own_kernel(key, || self.compile(context, call))?;
        let max_groups = context.driver.limits.max_compute_workgroups_per_dimension;
        let grids = match kernel.program.entry_kinds().next() {
            Some(EntryKind::Compute) => grid::exactly([count, 1, 1], max_groups)?,
            _ => grid::cover(&[count as usize], context.target.workgroup, max_groups)?,
        };
        let pipeline = kernel.pipeline(&context.driver, &call.key)?;
        call.launch(work, &kernel.program, &pipeline, &grids);
        Ok(())
    }

    /// The same for a kernel that takes `args`, and then each of the `storages` as a `Vec<u32>`.
    pub fn run_on(
        &self,
        context: &Context,
        work: &mut Work,
        args: &(impl DeviceDeep + Pod),
        storages: &[BoundWords<'_>],
        count: u32,
    ) -> Result<()> {
        self.run(context, work, &Self::call(args, storages), count)
    }

    /// The same with no bounds checks of usm's, for a kernel that they slow down.
    pub fn run_trusted(
        &self,
        context: &Context,
        work: &mut Work,
        args: &(impl DeviceDeep + Pod),
        storages: &[BoundWords<'_>],
        count: u32,
    ) -> Result<()> {
        let mut call = Self::call(args, storages);
        call.key.trusted = true;
        self.run(context, work, &call, count)
    }

    fn call<'a>(args: &(impl DeviceDeep + Pod), storages: &[BoundWords<'a>]) -> Call<'a> {
        let mut call = Call::default();
        call.add_plain(args);
        storages.iter().for_each(|&(storage, words)| call.add_words(storage, words));
        call
    }

    fn compile(&self, context: &Context, call: &Call<'_>) -> Result<Program> {
        let mut source = (self.source)();
        for (name, value) in self.constants.iter().chain([&("THREADS", context.target.workgroup)]) {
            source += &format!("const {name} = {value}u;\n");
        }
        let types = call.key.roots.iter().map(|root| match root.kind {
            RootKind::Whole => root.ty,
            _ => describe::<Vec<u32>>(),
        });
        let (source, goal) = (SourceText::unnamed(&source), CompileGoal::Kernel(self.name));
        let mut program = Program::new(source, types.collect(), goal, context.target.clone())?;
        program.is_own = true;
        Ok(program)
    }
}
