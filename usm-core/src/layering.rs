//! Checks the structure of this crate's source, as docs/architecture.md states it.
//!
//! An *import* is any path that starts with `crate`, `super` or a child module. It is followed through
//! re-exports to the file that defines the name. Test code and the bodies of macros are not looked at.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use syn::visit::{self, Visit};
use syn::{Item, UseTree};

/// From the bottom. The files beside these folders lie beneath them all.
const LAYERS: [&str; 7] = ["schema", "path", "host", "compiler", "runtime", "store", "api"];

/// The layers, and crates, that a layer may not use although they lie beneath it.
fn excluded_from(layer: &str) -> &'static [&'static str] {
    match layer {
        "schema" | "path" | "host" => &["wgpu", "naga"],
        "compiler" => &["host"],
        // Of `path` it has the keys of its pipelines, whose types it does not look at.
        "runtime" => &["schema", "host"],
        _ => &[],
    }
}

/// A path from the crate's root, as in `["store", "call"]`.
type ItemPath = Vec<String>;

/// What one file says.
#[derive(Default)]
struct SourceFile {
    /// The paths that it imports, as written.
    imports: Vec<ItemPath>,
    /// For each name that its `use` items bring into scope, the path as written.
    aliases: BTreeMap<String, ItemPath>,
    /// The modules that it takes every name from.
    globs: Vec<ItemPath>,
    names: BTreeSet<String>,
    types: Vec<String>,
    /// The types that it has an inherent `impl` for.
    extended: Vec<String>,
}

impl SourceFile {
    fn add_use(&mut self, tree: &UseTree, mut path: ItemPath, is_import: bool) {
        let (name, alias) = match tree {
            UseTree::Path(tree) => {
                path.push(tree.ident.to_string());
                return self.add_use(&tree.tree, path, is_import);
            }
            UseTree::Group(group) => {
                return group
                    .items
                    .iter()
                    .for_each(|tree| self.add_use(tree, path.clone(), is_import));
            }
            UseTree::Glob(_) => return self.globs.push(path),
            UseTree::Name(tree) => (&tree.ident, None),
            UseTree::Rename(tree) => (&tree.ident, Some(tree.rename.to_string())),
        };
        if name != "self" {
            path.push(name.to_string());
        }
        if is_import {
            self.imports.push(path.clone());
        }
        self.aliases.insert(alias.unwrap_or_else(|| path[path.len() - 1].clone()), path);
    }
}

