//! The README and the pages of `docs/`, as doc tests. The library is `usm-core`.

macro_rules! pages {
    ($($name:ident: $file:literal,)*) => {$(
        #[cfg(doctest)]
        #[doc = include_str!($file)]
        mod $name {}
    )*};
}

pages! {
    readme: "../README.md",
    algorithms: "../docs/algorithms.md",
    application: "../docs/application.md",
    arrow: "../docs/arrow.md",
    asynchronous: "../docs/async.md",
    cuda_sycl: "../docs/cuda-sycl.md",
    debugging: "../docs/debugging.md",
    kernels: "../docs/kernels.md",
    limits: "../docs/limits.md",
    shape: "../docs/shape.md",
    types: "../docs/types.md",
    values: "../docs/values.md",
    views: "../docs/views.md",
}
