//! Rewrites the measured parts of `docs/benchmarks.md`, its charts and its data file.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result};

use super::chart::chart;
use super::table::table;
use super::verdict::Verdict;
use super::{Results, RowResult, data, verdicts_table};
use crate::plan;

const PAGE: &str = "docs/benchmarks.md";
const DATA: &str = "docs/benchmarks.csv";
const CHARTS: &str = "docs/charts";
const CHARTED: &[&str] = &[
    "lock-hot",
    "lock-hot@0.5ms",
    "lock-10us",
    "deduct",
    "rate-hot",
];
/// The packages whose versions are shown, each with the file that pins it.
const PACKAGES: &[(&str, &[&str])] = &[
    ("Cargo.lock", &["redis", "rslock", "axum"]),
    (
        "bench/peers/go/go.mod",
        &[
            "rueidis",
            "rueidisaside",
            "redsync/v4",
            "redis_rate/v10",
            "go-redis/v9",
        ],
    ),
    (
        "bench/peers/java/pom.xml",
        &[
            "redisson",
            "spring-integration-redis",
            "lettuce-core",
            "jedis",
        ],
    ),
];

/// Run it from the repository's root, on the machine that measured.
pub(crate) fn publish(results: &Results) -> Result<()> {
    let rows = &results.rows;
    let is_lost = |verdict: &Verdict| verdict.aim.is_none() && verdict.is_lost();
    let mut page = fs::read_to_string(PAGE).context(PAGE)?;
    for (name, text) in [
        ("setup", setup(results)?),
        ("targets", targets(rows)),
        ("lost", verdicts_table(rows, is_lost)),
        ("charts", charts(rows)?),
    ] {
        page = replace(&page, name, &text)?;
    }
    fs::write(PAGE, page)?;
    data::write(results, DATA)?;
    eprintln!("rewrote {PAGE}, {DATA} and {CHARTS}");
    Ok(())
}

/// Puts `text` between `<!-- NAME -->` and `<!-- /NAME -->`.
fn replace(page: &str, name: &str, text: &str) -> Result<String> {
    let (open, close) = (format!("<!-- {name} -->"), format!("<!-- /{name} -->"));
    let (before, rest) = page
        .split_once(&open)
        .with_context(|| format!("no {open} in {PAGE}"))?;
    let (_, after) = rest
        .split_once(&close)
        .with_context(|| format!("no {close} in {PAGE}"))?;
    Ok(format!(
        "{before}{open}\n\n{}\n\n{close}{after}",
        text.trim_end()
    ))
}

fn targets(rows: &[RowResult]) -> String {
    let has_aim = |verdict: &Verdict| verdict.aim.is_some();
    let verdicts = rows.iter().flat_map(|row| &row.verdicts);
    let reached = verdicts.clone().filter(|one| one.reaches_floor()).count();
    let floors = verdicts.filter(|one| has_aim(one)).count();
    let mut text = format!("{reached} of {floors} floors are reached.");
    let planned = plan::rows().into_iter().map(|row| row.id);
    let absent: Vec<_> = planned
        .filter(|id| rows.iter().all(|row| row.id != *id))
        .collect();
    if !absent.is_empty() {
        text += &format!(" These rows have not been run: {}.", absent.join(", "));
    }
    format!("{text}\n\n{}", verdicts_table(rows, has_aim))
}

fn charts(rows: &[RowResult]) -> Result<String> {
    fs::create_dir_all(CHARTS)?;
    let mut text = String::new();
    for row in rows.iter().filter(|row| CHARTED.contains(&row.id.as_str())) {
        let file = format!("{}.svg", row.id.replace('@', "-"));
        fs::write(format!("{CHARTS}/{file}"), chart(row))?;
        text += &format!("![Rates and waits in {}](charts/{file})\n\n", row.id);
    }
    Ok(text)
}

fn setup(results: &Results) -> Result<String> {
    let mut servers: Vec<_> = results.rows.iter().map(|row| row.server.as_str()).collect();
    servers.sort_unstable();
    servers.dedup();
    let mut packages = Vec::new();
    for (file, names) in PACKAGES {
        let text = fs::read_to_string(file).context(file)?;
        for name in *names {
            let version = pinned(&text, name).with_context(|| format!("no {name} in {file}"))?;
            packages.push(format!("{name} {version}"));
        }
    }
    let compilers = ["rustc --version", "go env GOVERSION", "java --version"].map(first_line);
    let lines = [
        ("hardware", hardware()?),
        ("system", first_line("uname -srm")),
        ("server", servers.join(", ")),
        ("compilers", compilers.join(", ")),
        ("packages", packages.join(", ")),
    ];
    Ok(table(
        &["", ""],
        2,
        lines
            .into_iter()
            .map(|(name, value)| vec![name.into(), value]),
    ))
}

/// The first word after the package's name that begins with a digit.
fn pinned<'a>(file: &'a str, package: &str) -> Option<&'a str> {
    let entries = [
        format!("name = \"{package}\""),
        format!("/{package} v"),
        format!(">{package}<"),
    ];
    let (_, rest) = entries.iter().find_map(|entry| file.split_once(entry))?;
    let mut words = rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '.');
    words.find(|word| word.starts_with(|c: char| c.is_ascii_digit()))
}

fn hardware() -> Result<String> {
    let (processor, bytes) = if cfg!(target_os = "macos") {
        ("sysctl -n machdep.cpu.brand_string", "sysctl -n hw.memsize")
    } else {
        (
            "lscpu | sed -n 's/^Model name: *//p'",
            "echo $(($(getconf _PHYS_PAGES) * $(getconf PAGESIZE)))",
        )
    };
    let gib = first_line(bytes).parse::<f64>()? / f64::from(1 << 30);
    let cores = std::thread::available_parallelism()?;
    Ok(format!(
        "{cores} cores of {}, {gib:.0} GiB",
        first_line(processor)
    ))
}

/// Of what a shell command prints.
fn first_line(command: &str) -> String {
    let output = Command::new("sh").args(["-c", command]).output();
    let printed = output.map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&printed)
        .lines()
        .next()
        .unwrap_or_default()
        .into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_marked_part_is_replaced() {
        let page = replace("a\n<!-- x -->old<!-- /x -->\nb", "x", "new\n").unwrap();
        assert_eq!(page, "a\n<!-- x -->\n\nnew\n\n<!-- /x -->\nb");
        assert_eq!(replace(&page, "x", "new").unwrap(), page);
        assert!(replace(&page, "y", "new").is_err());
    }

    #[test]
    fn versions_are_read_from_each_kind_of_file() {
        assert_eq!(
            pinned("name = \"a\"\nversion = \"1.8.6\"", "a"),
            Some("1.8.6")
        );
        assert_eq!(
            pinned("host/a/b v2.0.1\nhost/a v1.0.80\n", "a"),
            Some("1.0.80")
        );
        assert_eq!(
            pinned("<id>a</id>\n<version>4.8.0</version>", "a"),
            Some("4.8.0")
        );
    }
}
