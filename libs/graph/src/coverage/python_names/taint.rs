//! Spreads a difference from name to name, to a fixed point, and notes the tests that ran a mention of one.
//!
//! A name is *tainted* when what it stands for may differ from what was measured.

use rustc_hash::{FxHashMap, FxHashSet};

use super::classes::{Classes, openness_by_decorators};
use super::known::{Openness, is_cache};
use super::program::{Key, Place, Program, Site};
use super::test_names::TestNames;
use crate::coverage::python_outline::names::Name;
use crate::coverage::python_outline::stored::{
    Aspect, Code, Function, ItemKind, Lookup, Meaning, Mutation, MutationKind, Part, Usage,
};
use crate::coverage::stored::LineSpan;

/// How a name may differ, which decides the mentions that can tell.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Taint {
    /// It may stand for anything else, so every mention can.
    Value,
    /// It is gone, so even its import fails.
    Removed,
    /// It takes other arguments, so a call can, even one that never got into the function.
    Parameters,
    /// Its code differs where it ran on import. Coverage finds the tests that ran that code themselves.
    RanOnImport,
    /// Only reflection can.
    Described(Aspect),
    /// It is a module with a tainted name, so code that is given the whole module can.
    Namespace,
    /// It holds the name of a tainted member in a string, so code that looks up members by name can.
    NamesMember,
}

impl Taint {
    /// Whether every mention can tell.
    fn is_of_value(self) -> bool {
        matches!(self, Self::Value | Self::Removed)
    }
}

/// Which attributes may stand for a global name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Exposure {
    /// Only those of an expression that names the module.
    OfModule,
    /// Those of any object, which may be the module or have copied from it.
    OfAnything,
}

/// A step of the spreading. Each is taken once.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Step {
    /// An item may give another result.
    Change(Place),
    /// A function that ran on import may have done something else.
    RanOnImport(Place),
    /// The names of an item are tainted.
    Item(Place, Taint),
    /// A global name of a measured module is tainted.
    Global(usize, Name, Taint, Exposure),
    /// What the sites with this key mention is tainted.
    Sites(Key, Taint),
    /// What a string with this name may stand for is tainted, other than the value of a global name.
    Strings(Name, Taint),
    /// A function or a class is called on import, and may modify something else than before.
    Call(Place),
    /// A method with this name is called on import.
    CallMethods(Name),
    /// A class has an heir that may differ.
    Inherit(Place),
}

/// What the steps have found so far.
#[derive(Default)]
pub struct Found {
    /// The trace's sets of tests that can tell the difference.
    pub sets: FxHashSet<u32>,
    /// Further tests that can.
    pub tests: FxHashSet<u32>,
    /// The sets of tests that can tell if they also read an aspect by reflection.
    pub if_reflecting: FxHashMap<Aspect, FxHashSet<u32>>,
    /// The modules whose difference may concern all their users.
    pub whole_modules: FxHashSet<usize>,
    /// The modules whose import may fail.
    pub to_load: FxHashSet<usize>,
    /// Whether any name is tainted.
    pub has_taint: bool,
}

/// The state of the spreading in one trace.
pub struct Spread<'p, 'a> {
    /// The files of the trace.
    pub program: &'p Program<'a>,
    /// Where its tests are defined.
    pub tests: &'p TestNames,
    /// What has been found since this was last taken.
    pub found: Found,
    /// The measured item that each item of the working tree is a version of.
    pub measured_versions: FxHashMap<Place, Place>,
    /// The items of the working tree that differ from what was measured.
    pub edited: FxHashSet<Place>,
    classes: Classes,
    pending: Vec<Step>,
    seen: FxHashSet<Step>,
}

impl<'p, 'a> Spread<'p, 'a> {
    /// Starts with nothing tainted.
    pub fn new(program: &'p Program<'a>, tests: &'p TestNames) -> Self {
        Self {
            program,
            tests,
            found: Found::default(),
            measured_versions: FxHashMap::default(),
            edited: FxHashSet::default(),
            classes: Classes::of(program),
            pending: Vec::new(),
            seen: FxHashSet::default(),
        }
    }

