//! A tool that stays running, and answers line by line.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use anyhow::{Context, Result};

use super::Meter;
use super::sandbox::Sandbox;

/// The most that one answer may hold.
const MAX_ANSWER_BYTES: u64 = 16 << 20;

/// The tool ends when this is dropped, or the thread that started it ends.
pub struct InteractiveProcess {
    child: Child,
    questions: Sender<String>,
    lines: Receiver<Vec<u8>>,
    _sandbox: Option<Sandbox>,
}

impl InteractiveProcess {
    /// What the tool writes to its standard error counts as part of its answers.
    pub fn start(command: &mut Command) -> Result<Self> {
        Self::start_in(None, command)
    }

    pub(crate) fn start_in(sandbox: Option<Sandbox>, command: &mut Command) -> Result<Self> {
        let (output, writer) = std::io::pipe()?;
        command.stdin(Stdio::piped()).stdout(writer.try_clone()?).stderr(writer);
        let child = match &sandbox {
            Some(sandbox) => sandbox.spawn(super::spawn, command),
            None => super::spawn(command),
        };
        // Our own end would keep the pipe open after the tool has gone.
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let name = command.get_program().display();
        let mut child = child.with_context(|| format!("`{name}` can't be started"))?;
        let mut input = child.stdin.take().context("a tool has no input")?;
        let (questions, asked) = mpsc::channel::<String>();
        let (sender, lines) = mpsc::sync_channel(64);
        // Threads, since a tool that hangs may neither read nor write.
        std::thread::spawn(move || asked.iter().try_for_each(|it| input.write_all(it.as_bytes())));
        std::thread::spawn(move || {
            let mut output = BufReader::new(output);
            loop {
                let mut line = Vec::new();
                _ = output.by_ref().take(MAX_ANSWER_BYTES).read_until(b'\n', &mut line);
                if line.is_empty() || sender.send(line).is_err() {
                    break;
                }
            }
        });
        Ok(Self { child, questions, lines, _sandbox: sandbox })
    }

    /// The lines before the last one, or how the tool failed to give them.
    pub fn exchange(
        &mut self,
        question: String,
        is_last: impl Fn(&str) -> bool,
        patience: Duration,
    ) -> Result<Result<String, String>> {
        let mut meter = Meter::for_a_tool(self.child.id(), Some(patience), MAX_ANSWER_BYTES);
        let mut answer = String::new();
        _ = self.questions.send(question);
        loop {
            if let Some(ending) = meter.exceeded()? {
                return Ok(Err(ending.to_string()));
            }
            match self.lines.recv_timeout(Duration::from_millis(200)) {
                Ok(line) if is_last(&String::from_utf8_lossy(&line)) => return Ok(Ok(answer)),
                Ok(line) => answer += &String::from_utf8_lossy(&line),
                Err(RecvTimeoutError::Disconnected) => {
                    return Ok(Err("ended without an answer".into()));
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
            meter.update(answer.len() as u64);
        }
    }
}

impl Drop for InteractiveProcess {
    fn drop(&mut self) {
        super::stop(&mut self.child);
    }
}
