//! `prepare_async`: filling the caches that the calls on a view would otherwise wait to fill.

use super::raw_view::RawView;
use crate::Result;
use crate::schema::Plan;

impl RawView<'_> {
    /// Learns all that `len`, `write`, `fill` and a kernel need to know of the view, which selects a value of the
    /// root type of `plan`.
    pub async fn prepare(&self, plan: &'static Plan) -> Result<()> {
        self.len().await?;
        let resolved = self.resolve().await?;
        let shape = self.current_shape(&resolved, plan).await?;
        let mut resolver = self.resolver().await?;
        resolver.without_repeats(&resolved, shape.values()).await?;
        if plan.root.has_spelling() && plan.root.has_only_scalars() {
            let numbers = resolver.resolve_lists(&self.path, usize::MAX).await?;
            resolver.leaves(&numbers).await?;
        }
        Ok(())
    }
}