    /// Plans a step, unless it was planned before.
    pub fn push(&mut self, step: Step) {
        if self.seen.insert(step) {
            self.pending.push(step);
        }
    }

    /// Returns the next step that is planned.
    pub fn pop(&mut self) -> Option<Step> {
        self.pending.pop()
    }

    /// Takes the difference to concern all users of the module that an item is in.
    pub fn widen(&mut self, place: Place) {
        self.found.whole_modules.insert(self.program.modules[place.module].measured);
    }

    /// Notes that the import of the module that an item is in may fail.
    pub fn may_fail_to_load(&mut self, place: Place) {
        self.found.to_load.insert(self.program.modules[place.module].measured);
    }

    /// The sets of tests that ran any of a function, or of a class's methods.
    fn sets_entering(&self, definition: Place) -> Vec<u32> {
        let program = self.program;
        let mut sets = Vec::new();
        if program.is_measured(definition) {
            for place in [definition].into_iter().chain(program.inside(definition)) {
                if let ItemKind::Function(function) = &program.item(place).kind {
                    let lines = program.modules[place.module].python.flow.scopes[function.scope].lines;
                    sets.extend(
                        program.sets_on(place.module, LineSpan { first: lines.header, last: lines.last }),
                    );
                }
            }
        }
        sets
    }

    /// Whether a measured function ran on import.
    pub fn entered_on_import(&self, function: Place) -> bool {
        let program = self.program;
        let mut body = program.item(function).code.iter().filter(|code| code.part == Part::Body);
        program.is_measured(function) && body.any(|code| program.runs_on_import(function.module, code))
    }

    /// Spreads from an item that may give another result.
    pub fn change(&mut self, place: Place) {
        let program = self.program;
        let item = program.item(place);
        self.may_fail_to_load(place);
        self.push(Step::Item(place, Taint::Value));
        self.found.sets.extend(self.sets_entering(place));
        if program.is_measured(place) {
            // A lambda in it runs for tests, and so does a script.
            for code in item.code.iter().filter(|code| code.part == Part::Value) {
                self.found.sets.extend(program.sets_on(place.module, code.lines));
            }
        }
        match &item.kind {
            ItemKind::StarImport(_) => self.widen(place),
            ItemKind::Condition | ItemKind::Block => {
                for inner in program.inside(place) {
                    self.push(Step::Change(inner));
                }
            }
            ItemKind::Function(_) if self.entered_on_import(place) => self.push(Step::RanOnImport(place)),
            _ => {}
        }
        if let Some(parent) = item.parent.map(|item| Place { item, ..place })
            && matches!(program.item(parent).kind, ItemKind::Block)
        {
            self.push(Step::Change(parent));
        }
    }

    /// Spreads from a function whose parameters or defaults may differ.
    pub fn change_parameters(&mut self, function: Place) {
        self.found.sets.extend(self.sets_entering(function));
        self.push(Step::Item(function, Taint::Parameters));
        self.change_description(function, Aspect::Signature);
        if self.entered_on_import(function) {
            self.push(Step::RanOnImport(function));
        }
    }

    /// Spreads from a measured item whose docstring or annotations may differ.
    pub fn change_description(&mut self, place: Place, aspect: Aspect) {
        let program = self.program;
        let item = program.item(place);
        self.may_fail_to_load(place);
        let class =
            if matches!(item.kind, ItemKind::Class(_)) { Some(place) } else { program.class_of(place) };
        let of_class = class.map_or(Openness::Closed, |class| self.classes.family(program, class).openness);
        let is_field = matches!(item.kind, ItemKind::Variable { .. }) && of_class >= Openness::Fields;
        if is_field || of_class.max(openness_by_decorators(program, place)) >= Openness::Descriptions {
            return self.push(Step::Change(place));
        }
        let entering = self.sets_entering(place);
        self.found.if_reflecting.entry(aspect).or_default().extend(entering);
        // The annotation of a variable belongs to its class or its module, and not to its value.
        match (&item.kind, class) {
            (ItemKind::Variable { .. }, Some(class)) => self.describe_class(class, aspect),
            (ItemKind::Variable { .. }, None) => self.taint_namespace(place.module),
            _ => self.push(Step::Item(place, Taint::Described(aspect))),
        }
    }

