//! Tells which changed files can matter to a trace's tests although none of them ran or opened the file.

use shortlist_core::file_kind::{Kind, kind};
use shortlist_core::paths;

use super::inputs::ImpactInputs;
use crate::coverage::CoverageTrace;

/// The extensions of what is compiled or generated into code, and of what Python or pytest reads as it starts.
const BUILD_EXTENSIONS: &str = "pyx pxd pxi f f90 f95 for cu i s asm zig proto thrift capnp fbs in build so pyd \
    dll dylib whl zip pth env nix po mo";
/// The starts of the names of files that set up pytest or its environment.
const SETTINGS_NAMES: &str = "pytest. .pytest. tox.ini .coveragerc .env .python-version requirements constraints \
    environment. Pipfile sitecustomize. usercustomize. hatch_build. pdm_build. build.py .gitattributes";
/// The extensions of data that libraries tend to open in compiled code, where the tracer does not see it.
const NATIVE_DATA_EXTENSIONS: &str = "xml xsd xsl xslt dtd rng h5 hdf5 nc parquet arrow feather orc csv duckdb \
    png jpg jpeg tif tiff bmp webp pdf shp dbf gpkg geojson fits grib wav flac ogg mp3 mp4 ttf otf pem crt key \
    onnx pt pb bin model safetensors";

impl ImpactInputs<'_> {
    /// Whether a changed file that a trace of Shortlist's own tracer lacks may affect its tests.
    /// `is_known` tells the files that the graph has a test depend on.
    pub(super) fn matters_unused(
        &self,
        trace: &CoverageTrace,
        path: &str,
        is_known: &dyn Fn(&str) -> bool,
    ) -> bool {
        if self.changed_links.contains(&path) {
            return true;
        }
        let name = paths::file_name(path);
        let is_setting = SETTINGS_NAMES.split(' ').any(|start| name.starts_with(start));
        if is_setting && (kind(path) != Kind::Test || !name.ends_with(".py"))
            || paths::folder(path).ends_with("requirements")
        {
            return true;
        }
        if name.ends_with(".py") && name != "setup.py" {
            return self.python_matters(trace, path, is_known);
        }
        if is_known(path) {
            return true;
        }
        let extension = paths::extension(path).to_ascii_lowercase();
        let has_extension = |list: &str| list.split(' ').any(|listed| listed == extension);
        let is_for_readers = kind(path) == Kind::Docs && self.outermost_package(path).is_none();
        if is_for_readers || extension == "pyi" {
            return false;
        }
        // Without its folders, a source file is not taken for a test's data.
        let is_built = has_extension(BUILD_EXTENSIONS) || kind(&format!("a.{extension}")) == Kind::Source;
        if is_built
            || kind(path) == Kind::Build
                && (kind(paths::folder(path)) != Kind::Test || name == "pyproject.toml")
        {
            return true;
        }
        let is_seen_by_tracer = self.traces.iter().any(|other| other.has(path));
        has_extension(NATIVE_DATA_EXTENSIONS) && !is_seen_by_tracer && !self.added.contains(&path)
    }

    fn python_matters(&self, trace: &CoverageTrace, path: &str, is_known: &dyn Fn(&str) -> bool) -> bool {
        let may_be_needed = |path: &str| {
            is_known(path) || self.graph.file(path).is_none_or(|node| !self.graph.is_described(node))
        };
        // These are loaded for where they are.
        if matches!(paths::file_name(path), "conftest.py" | "__init__.py") && may_be_needed(path) {
            return true;
        }
        // The tests may use an installed copy, which the tracer could not tell for the project's own.
        let package = self.outermost_package(path);
        let root = package.as_deref().unwrap_or(path);
        kind(path) != Kind::Test && !trace.has(root) && may_be_needed(root) && !self.added.contains(&root)
    }

    /// The `__init__.py` of the outermost package that a file is in.
    fn outermost_package(&self, path: &str) -> Option<String> {
        let folders = paths::ancestors(path).skip(1).filter(|folder| !folder.is_empty());
        folders
            .map(|folder| paths::join(folder, "__init__.py"))
            .filter(|init| self.graph.file(init).is_some())
            .last()
    }
}
