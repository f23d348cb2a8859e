//! The read-eval-print loop of an interactive simulation.

use itertools::Itertools;
use stabcheck_budget::Budget;
use stabcheck_model::{Choice, Daemon, Predicate, Step, Visibility};
use stabcheck_report::changes::list_changes;
use stabcheck_report::format::{collapse_source, format_count};
use stabcheck_report::table::align_columns;
use stabcheck_report::{diagnostics, text};
use stabcheck_simulate::{InteractiveRun, Simulation, SimulationError};
use stabcheck_source::{ColourMode, Sources, escape_unprintable};

use super::SimulationWorkload;
use crate::Result;

/// The input and the output of an interactive simulation.
pub trait Console {
    /// Reads the next command. Returns `None` at the end of the input.
    fn read_line(&mut self) -> Result<Option<String>>;

    /// Shows `text`, which may have ANSI styles.
    fn write_text(&mut self, text: &str) -> Result<()>;
}

const HELP: &str = "  2           take choice 2; `1 3` takes two together, if the daemon allows it
  random [N]  take N random steps; an empty line takes one
  back [N]    take back N steps or faults
  fault P     give process P random values
  set 1.x 2   give a variable a value, as a fault might
  trace       show the steps since the start or the last fault
  quit
";

const WORD_SEPARATORS: [char; 4] = [' ', '\t', ',', '='];
const MAX_LISTED_CHOICES: usize = 60;
/// The maximum count of one `random` command.
const MAX_RANDOM_STEPS: usize = 1000;

/// Executes the commands of `console` until its input ends.
pub(super) fn run_repl(
    simulate: &SimulationWorkload,
    budget: &Budget,
    console: &mut dyn Console,
) -> Result<()> {
    let plan = &simulate.plan;
    let instance =
        if plan.options.graphs.is_empty() { &plan.instances[0] } else { plan.get_only_instance()? };
    let (model, simulation_plan) = simulate.ground_instance(instance)?;
    let to_error = |error| simulate.convert_error(instance, Some(&model), error);
    let simulation = Simulation::new(
        &model,
        &simulation_plan,
        budget,
        &stabcheck_portfolio::create_witness_engine,
    )
    .map_err(to_error)?;
    let mut repl = Repl {
        run: InteractiveRun::new(&simulation, budget).map_err(to_error)?,
        sources: &plan.spec.sources,
        target: simulate.target().zip(simulation_plan.target.as_ref()),
    };
    let title = format!(
        "{} on {}",
        escape_unprintable(&plan.spec.path.to_string_lossy()),
        instance.to_configuration()
    );
    console.write_text(&format!(
        "{title}, daemon {}. Type `help` for the commands.\n",
        model.daemon
    ))?;
    console.write_text(&(repl.render_state() + "> "))?;
    while let Some(line) = console.read_line()? {
        let words = line.split(WORD_SEPARATORS).filter(|word| !word.is_empty()).collect_vec();
        if matches!(words[..], ["q" | "quit" | "exit"]) {
            return Ok(());
        }
        let answer = match repl.execute_command(&line, &words) {
            Ok(answer) => answer,
            Err(CommandError::Rejected(reason)) => format!("  {}\n", escape_unprintable(&reason)),
            Err(CommandError::Aborted(error)) => return Err(to_error(error)),
        };
        console.write_text(&(answer + "> "))?;
    }
    console.write_text("\n")
}

struct Repl<'a> {
    run: InteractiveRun<'a>,
    sources: &'a Sources,
    target: Option<(&'a str, &'a Predicate)>,
}

/// What to print, or why the command has no result.
type CommandResult<T = String> = std::result::Result<T, CommandError>;

enum CommandError {
    /// The command is invalid for this reason, and the loop continues.
    Rejected(String),
    /// The simulator has failed, which ends the loop.
    Aborted(SimulationError),
}

impl<T: Into<String>> From<T> for CommandError {
    fn from(reason: T) -> Self {
        Self::Rejected(reason.into())
    }
}