    /// Whether a function that is credited to the import was called there. Its `def` may share a line with its body.
    pub fn was_called_on_import(&self, place: Place) -> bool {
        let program = self.program;
        let item = program.item(place);
        let ItemKind::Function(Function { is_one_line: true, .. }) = item.kind else { return true };
        let class = program.class_of(place);
        let is_used =
            |place: Place| program.item(place).names.iter().any(|name| self.is_used_on_import(place, *name));
        item.meaning >= Meaning::Implicit
            || is_used(place)
            || class.is_some_and(is_used)
            || item.meaning != Meaning::Test && openness_by_decorators(program, place) > Openness::Closed
    }

    /// Spreads to the callers of a measured function that may have done something else on import.
    pub fn ran_on_import(&mut self, place: Place) {
        let program = self.program;
        let item = program.item(place);
        let ItemKind::Function(function) = &item.kind else { return self.widen(place) };
        self.push(Step::Item(place, Taint::RanOnImport));
        let keeps_results = function.decorators.iter().any(|decorator| is_cache(decorator));
        if keeps_results || openness_by_decorators(program, place) >= Openness::Descriptions {
            self.push(Step::Change(place));
        }
        let has_known_caller =
            function.is_one_line || item.names.iter().any(|name| self.is_used_on_import(place, *name));
        let Some(class) = program.class_of(place) else {
            if !has_known_caller || item.meaning == Meaning::Implicit {
                self.widen(place);
            }
            return;
        };
        let family = self.classes.family(program, class);
        if family.openness >= Openness::Methods || item.meaning == Meaning::Implicit && self.is_hook(place) {
            // Creating the class may have run it, as with an enum.
            self.push(Step::Change(class));
        } else if !has_known_caller || item.meaning >= Meaning::Implicit || !family.reflecting.is_empty() {
            self.push(Step::Item(class, Taint::RanOnImport));
        }
    }

    /// Whether a method is one that pytest calls as it collects.
    fn is_hook(&self, method: Place) -> bool {
        self.program.item(method).names.contains(&Name::of("pytest_generate_tests"))
    }

    fn is_used_on_import(&self, function: Place, name: Name) -> bool {
        let program = self.program;
        let mut keys = vec![Key::Anywhere(Lookup::Attribute(name))];
        if program.class_of(function).is_some() {
            keys.push(Key::Within(function.module, Lookup::OfSelf(name)));
        } else {
            keys.extend([Key::Within(function.module, Lookup::Global(name)), Key::Unresolved(name)]);
            keys.extend(self.keys_from(function.module, name));
        }
        let mut sites = keys.into_iter().flat_map(|key| program.sites(key));
        sites.any(|site| site.place != function && program.runs_on_import(site.place.module, site.code))
    }

    /// The keys of the code that takes a name from a module.
    fn keys_from(&self, module: usize, name: Name) -> Vec<Key> {
        let names = self.program.modules[module].names.iter();
        names.map(|(package, last)| Key::Anywhere(Lookup::From(package.child(*last), name))).collect()
    }

    /// Taints the names of an item.
    pub fn taint_item(&mut self, place: Place, taint: Taint) {
        let program = self.program;
        let item = program.item(place);
        let module = program.modules[place.module].measured;
        let is_value = taint.is_of_value();
        for &name in &item.names {
            if is_value && (item.meaning == Meaning::Fixture || self.is_read_by_pytest(module)) {
                self.push(Step::Sites(Key::Anywhere(Lookup::Fixture(name)), taint));
            }
            if let Some(class) = program.class_of(place) {
                let measured = if program.is_measured(class) {
                    Some(&class)
                } else {
                    self.measured_versions.get(&class)
                };
                // Without a measured version, the class is new, and is tainted as a whole.
                if let Some(&class) = measured {
                    self.taint_member(class, place, name, taint);
                }
                continue;
            }
            let is_own = !matches!(item.kind, ItemKind::Import(_) | ItemKind::Docstring | ItemKind::Block);
            let exposure = if is_own { Exposure::OfAnything } else { Exposure::OfModule };
            self.push(Step::Global(module, name, taint, exposure));
            if is_value && (item.meaning == Meaning::Implicit || self.may_be_read_by_library(place)) {
                self.widen(place);
            }
        }
    }

