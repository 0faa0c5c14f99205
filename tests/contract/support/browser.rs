//! A headless Chromium, driven through its debugging pipe.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

/// Chromium reads requests from descriptor 3, and answers on 4.
const START: &str = "exec \"${CHROMIUM:-chromium}\" --headless --disable-gpu --no-first-run \
    --disable-background-networking --disable-component-update --disable-sync --disable-quic \
    --remote-debugging-pipe \"$@\" 3<&0 4>&1 </dev/null >/dev/null 2>&1";

pub(crate) struct Browser {
    process: Child,
    answers: BufReader<ChildStdout>,
    session: Value,
    _profile: TempDir,
}

impl Browser {
    pub(crate) fn open(page: &Path) -> Self {
        let profile = TempDir::new().unwrap();
        let is_root = profile.path().metadata().unwrap().uid() == 0;
        let mut command = Command::new("sh");
        command.args(["-c", START, "sh", &format!("--user-data-dir={}", profile.path().display())]);
        command.args(is_root.then_some("--no-sandbox"));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self { process, answers, session: Value::Null, _profile: profile };
        let tab = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        let attach = json!({ "targetId": tab["targetId"], "flatten": true });
        browser.session = browser.call("Target.attachToTarget", attach)["sessionId"].take();
        browser.call("Emulation.setFocusEmulationEnabled", json!({ "enabled": true }));
        browser.call("Page.navigate", json!({ "url": format!("file://{}", page.display()) }));
        browser.wait_for("document.querySelector('#view > *')");
        browser
    }

    pub(crate) fn evaluate(&mut self, script: &str) -> Value {
        let request = json!({ "expression": script, "returnByValue": true });
        self.call("Runtime.evaluate", request)["result"]["value"].take()
    }

    /// The text of each element that the selector finds.
    pub(crate) fn texts(&mut self, selector: &str) -> Vec<String> {
        let script =
            format!("[...document.querySelectorAll({selector:?})].map(it => it.textContent)");
        serde_json::from_value(self.evaluate(&script)).unwrap()
    }

    /// Presses Tab until the focus is on an element with this text, and then Enter.
    #[track_caller]
    pub(crate) fn activate(&mut self, text: &str) {
        let is_there = format!(
            "document.activeElement.matches('a, button') && document.activeElement.textContent.includes({text:?})"
        );
        let found = (0..300).any(|_| {
            self.press("Tab", 9, "");
            self.evaluate(&is_there) == true
        });
        assert!(found, "the keyboard can't reach `{text}`");
        self.evaluate("window.isDone = !document.activeElement.href; addEventListener('hashchange', () => isDone = true)");
        self.press("Enter", 13, "\r");
        self.wait_for("isDone");
    }

    pub(crate) fn type_text(&mut self, text: &str) {
        text.chars().for_each(|c| self.press(&c.to_string(), 0, &c.to_string()));
    }

    fn press(&mut self, key: &str, code: u8, text: &str) {
        for kind in ["keyDown", "keyUp"] {
            let event =
                json!({ "type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text });
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    #[track_caller]
    fn wait_for(&mut self, condition: &str) {
        for _ in 0..1000 {
            if self.evaluate(&format!("Boolean({condition})")) == true {
                return;
            }
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        panic!("the page never reached `{condition}`");
    }

    fn call(&mut self, method: &str, parameters: Value) -> Value {
        let mut request = json!({ "id": 1, "method": method, "params": parameters });
        if !self.session.is_null() {
            request["sessionId"] = self.session.clone();
        }
        _ = self.process.stdin.as_ref().unwrap().write_all(format!("{request}\0").as_bytes());
        loop {
            let mut bytes = Vec::new();
            self.answers.read_until(0, &mut bytes).unwrap();
            bytes.pop().expect("Chromium doesn't answer: install it, or name it in CHROMIUM");
            let mut answer: Value = serde_json::from_slice(&bytes).unwrap();
            if answer["id"] == 1 {
                return answer["result"].take();
            }
        }
    }
}

impl Drop for Browser {
    /// It ends itself and its helpers when the pipe closes.
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        _ = self.process.wait();
    }
}
