//! The modules that every array may use: delay lines, and IEEE 754 arithmetic of any width.

macro_rules! modules {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../library/", $name, ".v")))),*] };
}

/// Each comes before those that it uses. `TOP` stands for the prefix of the modules' names.
const MODULES: [(&str, &str); 13] = modules![
    "delay",
    "add",
    "multiply",
    "divide",
    "sqrt",
    "greater",
    "extreme",
    "from_integer",
    "to_integer",
    "convert",
    "round",
    "normalise",
    "unpack"
];

/// The text of those that some modules need.
pub(crate) fn used_by(modules: &[String], prefix: &str) -> String {
    let mut used: Vec<String> = Vec::new();
    for (name, text) in MODULES {
        let instance = format!("  {prefix}_{name} #(");
        if modules.iter().chain(&used).any(|module| module.contains(&instance)) {
            used.push(text.replace("TOP_", &format!("{prefix}_")));
        }
    }
    used.join("\n")
}
