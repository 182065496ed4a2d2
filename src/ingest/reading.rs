//! The settings, schema and options that a run reads its files with, checked before any file is opened.

use std::borrow::Cow;
use std::fs::File;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use super::feed_check::check_feed;
use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::location::require_local;
use crate::problem::{Position, Quoted, suggestion};
use crate::read::infer::{InferenceRules, Shapes};
use crate::read::input::{HashedNames, Input, InputSelection, Source, expand_inputs};
use crate::read::model::{Model, TypeId};
use crate::read::xml::{self, Dtd, HostPath, ReadOptions};
use crate::read::xsd::{self, InlineModels};
use crate::shape::feed::{Meta, Settings, Staging, Validate};
use crate::shape::layout::LayoutRules;
use crate::shape::plan::RootNames;
use crate::shortcuts::EnabledShortcuts;
use crate::workers::Threads;

#[derive(Clone)]
pub struct Reading {
    pub settings: Settings,
    pub options: ReadOptions,
    /// The model from the feed's XSD. Without one, the model is inferred, or is that of a file's own XSD.
    pub model: Option<Model>,
    /// Set under `inline_xsd`.
    pub inline_models: Option<Arc<InlineModels>>,
    /// The XSD's files, with all that it includes or imports.
    pub schema_files: Vec<PathBuf>,
    pub mapped_roots: RootNames,
    pub inference: InferenceRules,
    /// The folder that the relative paths of the settings and of the files' labels start from.
    pub working_folder: PathBuf,
}

impl Reading {
    pub fn new(settings: Settings, limits: Limits) -> Result<Self> {
        if settings.file.is_for_sync() {
            return Err(Error::Usage(format!("{} has SQL sources, so it is run by xmlstage sync", settings.file.path)));
        }
        let stores_only_rows = settings.has_rows() && settings.staging == Staging::Mapped;
        let limits = if stores_only_rows { limits.without_default_tables() } else { limits };
        let keys = settings.keys();
        let unknown = |label: &str| {
            settings.error(
                "encoding",
                format!("{} is not a known encoding; try utf-8, utf-16, windows-1252 or shift_jis", Quoted(label)),
            )
        };
        let encoding = keys
            .encoding
            .as_deref()
            .map(|label| xml::encoding_named(label).ok_or_else(|| unknown(label)))
            .transpose()?;
        keys.xsd.iter().chain(&keys.dtd).try_for_each(|path| require_local(path))?;
        let mut dtd = Dtd::default();
        if let Some(path) = &keys.dtd {
            let file = File::open(path)
                .map_err(|cause| settings.error("dtd", format!("cannot read {}: {cause}", path.display())))?;
            let text =
                xml::decode_all(file).map_err(|problem| Error::Usage(problem.describe(&path.to_string_lossy())))?;
            dtd = Dtd::parse(&text, limits).map_err(|(violation, offset)| {
                let position = Position::START.after(&text.as_bytes()[..offset]);
                Error::Usage(violation.at(position, "").describe(&path.to_string_lossy()))
            })?;
        }
        for path in &keys.xsd {
            File::open(path)
                .map_err(|cause| settings.error("xsd", format!("cannot read {}: {cause}", path.display())))?;
        }
        let (model, schema_files) = (!keys.xsd.is_empty()).then(|| xsd::load(&keys.xsd)).transpose()?.unzip();
        if let Some(model) = &model {
            let checked = settings.record_steps().iter().try_for_each(|steps| check_path(model, steps));
            checked.map_err(|reason| settings.error("record", format!("the XSD has {reason}")))?;
        }
        let mapped_roots = RootNames::of(&settings.file);
        check_feed(&settings, &mapped_roots, model.as_ref(), &limits)?;
        let options = ReadOptions {
            encoding,
            dtd,
            limits,
            payload: settings.payload.clone(),
            embedded: settings.embedded.clone(),
            tolerates_bad_embedded_xml: settings.rejects_records(),
            skips_inline_xsd: settings.has_inline_xsd(),
            known_prefixes: settings.file.namespaces().clone(),
            selection: selection(&settings)?,
            is_multi_document: keys.multi_document == Some(true),
            repairs: keys.repair == Some(true),
            threads: Threads::default(),
            skips_fast_paths: !EnabledShortcuts::from_environment().plain,
        };
        let schema_files = schema_files.unwrap_or_default();
        let inference = settings.inference_rules();
        let inline_models = settings.has_inline_xsd().then(Arc::default);
        // A process whose folder has been removed can still read absolute paths.
        let working_folder = std::env::current_dir().unwrap_or_default();
        let reading =
            Self { settings, options, model, inline_models, schema_files, mapped_roots, inference, working_folder };
        Ok(reading.with_threads(Threads::per_core()))
    }

    pub fn with_threads(mut self, threads: Threads) -> Self {
        self.options.threads = threads;
        self.options.selection.unpacks_ahead = threads.is_parallel();
        self
    }

    /// Returns a copy for a run without a database, which has no use for unmapped elements.
    pub fn without_database(&self) -> Self {
        let mut reading = self.clone();
        // Under `fit`, only an element's staging column detects a bad value that no table maps.
        if reading.settings.has_tables() && reading.settings.validate == Validate::Full {
            reading.settings.stage_only_mapped_rows();
        }
        reading
    }

