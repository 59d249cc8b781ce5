//! Chooses the aliases, distinct numbers and resources of a file from what a dry run has met.
//!
//! Names and numbers inside opaque text are kept, and generated ones steer around them. A kept one changes only if
//! other text uses it for something else, or for nothing.

use std::borrow::Cow;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::{AttrKind, Attribute, Context, DistinctId, OpaqueReference, TypeOrAttr};

type Name = Box<[u8]>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Mention {
    pub value: TypeOrAttr,
    pub role: Role,
}

/// What a mention asks for, weakest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Role {
    /// No alias, as in the properties of an unknown op.
    InPlace,
    /// An alias whose definition may come after the module.
    Deferrable,
    /// An alias that is defined before the module.
    Leading,
}

/// The types and attributes that a dry run has met, in order.
#[derive(Default)]
pub struct Mentions(IndexSet<Mention, FxBuildHasher>);

impl Mentions {
    pub(super) fn add(&mut self, mention: Mention) {
        self.0.insert(mention);
    }
}

pub(super) struct Definition {
    pub name: Name,
    pub value: TypeOrAttr,
    pub deferred: bool,
}

/// The aliases, distinct numbers and resources of one file. The default has none.
#[derive(Default)]
pub struct Aliases {
    /// Each comes after those that it uses.
    pub(super) definitions: Vec<Definition>,
    /// The keys of the resources in use, in the order of the text.
    pub(super) resources: IndexSet<Attribute, FxBuildHasher>,
    /// The definition that each value is printed by.
    printed_by: FxHashMap<TypeOrAttr, usize>,
    /// For the names in opaque text that clash: the old name and the new.
    renamed: FxHashMap<TypeOrAttr, Vec<(Name, Name)>>,
    distinct_numbers: FxHashMap<DistinctId, u64>,
}

/// Everything inside the mentions that depends on the file.
#[derive(Default)]
struct Survey<'a> {
    /// The strongest role of each.
    roles: FxHashMap<TypeOrAttr, Role>,
    /// Those that may get an alias, outermost first.
    aliasable: Vec<TypeOrAttr>,
    kept_names: IndexSet<(&'a [u8], TypeOrAttr), FxBuildHasher>,
    undefined_names: Vec<(u8, &'a [u8])>,
    kept_numbers: IndexSet<DistinctId, FxBuildHasher>,
}

impl<'a> Survey<'a> {
    /// Needs no recursion, since chains of aliases in opaque text have no limit.
    fn add(&mut self, cx: &'a Context, mention: Mention, pending: &mut Vec<Mention>) {
        pending.push(mention);
        while let Some(Mention { value, role }) = pending.pop() {
            if !value.summary(cx).file_dependent || self.roles.get(&value).is_some_and(|&was| was >= role) {
                continue;
            }
            if self.roles.insert(value, role).is_none_or(|was| was == Role::InPlace) && role != Role::InPlace {
                self.aliasable.push(value);
            }
            let first_child = pending.len();
            for (text, reference) in value.opaque_references(cx) {
                match reference {
                    OpaqueReference::Alias(value) => {
                        self.kept_names.insert((text, value));
                        pending.push(Mention { value, role: Role::Leading });
                    }
                    OpaqueReference::Undefined(sigil) => self.undefined_names.push((sigil, text)),
                    OpaqueReference::Distinct(id) => drop(self.kept_numbers.insert(id)),
                    OpaqueReference::Resource(_) => {}
                }
            }
            value.for_each_child(cx, |value| pending.push(Mention { value, role }));
            pending[first_child..].reverse();
        }
    }
}

/// Hands out `stem`, `stem1`, `stem2` and so on, but no name that opaque text uses.
#[derive(Default)]
struct Namer<'a> {
    kept: FxHashMap<(u8, &'a [u8]), Option<TypeOrAttr>>,
    next_suffix: FxHashMap<Name, usize>,
}

impl Namer<'_> {
    fn fresh(&mut self, sigil: u8, stem: &[u8]) -> Name {
        if !self.next_suffix.contains_key(stem) {
            self.next_suffix.insert(stem.into(), 0);
        }
        let suffix = self.next_suffix.get_mut(stem).expect("inserted above");
        loop {
            let mut buffer = itoa::Buffer::new();
            let name = [stem, if *suffix == 0 { b"" } else { buffer.format(*suffix).as_bytes() }].concat();
            *suffix += 1;
            if !self.kept.contains_key(&(sigil, &name[..])) {
                return name.into();
            }
        }
    }
}

impl Aliases {
    /// Names and numbers what the dry runs have met, taken in the order of the text.
    ///
    /// With `local_scope`, only the aliases that opaque text uses are defined.
    pub fn assign(cx: &Context, mentions: impl IntoIterator<Item = Mentions>, local_scope: bool) -> Aliases {
        let mentions: Vec<Mention> = mentions.into_iter().flat_map(|mentions| mentions.0).collect();
        let (mut survey, mut pending) = (Survey::default(), Vec::new());
        mentions.iter().for_each(|&mention| survey.add(cx, mention, &mut pending));
        let mut aliases = Aliases::default();
        aliases.define(cx, &survey, local_scope);
        if survey.roles.keys().any(|&value| needs_numbering(cx, value)) {
            aliases.number(cx, &survey, &mentions);
        }
        aliases
    }

