//! Executes a job with its notes and a progress bar on standard error.

use std::sync::Mutex;

use indicatif::{ProgressBar, ProgressStyle};
use stabcheck::{Activity, Event, Job, Resources, Result, Run};
use stabcheck_report::format::format_progress;
use stabcheck_source::escape_unprintable;

use super::{output, signals};

/// Executes `job` within `resources`. A signal interrupts it.
pub fn run_job<J: Job>(job: &J, resources: &Resources) -> Result<J::Output> {
    let progress_bar = Mutex::new(None);
    let run = Run::new(resources)?.with_observer(move |event| {
        let mut progress_bar = progress_bar.lock().expect("only one thread draws");
        match event {
            Event::Note(note) => {
                output::print_stderr(&format!("note: {}", escape_unprintable(note)))
            }
            Event::Progress(activity) => {
                draw_activity(progress_bar.get_or_insert_with(|| ProgressBar::new(0)), activity);
            }
            _ => progress_bar.take().iter().for_each(ProgressBar::finish_and_clear),
        }
    });
    signals::set_interrupt_target(Some(run.create_interrupt_handle()));
    let output = run.perform(job);
    signals::set_interrupt_target(None);
    output
}

/// `indicatif` draws nothing unless standard error is a terminal.
fn draw_activity(bar: &ProgressBar, activity: &Activity) {
    let Activity { finished_count, total_count, description, progress } = activity;
    let counts = if *total_count > 1 { "{bar:10} {human_pos}/{human_len} " } else { "" };
    let style =
        ProgressStyle::with_template(&format!("{{spinner}} {{elapsed}} {counts}{{wide_msg}}"));
    bar.set_style(style.expect("the template is well formed"));
    bar.set_length(*total_count as u64);
    bar.set_position(*finished_count as u64);
    bar.set_message(format!("{}  {}", escape_unprintable(description), format_progress(progress)));
    bar.tick();
}