    /// Returns a single-threaded copy, for use on a worker thread.
    pub fn on_one_thread(&self) -> Self {
        self.clone().with_threads(Threads::new(1))
    }

    /// Expands the inputs, which are the paths or URLs of files and folders, to a list of files.
    pub fn files(&self, inputs: &[PathBuf]) -> Result<Vec<Input>> {
        expand_inputs(inputs, &self.options.selection)
    }

    /// Calls `on_source` with the source of each load in the files.
    pub fn each_source(&self, files: &[Input], mut on_source: impl FnMut(Source) -> Result<()>) -> Result<()> {
        for file in files {
            self.options.selection.interrupt.check()?;
            let _ = Source::each_in(file, &self.options.selection, &mut |source| {
                on_source(source).map(ControlFlow::Continue)
            })?;
        }
        self.options.selection.interrupt.check()
    }

    /// Whether each file is read twice, first for its shapes.
    pub fn scans(&self) -> bool {
        !self.settings.has_xsd() && self.settings.needs_layout()
    }

    pub fn layout_rules(&self) -> LayoutRules {
        LayoutRules { limits: self.options.limits, keeps_order: !self.settings.has_tables() }
    }

    /// The model that files are validated against, given the shapes that their scans have found. A file's
    /// inline XSD replaces it.
    pub fn model_for(&self, shapes: &Shapes) -> Cow<'_, Model> {
        match &self.model {
            Some(model) => Cow::Borrowed(model),
            None => Cow::Owned(if self.scans() { shapes.model(&self.inference) } else { Model::unchecked() }),
        }
    }

    /// Without a vendor's XSD, returns a warning for each path of `record` or `embedded` that no file has had.
    pub fn path_warnings(&self, shapes: &Shapes) -> Vec<String> {
        let settings = &self.settings;
        // A host may stand in an envelope, of which no model knows.
        let hosts = settings.embedded.iter().filter(|_| settings.payload.is_empty()).filter_map(HostPath::plain_names);
        let record = settings.record_steps().into_iter().map(|steps| ("record", "no record can be set aside", steps));
        let paths: Vec<(&str, &str, Vec<&str>)> =
            record.chain(hosts.map(|steps| ("embedded", "no text is read as XML", steps))).collect();
        let scanned = (self.scans() && !paths.is_empty()).then(|| self.model_for(shapes));
        let mut models = self.inline_models.as_deref().map(InlineModels::compiled).unwrap_or_default();
        models.extend(scanned.as_deref());
        let mut warnings = Vec::new();
        // The feed's tables name this root too, but no file of that kind has arrived yet.
        let is_expected_later = |root: &&str| {
            self.mapped_roots.named.contains_key(*root)
                && models.iter().all(|model| check_path(model, &[root]).is_err())
        };
        for (key, consequence, steps) in paths {
            if steps.first().is_some_and(is_expected_later) {
                continue;
            }
            let misses: Option<Vec<String>> = models.iter().map(|model| check_path(model, &steps).err()).collect();
            if let Some([missing, ..]) = misses.as_deref() {
                let reason = format!("{consequence}, since the files so far have {missing}");
                warnings.push(settings.error(key, reason).to_string());
            }
        }
        warnings
    }
}

fn selection(settings: &Settings) -> Result<InputSelection> {
    let keys = settings.keys();
    let mut selection = InputSelection::default();
    selection.is_recursive = keys.recursive == Some(true);
    selection.splits_archives = keys.each_member == Some(true);
    selection.hashed_names = HashedNames {
        file: settings.file.identifies_rows_by(Meta::FileName),
        members: settings.file.identifies_rows_by(Meta::Member),
    };
    selection.feed_files =
        keys.xsd.iter().chain(&keys.dtd).cloned().chain([settings.file.path.clone().into()]).collect();
    for glob in &keys.include {
        selection.include(glob).map_err(|reason| settings.error("include", reason))?;
    }
    Ok(selection)
}

/// A misspelt record path would never match, and so quietly turn `reject-record` into `fail-file`.
fn check_path(model: &Model, steps: &[&str]) -> Result<(), String> {
    let mut candidates: Vec<(&str, TypeId)> =
        model.global_elements.iter().map(|(name, &id)| (&*name.local, model.element(id).type_id)).collect();
    for step in steps {
        let mut types: Vec<TypeId> = candidates
            .iter()
            .filter(|(name, _)| name == step)
            .flat_map(|&(_, id)| model.with_derived_types(id))
            .collect();
        if types.is_empty() {
            return Err(format!(
                "no element {} there{}",
                Quoted(step),
                suggestion(step, candidates.iter().map(|&(name, _)| name))
            ));
        }
        types.sort();
        types.dedup();
        let children = types.into_iter().flat_map(|id| model.type_of(id).children());
        candidates = children
            .flat_map(|child| child.places.iter().map(|&(_, id)| (&*child.name.local, model.element(id).type_id)))
            .collect();
    }
    Ok(())
}