    fn is_read_by_pytest(&self, module: usize) -> bool {
        self.program.is_conftest(module) || self.tests.holds_tests(module)
    }

    /// Whether a library has loaded an item's module, as Django does its settings, and may read the item.
    fn may_be_read_by_library(&self, place: Place) -> bool {
        let program = self.program;
        let module = program.modules[place.module].measured;
        if self.is_read_by_pytest(module) {
            return false;
        }
        let is_variable = matches!(program.item(place).kind, ItemKind::Variable { .. });
        let is_named_on_import =
            program.set_importing_by_name(module).is_some_and(|set| program.is_shared(set));
        program.importers(module).next().is_none()
            || is_variable && is_named_on_import && self.is_unmentioned(place)
    }

    /// Whether no code mentions any name of an item.
    fn is_unmentioned(&self, place: Place) -> bool {
        let program = self.program;
        let module = program.modules[place.module].measured;
        program.item(place).names.iter().all(|&name| {
            let mut keys = self.keys_from(module, name);
            keys.extend([
                Key::Within(module, Lookup::Global(name)),
                Key::Within(module, Lookup::OfSelf(name)),
            ]);
            keys.push(Key::Anywhere(Lookup::Attribute(name)));
            keys.into_iter().all(|key| program.sites(key).is_empty())
        })
    }

    /// Spreads from a global name to the code that mentions it.
    pub fn taint_global(&mut self, module: usize, name: Name, taint: Taint, exposure: Exposure) {
        let program = self.program;
        self.found.has_taint = true;
        let mut keys = self.keys_from(module, name);
        keys.push(Key::Within(module, Lookup::Global(name)));
        // Nobody can have a test module as a value without importing it.
        let is_private = self.tests.holds_tests(module) && program.importers(module).next().is_none();
        if name != Name::of("__doc__") && taint != Taint::Namespace {
            if taint.is_of_value() {
                keys.push(Key::Anywhere(Lookup::Text(name)));
            } else {
                self.push(Step::Strings(name, taint));
            }
            if exposure == Exposure::OfAnything && !is_private {
                keys.extend([Key::Anywhere(Lookup::Attribute(name)), Key::Unresolved(name)]);
            }
        }
        for key in keys {
            self.push(Step::Sites(key, taint));
        }
        if taint.is_of_value() {
            self.found.tests.extend(self.tests.under(module, name).iter().map(|(test, _)| *test));
        }
        for importer in program.star_importers(module) {
            if name == Name::of("__all__") {
                self.widen(importer);
            }
            self.push(Step::Global(importer.module, name, taint, exposure));
            if taint.is_of_value() {
                self.push(Step::Sites(Key::Anywhere(Lookup::Fixture(name)), taint));
                self.may_fail_to_load(importer);
                if self.may_be_read_by_library(importer) {
                    self.widen(importer);
                }
            }
        }
        if matches!(taint, Taint::Value | Taint::Removed | Taint::Described(_)) {
            self.taint_namespace(module);
        }
    }

    /// Spreads to the code that can reach any name of a module.
    fn taint_namespace(&mut self, module: usize) {
        let program = self.program;
        self.push(Step::Sites(Key::Within(module, Lookup::AnyGlobal), Taint::Namespace));
        for (package, name) in &program.modules[module].names {
            self.push(Step::Sites(Key::Anywhere(Lookup::From(*package, *name)), Taint::Namespace));
        }
        self.found.sets.extend(program.set_importing_by_name(module));
    }

