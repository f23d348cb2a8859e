//! Headless Chromium, driven by its DevTools protocol over a pair of pipes.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use super::{TempProject, is_installed};

/// Chromium reads commands from descriptor 3, and answers on 4. As root it has no sandbox.
const LAUNCH_SCRIPT: &str = r#"[ "$(id -u)" != 0 ] || set -- "$@" --no-sandbox
exec chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --remote-debugging-pipe "$@" 3<&0 4>&1 >/dev/null 2>&1"#;

pub struct Browser {
    child: Child,
    responses: BufReader<ChildStdout>,
    session: Value,
    _profile: TempProject,
}

impl Browser {
    /// Loads the page at `path`. Returns `None` if Chromium is not installed.
    pub fn open_page(path: &Path) -> Option<Self> {
        if !is_installed(Command::new("chromium").arg("--version")) {
            return None;
        }
        let profile = TempProject::with_files(&[]);
        let mut launch = Command::new("sh");
        launch.args([
            "-c",
            LAUNCH_SCRIPT,
            "sh",
            &format!("--user-data-dir={}", profile.get_path("").display()),
        ]);
        let mut child = launch.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let responses = BufReader::new(child.stdout.take().unwrap());
        let mut browser = Self { child, responses, session: "".into(), _profile: profile };

        let target = browser.call_method("Target.createTarget", json!({"url": "about:blank"}));
        let attach = json!({"targetId": target["targetId"], "flatten": true});
        browser.session = browser.call_method("Target.attachToTarget", attach)["sessionId"].take();
        browser.call_method("Page.enable", json!({}));
        browser.call_method("Page.navigate", json!({"url": format!("file://{}", path.display())}));
        browser.receive_message(|message| message["method"] == "Page.loadEventFired");
        // `autofocus` takes effect with the first frame.
        browser
            .evaluate_script("new Promise(done => requestAnimationFrame(() => setTimeout(done)))");
        Some(browser)
    }

    /// The text of each visible element that `selector` matches.
    pub fn get_visible_texts(&mut self, selector: &str) -> Vec<String> {
        let elements = format!("[...document.querySelectorAll({})]", json!(selector));
        let texts = self.evaluate_script(&format!(
            "{elements}.filter(node => node.getClientRects().length).map(node => node.textContent)"
        ));
        serde_json::from_value(texts).unwrap()
    }

    /// Presses `ArrowLeft` or `ArrowRight`.
    pub fn press_key(&mut self, key: &str) {
        let key_code = if key == "ArrowLeft" { 37 } else { 39 };
        for kind in ["rawKeyDown", "keyUp"] {
            self.call_method(
                "Input.dispatchKeyEvent",
                json!({"type": kind, "key": key, "windowsVirtualKeyCode": key_code}),
            );
        }
    }

    fn evaluate_script(&mut self, expression: &str) -> Value {
        let request =
            json!({"expression": expression, "returnByValue": true, "awaitPromise": true});
        self.call_method("Runtime.evaluate", request)["result"]["value"].take()
    }

    fn send_command(&mut self, method: &str, params: &Value) -> std::io::Result<()> {
        let command =
            json!({"id": 1, "method": method, "params": params, "sessionId": self.session});
        self.child.stdin.as_mut().unwrap().write_all(format!("{command}\0").as_bytes())
    }

    fn call_method(&mut self, method: &str, params: Value) -> Value {
        self.send_command(method, &params).unwrap();
        let mut response = self.receive_message(|message| message["id"] == 1);
        assert!(response["error"].is_null(), "{method}: {response}");
        response["result"].take()
    }

    fn receive_message(&mut self, is_expected: impl Fn(&Value) -> bool) -> Value {
        let messages = (&mut self.responses)
            .split(0)
            .map(|bytes| serde_json::from_slice(&bytes.unwrap()).unwrap());
        { messages }.find(is_expected).expect("Chromium closed its pipe")
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.session = "".into();
        let _ = self.send_command("Browser.close", &json!({}));
        let _ = self.child.wait();
    }
}
