//! Describing a type that leaves no trace on the device.

use crate::host::DeviceDeep;
use crate::schema::{Registry, TypeInfo, TypeKind};

/// Describes a type that is laid out as a `T`, and that kernels see as one.
pub(super) fn laid_out_as<T: DeviceDeep>(registry: &mut Registry) -> TypeInfo {
    TypeInfo::new(TypeKind::Wrap { inner: T::deep_type(registry) })
}
