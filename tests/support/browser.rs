//! Headless Chromium, driven over WebDriver. It runs on a sealed machine, and ends with it.

use super::cli::Cli;
use super::machine::system_program;
use super::{Machine, Value, eventually, json, text, wait_for, web};

/// Keeps Chromium from calling home.
const QUIET: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
    --disable-background-networking --disable-component-update --disable-dev-shm-usage \
    --no-proxy-server";

pub struct Browser {
    session: String,
}

impl Machine {
    /// A browser whose screen is this many pixels wide.
    pub fn browser(&self, width: u32) -> Browser {
        let [chromium, driver] = ["chromium", "chromedriver"].map(|name| {
            system_program(name)
                .unwrap_or_else(|| panic!("{name} is missing: `make test` installs it"))
        });
        let job = Cli::from(self.command(driver))
            .arg("--port=0")
            .env("PATH", "/usr/bin:/bin")
            .env("TMPDIR", &self.runtime)
            .spawn();
        let port: u16 = wait_for("chromedriver listens", || {
            let said = job.said_so_far();
            said.split_once("successfully on port ")?.1.split_once('.')?.0.parse().ok()
        });
        let mut args: Vec<&str> = QUIET.split(' ').collect();
        args.push("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        // A browser does this for a person, and under a driver only if it is asked to.
        args.push("--enable-auto-reload");
        args.extend(nix::unistd::geteuid().is_root().then_some("--no-sandbox"));
        let screen = json!({ "deviceMetrics": { "width": width, "height": 740, "touch": false } });
        let options = json!({ "binary": chromium, "excludeSwitches": ["enable-automation"], "args": args, "mobileEmulation": screen });
        let wishes =
            json!({ "goog:chromeOptions": options, "goog:loggingPrefs": { "browser": "SEVERE" } });
        let driver = Browser { session: format!("http://127.0.0.1:{port}/session") };
        let opened = driver.send("", json!({ "capabilities": { "alwaysMatch": wishes } })).unwrap();
        Browser { session: format!("{}/{}", driver.session, text(&opened["sessionId"])) }
    }
}

impl Browser {
    fn send(&self, command: &str, body: Value) -> Result<Value, String> {
        let answer =
            web::ask("POST", &format!("{}{command}", self.session), &[], &body.to_string());
        let value = serde_json::from_str::<Value>(&answer.body).unwrap()["value"].take();
        if answer.status == 200 { Ok(value) } else { Err(value["message"].to_string()) }
    }

    /// Acts on an element once it is there, which a page that is loading delays.
    #[track_caller]
    fn act_on(&self, selector: &str, action: &str, body: Value) {
        eventually(&format!("{selector} takes a {action}"), || {
            let found =
                self.send("/element", json!({ "using": "css selector", "value": selector }));
            found.is_ok_and(|found| {
                let id = text(found.as_object().unwrap().values().next().unwrap());
                self.send(&format!("/element/{id}/{action}"), body.clone()).is_ok()
            })
        });
    }

    pub fn open(&self, url: &str) {
        self.send("/url", json!({ "url": url })).unwrap();
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.act_on(selector, "click", json!({}));
    }

    /// A newline is the Enter key.
    #[track_caller]
    pub fn type_in(&self, selector: &str, keys: &str) {
        self.act_on(selector, "value", json!({ "text": keys }));
    }

    /// The value of a JavaScript expression, which the page's own policy does not govern.
    #[track_caller]
    pub fn evaluate(&self, expression: &str) -> Value {
        let script = json!({ "script": format!("return {expression}"), "args": [] });
        wait_for(expression, || self.send("/execute/sync", script.clone()).ok())
    }

    /// Waits until the page shows this text.
    #[track_caller]
    pub fn shows(&self, words: &str) {
        eventually(&format!("the page shows {words:?}"), || {
            self.evaluate("document.body.innerText").as_str().is_some_and(|all| all.contains(words))
        });
    }

    /// Keeps a picture of the whole page, if `SCREENSHOTS` names a folder for it.
    pub fn screenshot(&self, name: &str) {
        let Ok(folder) = std::env::var("SCREENSHOTS") else { return };
        let clip = self.evaluate(
            "({x: 0, y: 0, width: innerWidth, height: document.documentElement.scrollHeight, scale: 1})",
        );
        let params = json!({ "captureBeyondViewport": true, "clip": clip });
        let command = json!({ "cmd": "Page.captureScreenshot", "params": params });
        let picture = self.send("/goog/cdp/execute", command).unwrap();
        let encoded = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&encoded, text(&picture["data"])).unwrap();
        let decoded = std::process::Command::new("base64").arg("-d").arg(encoded.path()).output();
        std::fs::write(format!("{folder}/{name}.png"), decoded.unwrap().stdout).unwrap();
    }

    /// The errors on the console since it was last asked: failed loads and breaches of policy.
    pub fn errors(&self) -> Value {
        self.send("/se/log", json!({ "type": "browser" })).unwrap()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        if self.session.contains("/session/") {
            web::ask("DELETE", &self.session, &[], "");
        }
    }
}
