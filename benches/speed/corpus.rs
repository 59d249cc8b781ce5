//! One large module made of many files.

use std::path::Path;
use std::process::Command;

use oxlir::prelude::*;

use crate::Result;
use crate::measure::{is_installed, report_of};
use crate::tools::{MLIR_OPT, OURS, UNREGISTERED};

const JOINED_BYTES: usize = 10_000_000;

/// The file as a module that can stand beside others, unless it is invalid or needs definitions outside that module.
fn part(path: &Path) -> Option<String> {
    let module = Module::parse(&oxlir::context(), std::fs::read(path).ok()?).ok()?;
    let text = module.to_text(PrintOptions { local_scope: true, ..PrintOptions::default() });
    let is_self_contained = text.starts_with("module") && text.ends_with("}\n") && !text.ends_with("#-}\n");
    is_self_contained
        .then(|| if module.root().symbol_name().is_some() { format!("module {{\n{text}}}\n") } else { text })
}

/// Leaves out the parts that `tool` refuses among the others, such as those that give one name to two struct types.
fn keep_accepted(parts: &mut Vec<String>, tool: &str, path: &Path) -> Result<()> {
    loop {
        std::fs::write(path, parts.concat())?;
        let Err(report) = report_of(Command::new(tool).arg(path).arg(UNREGISTERED)) else { return Ok(()) };
        let (report, file) = (report.to_string(), format!("{}:", path.display()));
        let line = report.lines().find_map(|line| line.strip_prefix(&file)?.split(':').next()?.parse::<usize>().ok());
        let mut end = 0;
        let holds_line = |part: &String| {
            end += part.lines().count();
            line.is_some_and(|line| line <= end)
        };
        parts.remove(parts.iter().position(holds_line).ok_or(report)?);
    }
}

/// The `.mlir` files of `folder` as nested modules, repeated until their custom syntax takes 10 MB.
pub fn join(folder: &Path, scratch: &Path) -> Result<Module> {
    let mut paths: Vec<_> = folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "mlir"));
    paths.sort();
    let mut parts: Vec<String> = paths.iter().filter_map(|path| part(path)).collect();
    for tool in [OURS, MLIR_OPT].into_iter().filter(|tool| is_installed(tool)) {
        keep_accepted(&mut parts, tool, &scratch.join("joined.mlir"))?;
    }
    if parts.is_empty() {
        return Err(format!("there is no valid .mlir file in {}", folder.display()).into());
    }
    let mut text = String::new();
    for part in parts.iter().cycle() {
        if text.len() >= JOINED_BYTES {
            break;
        }
        text += part;
    }
    Ok(Module::parse(&oxlir::context(), text)?)
}
