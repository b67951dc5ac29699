//! Turns each Rust block of the manual into a doctest, named after its page and line.

use std::path::Path;
use std::{env, fs, io};

const USUAL_URL: &str = r#""redis://127.0.0.1""#;

fn main() -> io::Result<()> {
    let mut tests = String::new();
    for folder in ["../..", "../../docs"] {
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if path.extension().is_some_and(|end| end == "md") {
                println!("cargo::rerun-if-changed={}", path.display());
                tests += &tests_of(&path)?;
            }
        }
    }
    println!("cargo::rerun-if-changed=../../docs");
    let out = env::var_os("OUT_DIR").expect("Cargo sets it");
    fs::write(Path::new(&out).join("blocks.rs"), tests)
}

fn tests_of(page: &Path) -> io::Result<String> {
    let name = page.file_stem().unwrap_or_default().to_string_lossy();
    let name = name.to_lowercase().replace(['.', '-'], "_");
    let text = fs::read_to_string(page)?;
    let mut lines = text.lines().map(str::trim).zip(1..);
    let mut tests = String::new();
    while let Some((_, number)) = lines.find(|(line, _)| line.starts_with("```rust")) {
        let code: Vec<_> = (lines.by_ref().map(|(line, _)| line))
            .take_while(|line| *line != "```")
            .collect();
        let test = doctest(&code.join("\n"));
        tests += &format!("#[doc = {test:?}]\nmod {name}_line_{number} {{}}\n");
    }
    Ok(tests)
}

fn doctest(code: &str) -> String {
    let has_own_campaign = code.contains(".create(");
    let url = format!("&manual::redis({}).await", !has_own_campaign);
    let mut code = code.replace(USUAL_URL, &url);
    let has_main = code.contains("fn main(");
    let has_example = code.contains("async fn example(client: ");
    if has_example && !has_main {
        code += &format!(
            "\n#[tokio::main]\nasync fn main() {{
                example(boxoffice::Client::connect({url}).await.unwrap()).await.unwrap();
            }}"
        );
    }
    let can_run = (has_main || has_example) && !code.contains("://");
    format!("```{}\n{code}\n```", if can_run { "" } else { "no_run" })
}