impl Visit<'_> for SourceFile {
    fn visit_item(&mut self, item: &Item) {
        match item {
            // Inline modules are tests, or `__private`, which only re-exports.
            Item::Mod(_) => return,
            Item::Use(item) => {
                let is_import = matches!(item.vis, syn::Visibility::Inherited);
                return self.add_use(&item.tree, Vec::new(), is_import);
            }
            Item::Struct(syn::ItemStruct { ident, .. })
            | Item::Enum(syn::ItemEnum { ident, .. })
            | Item::Trait(syn::ItemTrait { ident, .. })
            | Item::Type(syn::ItemType { ident, .. }) => {
                self.types.push(ident.to_string());
                self.names.insert(ident.to_string());
            }
            Item::Const(syn::ItemConst { ident, .. })
            | Item::Fn(syn::ItemFn { sig: syn::Signature { ident, .. }, .. }) => {
                self.names.insert(ident.to_string());
            }
            Item::Impl(item) if item.trait_.is_none() => {
                if let syn::Type::Path(ty) = &*item.self_ty {
                    self.extended
                        .extend(ty.path.segments.last().map(|name| name.ident.to_string()));
                }
            }
            _ => {}
        }
        visit::visit_item(self, item);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.imports.push(path.segments.iter().map(|name| name.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

/// Every file, by the path of its module.
struct SourceTree(BTreeMap<ItemPath, SourceFile>);

impl SourceTree {
    fn parse<'a>(files: impl IntoIterator<Item = (&'a Path, &'a str)>) -> Self {
        let parse = |(path, text): (&Path, &str)| {
            let path = path.with_extension("");
            let names = path.iter().map(|name| name.to_string_lossy().into_owned());
            let module = names.filter(|name| name != "mod" && name != "lib").collect();
            let mut file = SourceFile::default();
            file.visit_file(&syn::parse_file(text).unwrap());
            (module, file)
        };
        Self(files.into_iter().map(parse).collect())
    }

    /// The file that defines what `path` names within `module`, unless that is another crate's.
    fn resolve(&self, module: &[String], path: &[String]) -> Option<ItemPath> {
        let Some((name, rest)) = path.split_first() else { return Some(module.to_vec()) };
        let file = &self.0[module];
        let child = [module, &path[..1]].concat();
        match name.as_str() {
            "crate" => self.resolve_within(&[], rest),
            "super" => self.resolve_within(&module[..module.len() - 1], rest),
            "self" => self.resolve_within(module, rest),
            _ if self.0.contains_key(&child) => self.resolve_within(&child, rest),
            _ => {
                // `use name;` re-exports a macro of this file, or names another crate.
                let alias = file.aliases.get(name).filter(|alias| alias[0] != *name)?;
                self.resolve(module, &[alias, rest].concat())
            }
        }
    }

    /// The same for a `path` that is known to be an item of `module`, or to start with one.
    fn resolve_within(&self, module: &[String], path: &[String]) -> Option<ItemPath> {
        let file = &self.0[module];
        let Some(name) = path.first().filter(|name| !file.names.contains(*name)) else {
            return Some(module.to_vec());
        };
        let globbed = file.globs.iter().filter_map(|glob| self.resolve(module, glob));
        let mut globbed = globbed.filter(|other| self.0[other].names.contains(name));
        let is_foreign = file.aliases.get(name).is_some_and(|alias| alias.len() > 1);
        // What is left was defined by a macro.
        let own = || (!is_foreign).then(|| module.to_vec());
        self.resolve(module, path).or_else(|| globbed.next()).or_else(own)
    }

    fn imports_of(&self, module: &ItemPath) -> BTreeSet<ItemPath> {
        let imports = self.0[module].imports.iter().filter_map(|path| self.resolve(module, path));
        imports.filter(|other| other != module).collect()
    }

    /// Everything that breaks a rule, in words.
    fn violations(&self) -> Vec<String> {
        let mut found = Vec::new();
        let mut definitions = BTreeMap::new();
        for (module, file) in &self.0 {
            for name in &file.types {
                if let Some(other) = definitions.insert(name, module) {
                    found.push(format!(
                        "`{name}` is defined in {} and in {}",
                        show(other),
                        show(module)
                    ));
                }
            }
        }
        for (module, file) in &self.0 {
            let name = show(module);
            let imports = self.imports_of(module);
            for other in imports.iter().filter(|other| rank(other) > rank(module)) {
                found.push(format!("{name} imports {}, which lies above it", show(other)));
            }
            let used: BTreeSet<_> =
                imports.iter().chain(&file.imports).filter_map(|path| path.first()).collect();
            for excluded in excluded_from(module.first().map_or("", String::as_str)) {
                if used.iter().any(|used| used == excluded) {
                    found.push(format!("{name} may not use `{excluded}`"));
                }
            }
            // Such methods could be called from the type's own layer with no import.
            for ty in &file.extended {
                if definitions.get(ty).is_some_and(|other| rank(other) != rank(module)) {
                    found.push(format!("{name} adds methods to `{ty}`, of another layer"));
                }
            }
        }
        found.extend(self.circle().map(|files| format!("a circle of imports: {files}")));
        found
    }

    fn circle(&self) -> Option<String> {
        let mut left: BTreeMap<_, _> =
            self.0.keys().map(|key| (key, self.imports_of(key))).collect();
        // Take away the files that import none that are left. Each that remains leads to a circle.
        while let Some(&leaf) =
            left.keys().find(|key| left[*key].iter().all(|other| !left.contains_key(other)))
        {
            left.remove(leaf);
        }
        let mut walk = vec![*left.keys().next()?];
        loop {
            let next = left[walk[walk.len() - 1]].iter().find(|other| left.contains_key(other))?;
            let start = walk.iter().position(|seen| *seen == next);
            walk.push(next);
            if let Some(start) = start {
                return Some(
                    walk[start..].iter().map(|file| show(file)).collect::<Vec<_>>().join(" -> "),
                );
            }
        }
    }
}

/// The position of a module's layer, or `None` for what lies beneath them all.
fn rank(module: &[String]) -> Option<usize> {
    LAYERS.iter().position(|layer| module.first().is_some_and(|name| name == layer))
}

fn show(module: &[String]) -> String {
    module.join("::")
}

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.flat_map(|path| if path.is_dir() { rust_files(&path) } else { vec![path] });
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

#[test]
fn imports_point_one_way_and_each_type_name_is_defined_once() {
    let root = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src"));
    let paths = rust_files(root);
    let texts: Vec<_> = paths.iter().map(|path| fs::read_to_string(path).unwrap()).collect();
    let paths = paths.iter().map(|path| path.strip_prefix(root).unwrap());
    let tree = SourceTree::parse(paths.zip(texts.iter().map(String::as_str)));
    assert!(LAYERS.iter().all(|layer| tree.0.contains_key(&[layer.to_string()][..])));
    let violations = tree.violations();
    assert!(violations.is_empty(), "{}", violations.join("\n"));
}

#[test]
fn each_kind_of_violation_is_found() {
    let files = [
        ("lib.rs", "pub use api::Gpu;"),
        ("api/mod.rs", "pub struct Gpu; struct Row; impl crate::schema::Ty {}"),
        ("schema/mod.rs", "pub use ty::*; pub use row::Row;"),
        ("schema/ty.rs", "use super::Row; pub struct Ty(wgpu::Buffer);"),
        ("schema/row.rs", "pub struct Row(super::Ty); #[cfg(test)] mod tests { use crate::Gpu; }"),
        ("runtime/mod.rs", "use crate::{Gpu, schema::Ty};"),
    ];
    let tree = SourceTree::parse(files.map(|(path, text)| (Path::new(path), text)));
    let expected = [
        "`Row` is defined in api and in schema::row",
        "api adds methods to `Ty`, of another layer",
        "runtime imports api, which lies above it",
        "runtime may not use `schema`",
        "schema::ty may not use `wgpu`",
        "a circle of imports: schema::ty -> schema::row -> schema::ty",
    ];
    assert_eq!(tree.violations(), expected);
}