    /// Spreads from a member, which is `place` in either version of the measured `class`.
    fn taint_member(&mut self, class: Place, place: Place, name: Name, taint: Taint) {
        let program = self.program;
        let item = program.item(place);
        let family = self.classes.family(program, class);
        self.found.has_taint = true;
        if taint.is_of_value() && self.is_used_without_mention(class, place, name) {
            return self.push(Step::Change(class));
        }
        // Nearly every class has some of the special methods, so their mentions say nothing of this one.
        let is_special = item.meaning == Meaning::Implicit;
        if !is_special {
            self.push(Step::Sites(Key::Anywhere(Lookup::Attribute(name)), taint));
            self.push(Step::Strings(name, taint));
            for module in &family.modules {
                for site in program.sites(Key::Within(*module, Lookup::OfSelf(name))) {
                    let is_related = |class| {
                        family.classes.contains(&class) || self.classes.of_unknown_descent.contains(&class)
                    };
                    if program.class_of(site.place).is_some_and(is_related) {
                        self.reach(*site, Lookup::OfSelf(name), taint);
                    }
                }
            }
        }
        match taint {
            Taint::Described(aspect) => self.describe_class(class, aspect),
            Taint::Parameters if is_special => self.push(Step::Item(class, taint)),
            Taint::Value | Taint::Removed if item.meaning != Meaning::Test => {
                self.describe_class(class, Aspect::Members);
                for &(method, index) in &family.reflecting {
                    let site =
                        Site { place: method, code: &program.item(method).code[index], usage: Usage::Passed };
                    self.reach(site, Lookup::OfSelf(name), Taint::Value);
                }
            }
            _ => {}
        }
    }

    fn is_used_without_mention(&mut self, class: Place, member: Place, name: Name) -> bool {
        let program = self.program;
        let item = program.item(member);
        let openness = self.classes.family(program, class).openness;
        let is_required = |other: &Place| program.item(*other).meaning == Meaning::Required;
        if item.meaning >= Meaning::Implicit || program.members_named(name).iter().any(is_required) {
            return true;
        }
        match item.kind {
            ItemKind::Function(_)
                if item.meaning == Meaning::Test && self.is_read_by_pytest(class.module) =>
            {
                false
            }
            ItemKind::Function(_) => {
                openness.max(openness_by_decorators(program, member)) >= Openness::Methods
            }
            // A template or a library may read a variable, as Django does those of a nested `Meta`.
            _ => {
                let is_nested = program.class_of(class).is_some();
                let is_for_others = program.is_measured(member) && self.is_unmentioned(member);
                openness >= Openness::Fields || is_nested || is_for_others || item.meaning == Meaning::Test
            }
        }
    }

    fn describe_class(&mut self, class: Place, aspect: Aspect) {
        let entering = self.sets_entering(class);
        self.found.if_reflecting.entry(aspect).or_default().extend(entering);
        self.push(Step::Item(class, Taint::Described(aspect)));
    }

    /// Spreads to all the code that has one mention.
    pub fn reach_all(&mut self, key: Key, taint: Taint) {
        let lookup = match key {
            Key::Within(_, lookup) | Key::Anywhere(lookup) => lookup,
            Key::Unresolved(name) => Lookup::Attribute(name),
        };
        for site in self.program.sites(key) {
            self.reach(*site, lookup, taint);
        }
    }

    /// Spreads to the strings that have a name.
    pub fn reach_strings(&mut self, name: Name, taint: Taint) {
        let program = self.program;
        let accessors = ["getattr", "hasattr"].map(|function| Lookup::Global(Name::of(function)));
        for site in program.sites(Key::Anywhere(Lookup::Text(name))) {
            let looks_up = !site.code.reads.is_empty()
                || site.code.mentions.iter().any(|mention| accessors.contains(&mention.lookup));
            let is_in_table = matches!(program.item(site.place).kind, ItemKind::Variable { .. });
            if looks_up || !is_in_table && taint != Taint::RanOnImport {
                self.reach(*site, Lookup::Text(name), taint);
            } else if taint.is_of_value() {
                // The variable keeps its value. Only reflection leads from one of its words to the member.
                self.push(Step::Item(site.place, Taint::NamesMember));
            }
        }
    }

