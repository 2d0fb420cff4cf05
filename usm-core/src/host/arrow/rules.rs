//! What a map, a grid or a graph needs beyond valid lists. Each function takes the bytes of one decoded value.

use std::cmp::Ordering;

use super::form::{Form, FormKind, MapForm};
use super::misfit::{Fitted, Misfit};
use super::numbers::integer;
use super::rows::{DecodedRows, header, put_word, word};
use crate::schema::TypeFlags;

impl DecodedRows {
    /// Puts the entries in the order of their keys.
    pub(super) fn sort_map(&mut self, map: &MapForm, part: &[u8]) -> Fitted {
        let (keys, len) = (map.keys.elements(), header(part).len());
        let key = |n: usize| &self.list(keys, part)[n * keys.row.bytes..];
        let compare = |one: usize, other: usize| self.compare(&keys.row, key(one), key(other));
        if (1..len).all(|n| compare(n - 1, n).is_lt()) {
            return Ok(());
        }
        let mut order: Vec<_> = (0..len).collect();
        order.sort_by(|&one, &other| compare(one, other));
        if let Some(&[first, again]) =
            order.array_windows().find(|[one, other]| compare(*one, *other).is_eq())
        {
            return Err(Misfit::at(again, format!("its key is the same as that of entry {first}"))
                .in_lists([len]));
        }
        for list in map.lists() {
            let (rows, part) = (list.elements(), &part[list.offset..]);
            let (old, bytes) = (self.list(rows, part).to_vec(), rows.row.bytes);
            let table: &mut [u8] = bytemuck::cast_slice_mut(&mut self.tables[rows.table]);
            for (row, &from) in header(part).zip(&order) {
                table[row * bytes..][..bytes].copy_from_slice(&old[from * bytes..][..bytes]);
            }
        }
        Ok(())
    }

    /// The order of two keys, which is that of [`PlainKey`](crate::host::PlainKey).
    fn compare(&self, form: &Form, one: &[u8], other: &[u8]) -> Ordering {
        let by = |part: &Form, at: usize| self.compare(part, &one[at..], &other[at..]);
        let by_tag = || word(one, 0).cmp(&word(other, 0));
        let unequal = match &form.kind {
            FormKind::Scalar(scalar) => {
                let number =
                    |part: &[u8]| integer(&part[..scalar.bytes() as usize], scalar.is_signed());
                Some(number(one).cmp(&number(other)))
            }
            FormKind::Text(bytes) => Some(self.list(bytes, one).cmp(self.list(bytes, other))),
            FormKind::Array(element, len) => {
                (0..*len).map(|n| by(element, n * element.bytes)).find(|it| it.is_ne())
            }
            FormKind::Struct(fields) => {
                fields.iter().map(|(_, it)| by(it, it.offset)).find(|it| it.is_ne())
            }
            // The value of a `None` is zeros.
            FormKind::Option(value) => Some(by_tag().then_with(|| by(value, value.offset))),
            FormKind::Enum(variants) => {
                let variant = variants.get(word(one, 0) as usize);
                variant.map(|(_, variant)| by_tag().then_with(|| by(variant, variant.offset)))
            }
            _ => unreachable!("a key is plain, or a string"),
        };
        unequal.unwrap_or(Ordering::Equal)
    }

    /// Stores the length of each axis after the header of a grid's `lists`. Those of one axis lie side by side.
    pub(super) fn measure_grid(&self, mut lists: &Form, axes: usize, part: &mut [u8]) -> Fitted {
        let mut rows = header(part);
        let mut shape = vec![rows.len()];
        for _ in 1..axes {
            let headers = &self.bytes(lists.elements().table)[8 * rows.start..8 * rows.end];
            let first = headers.chunks(8).map(header).next().unwrap_or_default();
            if let Some((n, uneven)) =
                headers.chunks(8).map(header).enumerate().find(|it| it.1.len() != first.len())
            {
                let problem = format!(
                    "an array's rows must have one length, and these have {} and {}",
                    first.len(),
                    uneven.len()
                );
                return Err(Misfit::at(n / (rows.len() / shape[0]), problem).in_lists([shape[0]]));
            }
            shape.push(first.len());
            rows = first.start..first.start + rows.len() * first.len();
            lists = &lists.elements().row;
        }
        shape.into_iter().enumerate().for_each(|(axis, len)| put_word(part, 2 + axis, len));
        Ok(())
    }

    /// Fails unless each edge joins two nodes, and each node lists just its own edges.
    pub(super) fn check_graph(&self, form: &Form, part: &[u8]) -> Fitted {
        let (nodes, edges) = (field(form, "nodes"), field(form, "edges"));
        let (node, edge) = (&nodes.elements().row, &edges.elements().row);
        let own = field(node, "edges");
        let nodes = self.list(nodes.elements(), &part[nodes.offset..]).chunks(node.bytes);
        let mut unseen: Vec<_> =
            nodes.map(|node| self.list(own.elements(), &node[own.offset..])).collect();
        let (count, edges) =
            (unseen.len(), self.list(edges.elements(), &part[edges.offset..]).chunks(edge.bytes));
        let unlisted = |node| {
            let problem = "its `edges` are not the ascending indices of the edges that it has";
            Misfit::at(node, problem).in_lists([count]).in_field("nodes")
        };
        for (n, edge) in edges.enumerate() {
            let [source, target] = [0, 1].map(|end| word(edge, end) as usize);
            if source.max(target) >= count {
                let problem = format!("it joins {source} to {target}, and there are {count} nodes");
                return Err(Misfit::at(n, problem).in_lists([n + 1]).in_field("edges"));
            }
            let other = (form.ty.is(TypeFlags::UNDIRECTED) && source != target).then_some(target);
            for node in std::iter::once(source).chain(other) {
                unseen[node] = unseen[node]
                    .strip_prefix(&(n as u32).to_le_bytes())
                    .ok_or_else(|| unlisted(node))?;
            }
        }
        unseen.iter().position(|rest| !rest.is_empty()).map_or(Ok(()), |node| Err(unlisted(node)))
    }
}

fn field<'a>(form: &'a Form, name: &str) -> &'a Form {
    let FormKind::Struct(fields) = &form.kind else {
        unreachable!("a graph and its nodes are structs")
    };
    &fields.iter().find(|field| field.0 == name).expect("they have these fields").1
}