    fn define(&mut self, cx: &Context, survey: &Survey, local_scope: bool) {
        let mut namer = Namer::default();
        namer.kept.extend(survey.undefined_names.iter().map(|&name| (name, None)));
        for &(name, value) in &survey.kept_names {
            namer.kept.entry((value.sigil(), name)).or_insert(Some(value));
        }
        let has_kept_name: FxHashSet<_> = survey.kept_names.iter().map(|&(_, value)| value).collect();
        // Renamed before they are sorted, so that the order is the same when the output is read and written again.
        let mut kept = Vec::new();
        for &(name, value) in &survey.kept_names {
            let mut written = Cow::Borrowed(name);
            if namer.kept[&(value.sigil(), name)] != Some(value) {
                written = namer.fresh(value.sigil(), b"renamed").into_vec().into();
                self.renamed.entry(value).or_default().push((name.into(), written.as_ref().into()));
            }
            kept.push((written, value, None));
        }
        let generated = survey.aliasable.iter().filter(|value| !local_scope && !has_kept_name.contains(value));
        let generated = generated.filter_map(|&value| {
            Some((value.alias_stem(cx)?.as_bytes().into(), value, Some(survey.roles[&value] == Role::Deferrable)))
        });

        let mut wanted: Vec<_> = kept.into_iter().chain(generated).collect();
        wanted.sort_by_cached_key(|(stem, value, _)| {
            (value.summary(cx).alias_rank.max(1), matches!(value, TypeOrAttr::Attr(_)), stem.clone())
        });
        for (stem, value, deferred) in wanted {
            let name = if deferred.is_some() { namer.fresh(value.sigil(), &stem) } else { stem.into() };
            if !local_scope && value.alias_stem(cx).is_some() {
                self.printed_by.entry(value).or_insert(self.definitions.len());
            }
            self.definitions.push(Definition { name, value, deferred: deferred == Some(true) });
        }
    }

    /// Numbers distinct attributes and lists resources in the order in which the file will show them.
    fn number(&mut self, cx: &Context, survey: &Survey, mentions: &[Mention]) {
        let mut taken = FxHashSet::default();
        let unclaimed = survey.kept_numbers.iter().filter(|id| taken.insert(id.number));
        self.distinct_numbers.extend(unclaimed.map(|&id| (id, id.number)));
        let mut free_numbers = (0..).filter(|number| !taken.contains(number));

        let defined = |deferred| self.definitions.iter().filter(move |d| d.deferred == deferred).map(|d| d.value);
        let is_inline = |value: &TypeOrAttr| !self.printed_by.contains_key(value);
        let in_module = mentions.iter().map(|mention| mention.value).filter(is_inline);
        let mut pending: Vec<_> = defined(false).chain(in_module).chain(defined(true)).rev().collect();
        let mut seen = FxHashSet::default();
        while let Some(value) = pending.pop() {
            if !survey.roles.contains_key(&value) || !seen.insert(value) {
                continue;
            }
            for reference in own_references(cx, value) {
                match reference {
                    OpaqueReference::Distinct(id) => {
                        self.distinct_numbers.entry(id).or_insert_with(|| free_numbers.next().unwrap_or_default());
                    }
                    OpaqueReference::Resource(key) => drop(self.resources.insert(key)),
                    OpaqueReference::Alias(_) | OpaqueReference::Undefined(_) => {}
                }
            }
            let first_child = pending.len();
            value.for_each_child(cx, |child| pending.extend(Some(child).filter(is_inline)));
            pending[first_child..].reverse();
        }
    }

    pub(super) fn name_of(&self, value: TypeOrAttr) -> Option<&[u8]> {
        self.printed_by.get(&value).map(|&index| &*self.definitions[index].name)
    }

    /// The name to print where opaque text calls `value` by the name `original`.
    pub(super) fn kept_name<'n>(&'n self, original: &'n [u8], value: TypeOrAttr) -> &'n [u8] {
        let renamed = self.renamed.get(&value).into_iter().flatten().find(|(old, _)| **old == *original);
        renamed.map_or(original, |(_, new)| new)
    }

    pub(super) fn distinct_number(&self, id: DistinctId) -> u64 {
        self.distinct_numbers.get(&id).copied().unwrap_or(id.number)
    }
}

/// What the text of `value` itself refers to, apart from its children.
fn own_references(cx: &Context, value: TypeOrAttr) -> impl Iterator<Item = OpaqueReference> {
    let builtin = match value {
        TypeOrAttr::Attr(attr) => match *attr.kind(cx) {
            AttrKind::Distinct { id, .. } => Some(OpaqueReference::Distinct(id)),
            AttrKind::DenseResource { key, .. } => Some(OpaqueReference::Resource(key)),
            _ => None,
        },
        TypeOrAttr::Type(_) => None,
    };
    builtin.into_iter().chain(value.opaque_references(cx).map(|(_, reference)| reference))
}

fn needs_numbering(cx: &Context, value: TypeOrAttr) -> bool {
    own_references(cx, value)
        .any(|reference| matches!(reference, OpaqueReference::Distinct(_) | OpaqueReference::Resource(_)))
}
