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

const IS_DRAWN: &str = "document.querySelector('#view > *')";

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
        browser.load(page, 1280);
        browser
    }

    /// Starts afresh, in a window of this width.
    pub(crate) fn load(&mut self, page: &Path, width: u32) {
        let screen =
            json!({ "width": width, "height": 700, "deviceScaleFactor": 1, "mobile": false });
        self.call("Emulation.setDeviceMetricsOverride", screen);
        self.call("Page.navigate", json!({ "url": "about:blank" }));
        self.wait_for("location.href === 'about:blank'");
        self.call("Page.navigate", json!({ "url": format!("file://{}", page.display()) }));
        self.wait_for(IS_DRAWN);
    }

    pub(crate) fn reload(&mut self) {
        self.evaluate("document.body.remove()");
        self.call("Page.reload", json!({}));
        self.wait_for(IS_DRAWN);
    }

    pub(crate) fn back(&mut self) {
        self.navigating(|page| _ = page.evaluate("history.back()"));
    }

    /// Presses a key that leads to another address.
    pub(crate) fn jump(&mut self, key: &str) {
        self.navigating(|page| page.type_text(key));
    }

    fn navigating(&mut self, act: impl FnOnce(&mut Self)) {
        self.evaluate("window.isDone = false; addEventListener('hashchange', () => isDone = true)");
        act(self);
        self.wait_for("isDone");
    }

    /// Puts `text` in the filter at once, in place of what is there.
    pub(crate) fn paste(&mut self, text: &str) {
        self.evaluate("byId('filter').focus(); byId('filter').select()");
        self.call("Input.insertText", json!({ "text": text }));
    }

    pub(crate) fn evaluate(&mut self, script: &str) -> Value {
        let request = json!({ "expression": script, "returnByValue": true, "awaitPromise": true });
        self.call("Runtime.evaluate", request)["result"]["value"].take()
    }

    /// Whether the selector finds something, and all that it finds can be seen whole.
    pub(crate) fn shows(&mut self, selector: &str) -> bool {
        let script = format!(
            "(all => all.length > 0 && all.every(it => {{
                const {{ left, top, right, bottom }} = it.getBoundingClientRect();
                const corners = [[left + 3, top + 3], [right - 3, bottom - 3]];
                return corners.every(([x, y]) => it.contains(document.elementFromPoint(x, y)));
            }}))([...document.querySelectorAll({selector:?})])"
        );
        self.evaluate(&script) == true
    }

    /// The text of each element that the selector finds.
    pub(crate) fn texts(&mut self, selector: &str) -> Vec<String> {
        let script =
            format!("[...document.querySelectorAll({selector:?})].map(it => it.textContent)");
        serde_json::from_value(self.evaluate(&script)).unwrap()
    }

    /// From the top of the page, presses Tab until the focus is on an element with this text, and then Enter.
    #[track_caller]
    pub(crate) fn activate(&mut self, text: &str) {
        let is_there = format!(
            "document.activeElement.matches('a, button') && document.activeElement.textContent.includes({text:?})"
        );
        self.evaluate("document.body.tabIndex = -1; document.body.focus()");
        let found = (0..300).any(|_| {
            self.press("Tab", 9, "");
            self.evaluate(&is_there) == true
        });
        assert!(found, "the keyboard can't reach `{text}`");
        let enter = |page: &mut Self| page.press("Enter", 13, "\r");
        if self.evaluate("[undefined, location.href].includes(document.activeElement.href)") == true
        {
            enter(self);
        } else {
            self.navigating(enter);
        }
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
