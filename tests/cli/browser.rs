//! Opens a bundle's page in headless Chromium, which can reach no host.

use std::process::Command;

use serde_json::Value;

use crate::support::Scratch;

const FLAGS: [&str; 11] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--enable-logging=stderr",
    "--virtual-time-budget=10000",
    "--dump-dom",
];

/// Notes what the page's policy blocked, which would otherwise have been a request.
const WATCHER: &str = "<script>const blocked = [];
addEventListener('securitypolicyviolation', (event) => blocked.push(event.blockedURI));
window.open = () => null;</script>";

pub(crate) struct Visit {
    /// What the probe returned.
    pub(crate) found: Value,
    pub(crate) console: Vec<String>,
    /// Made or attempted.
    pub(crate) requests: Value,
}

/// Runs `probe`, the body of an async function, after the page's own script.
pub(crate) fn visit(scratch: &Scratch, page: &str, probe: &str) -> Visit {
    let runs =
        |name: &&str| Command::new(name).arg("--version").output().is_ok_and(|ran| ran.status.success());
    let chromium = ["chromium", "chromium-browser", "google-chrome"].into_iter().find(runs);
    let chromium = chromium.expect("chromium is not on PATH");
    let ending = format!(
        "<script type=\"module\">const pause = (ms) => new Promise((done) => setTimeout(done, ms));
        const found = await (async () => {{ {probe} }})();
        await pause(500);
        const requests = [...blocked, ...performance.getEntriesByType('resource').map((entry) => entry.name)];
        document.body.textContent = JSON.stringify({{ found, requests }}).replace(/[<>&\\u00a0]/g,
            (c) => '\\\\u' + c.charCodeAt(0).toString(16).padStart(4, '0'));</script></body>"
    );
    let page =
        scratch.read(page).replacen("<title>", &format!("{WATCHER}<title>"), 1).replace("</body>", &ending);
    scratch.write("visited.html", page);
    let mut command = Command::new(chromium);
    command.args(FLAGS).arg(format!("--user-data-dir={}", scratch.path("browser").display()));
    let output = command
        .args(is_root(scratch).then_some("--no-sandbox"))
        .arg(scratch.path("visited.html"))
        .output()
        .unwrap();
    let dom = String::from_utf8_lossy(&output.stdout);
    let log = String::from_utf8_lossy(&output.stderr);
    let body = dom.split_once("<body>").and_then(|(_, rest)| rest.split_once("</body>"));
    let result = body.and_then(|(body, _)| serde_json::from_str::<Value>(body).ok());
    let result = result.unwrap_or_else(|| panic!("the probe did not finish: {log}"));
    let console = log.lines().filter(|line| line.contains(":CONSOLE")).map(str::to_owned).collect();
    Visit { found: result["found"].clone(), console, requests: result["requests"].clone() }
}

/// Chromium will not start as root with its sandbox.
#[cfg(unix)]
fn is_root(scratch: &Scratch) -> bool {
    std::os::unix::fs::MetadataExt::uid(&scratch.path("").metadata().unwrap()) == 0
}

#[cfg(not(unix))]
fn is_root(_: &Scratch) -> bool {
    false
}