    /// Spreads to one piece of code that mentions a tainted name.
    fn reach(&mut self, site: Site<'a>, lookup: Lookup, taint: Taint) {
        let Site { place, code, usage } = site;
        let program = self.program;
        let item = program.item(place);
        let is_value = taint.is_of_value();
        match code.part {
            Part::Body => return self.reach_body(site, lookup, taint),
            Part::Annotations if is_value => return self.change_description(place, Aspect::Signature),
            Part::Annotations => return,
            Part::Value | Part::Parameters => {}
        }
        if program.was_passed_over(place) {
            return;
        }
        if let ItemKind::Import(import) = item.kind {
            if taint == Taint::Removed {
                return self.push(Step::Change(place));
            }
            if item.class.is_none() && !item.names.contains(&import.name) {
                for name in &item.names {
                    self.push(Step::Global(place.module, *name, taint, Exposure::OfAnything));
                }
            }
            return self.push(Step::Item(place, taint));
        }
        let is_member = matches!(lookup, Lookup::Attribute(_) | Lookup::OfSelf(_));
        let has_call = code.mentions.iter().any(|mention| mention.usage == Usage::Called);
        let can_tell = match taint {
            Taint::Value | Taint::Removed => true,
            Taint::Parameters => usage == Usage::Called,
            Taint::RanOnImport => is_member || has_call && !matches!(usage, Usage::Held | Usage::Base),
            Taint::Described(_) | Taint::Namespace => usage == Usage::Passed,
            Taint::NamesMember => !code.reads.is_empty() || !matches!(item.kind, ItemKind::Variable { .. }),
        };
        if can_tell && code.part == Part::Parameters {
            self.change_parameters(place);
        } else if can_tell {
            self.push(Step::Change(place));
        } else if taint == Taint::NamesMember
            || usage == Usage::Base
            || usage == Usage::Held && taint != Taint::Parameters
        {
            // What holds or inherits from the name differs in the same way.
            self.push(Step::Item(place, taint));
            if taint == Taint::RanOnImport && usage == Usage::Base {
                self.change_if_base_ran(place);
            }
        }
    }

    /// A base class's `__init_subclass__` or metaclass runs when an heir is created.
    fn change_if_base_ran(&mut self, heir: Place) {
        let program = self.program;
        let family = self.classes.family(program, heir);
        let mut hooks = program.members_named(Name::of("__init_subclass__")).iter();
        if hooks.any(|hook| program.class_of(*hook).is_some_and(|class| family.classes.contains(&class))) {
            self.push(Step::Change(heir));
        }
    }

    fn reach_body(&mut self, Site { place, code, usage }: Site<'a>, lookup: Lookup, taint: Taint) {
        let program = self.program;
        let sets = program.sets_on(place.module, code.lines);
        match taint {
            Taint::Value | Taint::Removed => self.found.sets.extend(sets),
            Taint::Parameters if usage == Usage::Called => return self.found.sets.extend(sets),
            Taint::Described(_) | Taint::Namespace if usage == Usage::Passed => self.found.sets.extend(sets),
            Taint::Described(aspect) => {
                return self.found.if_reflecting.entry(aspect).or_default().extend(sets);
            }
            Taint::NamesMember if !code.reads.is_empty() => self.found.sets.extend(sets),
            Taint::NamesMember => {
                return self.found.if_reflecting.entry(Aspect::Members).or_default().extend(sets);
            }
            Taint::Parameters | Taint::Namespace => return,
            Taint::RanOnImport => {}
        }
        if !program.runs_on_import(place.module, code) {
            return;
        }
        // What only adds to a registry does the same whatever else is in it.
        if taint != Taint::RanOnImport
            && usage != Usage::Called
            && self.only_modifies(place.module, code, lookup)
        {
            self.may_fail_to_load(place);
        } else {
            self.push(Step::RanOnImport(place));
        }
    }

    /// Whether a statement is there to modify the variable of its own module that it looks up.
    fn only_modifies(&self, module: usize, code: &Code, lookup: Lookup) -> bool {
        let Lookup::Global(name) = lookup else { return false };
        let mut binders = self.program.binders(module, name).iter();
        let modifies = |mutation: &Mutation| {
            mutation.kind != MutationKind::Call && mutation.target.first() == Some(&name)
        };
        code.mutations.iter().any(modifies)
            && binders.any(|&item| {
                matches!(self.program.item(Place { module, item }).kind, ItemKind::Variable { .. })
            })
    }
}