impl Repl<'_> {
    fn execute_command(&mut self, line: &str, words: &[&str]) -> CommandResult {
        let model = self.run.get_model();
        let output = match words {
            ["h" | "help" | "?"] => return Ok(HELP.into()),
            ["t" | "trace"] => {
                return Ok(text::render_trace(model, self.sources, self.run.get_trace()));
            }
            [] => self.take_random_steps(1)?,
            ["r" | "random"] => self.take_random_steps(1)?,
            ["r" | "random", count] => {
                self.take_random_steps(parse_number(count, MAX_RANDOM_STEPS)?)?
            }
            ["b" | "back"] => self.undo_steps(1)?,
            ["b" | "back", count] => self.undo_steps(parse_number(count, u32::MAX as usize)?)?,
            ["f" | "fault", process] => {
                let process = model
                    .graph
                    .processes()
                    .nth(parse_number(process, model.graph.process_count())? - 1);
                if !self.run.corrupt_process(process.expect("the number is in range")) {
                    return Err("No random values satisfied the constraint.".into());
                }
                String::new()
            }
            ["set", _, ..] => self.set_variable(line.split_once("set").unwrap_or_default().1)?,
            [first, ..] if first.starts_with(|c: char| c.is_ascii_digit()) => {
                self.take_choices(words)?
            }
            _ => return Err("That is not a command. Type `help` to list them.".into()),
        };
        Ok(output + &self.render_state())
    }

    fn take_choices(&mut self, words: &[&str]) -> CommandResult {
        let choices = self.run.list_choices();
        if choices.is_empty() {
            return Err("There is no next step.".into());
        }
        let pick =
            |word: &&str| parse_number(word, choices.len()).map(|number| choices[number - 1]);
        let step =
            Step(words.iter().map(pick).process_results(|picked| picked.sorted().collect())?);
        if self.run.take_step(step.0.iter().copied()) {
            return Ok(self.render_last_step());
        }
        let (model, state) = (self.run.get_model(), self.run.get_trace().last());
        if model.without_constraint().allows_step(state, &step) {
            return Err("The constraint cuts that step.".into());
        } else if model[step.0[0].action].process.is_none() {
            return Err("An action of no process takes its step alone.".into());
        }
        let daemon = model.daemon;
        let rule = match daemon {
            Daemon::Central => "a step is one choice",
            Daemon::Distributed => "a step is at most one choice for each process",
            Daemon::Local => "a step is at most one choice for each process, and no two neighbours",
            Daemon::Synchronous => "a step is one choice for each enabled process",
        };
        Err(format!("Under the {daemon} daemon, {rule}.").into())
    }

    /// Stops early at a violation.
    fn take_random_steps(&mut self, count: usize) -> CommandResult {
        let mut steps = Vec::new();
        while steps.len() < count && self.run.take_random_step().map_err(CommandError::Aborted)? {
            steps.push(self.render_last_step());
            if !self.run.list_violations().is_empty() {
                break;
            }
        }
        if steps.is_empty() { Err("There is no next step.".into()) } else { Ok(steps.concat()) }
    }

    fn undo_steps(&mut self, count: usize) -> CommandResult {
        match (0..count).take_while(|_| self.run.undo_step()).count() {
            0 => Err("This is the start.".into()),
            _ => Ok(String::new()),
        }
    }

    /// Executes `set`, whose `arguments` are a name and a value. Both may have spaces in brackets.
    fn set_variable(&mut self, arguments: &str) -> CommandResult {
        let mut depth = 0;
        let is_name_end = |character: char| {
            depth += i32::from(character == '[') - i32::from(character == ']');
            depth == 0 && WORD_SEPARATORS.contains(&character)
        };
        let arguments = arguments.trim_matches(WORD_SEPARATORS).trim_end();
        let (name, value) = arguments.split_once(is_name_end).unwrap_or((arguments, ""));
        let value = value.trim_start_matches(WORD_SEPARATORS);
        let (model, mut state) = (self.run.get_model(), self.run.get_trace().last().clone());
        let variable = (model.iter_declared_variables())
            .find(|variable| variable.to_string().replace(' ', "") == name.replace(' ', ""))
            .ok_or(format!("There is no variable `{name}`."))?;
        if variable.visibility() == Visibility::Input {
            return Err(format!("`{name}` is an input, which only `--from` can set.").into());
        }
        let codes =
            variable.parse_value(value).ok_or(format!("`{name}` has no value `{value}`."))?;
        variable.set_codes(&mut state, &codes);
        if self.run.restart_from(state) {
            Ok(String::new())
        } else {
            Err("That state is outside the constraint.".into())
        }
    }

    fn render_last_step(&self) -> String {
        let (model, trace) = (self.run.get_model(), self.run.get_trace());
        let last = trace.steps.len() - 1;
        indent_lines(text::render_step(
            model,
            self.sources,
            &trace.steps[last],
            &trace.states[last],
            trace.last(),
        ))
    }

    /// Renders the current state, its violations and runtime error, and the enabled moves.
    fn render_state(&self) -> String {
        let (model, trace) = (self.run.get_model(), self.run.get_trace());
        let state = trace.last();
        let target_status = self.target.map(|(text, target)| {
            format!(", {} is {}", collapse_source(text), target.expr().holds_in(state))
        });
        let heading = format!(
            "After {}{}:\n",
            format_count(trace.steps.len(), "step"),
            target_status.unwrap_or_default()
        );
        let mut sections = vec![heading + &indent_lines(text::render_state(model, state))];
        sections.extend(self.run.list_violations().iter().map(|(property, failure)| {
            format!(
                "{} fails.\n{}",
                property.name,
                text::render_false_conjunct(model, self.sources, failure)
            )
        }));
        sections.push(match (self.run.find_runtime_error(), &self.run.list_choices()[..]) {
            (Some(error), _) => {
                diagnostics::convert_runtime_error(error, state)
                    .render(self.sources, ColourMode::Ansi)
                    + "\n"
            }
            (None, []) => "No action is enabled.\n".into(),
            (None, choices) => self.render_choices(choices),
        });
        format!("\n{}", sections.join("\n"))
    }

    fn render_choices(&self, choices: &[Choice]) -> String {
        let (model, state) = (self.run.get_model(), self.run.get_trace().last());
        let line = |(number, &choice): (usize, &Choice)| {
            let next = model.apply_step(state, &Step(vec![choice]));
            let effects = list_changes(model, state, &next);
            vec![format!("[{number}]"), model[choice.action].to_string(), effects.iter().join(", ")]
        };
        let mut lines = (1..).zip(choices).take(MAX_LISTED_CHOICES).map(line).collect_vec();
        lines.extend(
            (choices.len() > MAX_LISTED_CHOICES)
                .then(|| vec![format!("… and so on, to [{}]", choices.len())]),
        );
        align_columns("  ", &lines)
    }
}

fn parse_number(word: &str, max: usize) -> CommandResult<usize> {
    let number = word.parse().ok().filter(|number| (1..=max).contains(number));
    number.ok_or_else(|| format!("`{word}` is not a number from 1 to {max}.").into())
}

fn indent_lines(lines: Vec<String>) -> String {
    lines.iter().map(|line| format!("  {line}\n")).collect()
}
