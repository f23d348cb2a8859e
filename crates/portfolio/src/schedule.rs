//! Decides which engines run at each moment of a race.
//!
//! Invariant: no engine is excluded, and none restarts. Estimates and measured progress only decide
//! when each is paused.

use std::ops::Range;
use std::time::Duration;

use stabcheck_engine::Progress;
use stabcheck_model::Model;

use crate::forecast::SearchForecast;

/// A built-in engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum EngineKind {
    Dense,
    Sparse,
    Symbolic,
}

/// The engine that has won the latest races on a model, and their total time.
#[derive(Clone, Copy, Debug)]
pub struct WinningStreak {
    pub engine: EngineKind,
    pub time: Duration,
}

/// The approximate seconds for each state and action, over a whole check.
const DENSE_SECONDS_PER_TRANSITION: f64 = 1e-10;
const SPARSE_SECONDS_PER_TRANSITION: f64 = 5e-9;

/// The approximate start-up time of the symbolic engine.
const SYMBOLIC_STARTUP_TIME: Duration = Duration::from_millis(4);

/// The shortest turn of an explicit engine. Users do not notice it.
const MIN_TURN: Duration = Duration::from_millis(10);

/// The dense engine does not start first if its estimate exceeds this value.
const MAX_FIRST_DENSE_TIME: Duration = Duration::from_secs(3600);

/// Estimates are capped at this value, so that sums and small multiples of them do not overflow.
const MAX_ESTIMATE_SECONDS: f64 = 1e9;

/// The estimated times of the explicit engines for one job.
#[derive(Clone, Copy, Debug)]
pub struct CostEstimate {
    pub dense: Duration,
    /// A lower bound, as it counts only the start states.
    pub sparse: Duration,
}

impl CostEstimate {
    /// `start_bits` is log2 of the number of start states that the sparse engine stores.
    pub fn new(model: &Model, start_bits: f64) -> Self {
        let estimate = |bits: f64, seconds_per_transition: f64| {
            let seconds = bits.exp2() * model.actions.len().max(1) as f64 * seconds_per_transition;
            Duration::from_secs_f64(seconds.min(MAX_ESTIMATE_SECONDS))
        };
        // With joint steps, the dense engine's cost for each state is like the sparse engine's.
        let dense_cost = if model.get_scheduling_rules().is_interleaving() {
            DENSE_SECONDS_PER_TRANSITION
        } else {
            SPARSE_SECONDS_PER_TRANSITION
        };
        Self {
            dense: estimate(model.compute_state_bits(), dense_cost),
            sparse: estimate(start_bits, SPARSE_SECONDS_PER_TRANSITION),
        }
    }

    /// Returns the explicit engine that starts first.
    pub fn select_first_engine(self) -> EngineKind {
        if self.dense <= MAX_FIRST_DENSE_TIME.min(4 * self.sparse) {
            EngineKind::Dense
        } else {
            EngineKind::Sparse
        }
    }
}

/// The turns of one race. All times are from its start.
#[derive(Debug, Default)]
pub struct Schedule {
    streak: Option<WinningStreak>,
    /// The symbolic engine is paused until this time.
    symbolic_start: Duration,
    /// The symbolic engine runs alone in this interval.
    symbolic_turn: Range<Duration>,
    /// The dense engine replaces the sparse one in this interval, counted without `symbolic_turn`.
    /// Afterwards they alternate.
    dense_turn: Range<Duration>,
    /// The sparse engine runs alone until this time, as its search is near the end.
    sprint_end: Duration,
    forecast: SearchForecast,
}

impl Schedule {
    /// The engine of `streak` first runs alone, for half the time that the streak has taken. A
    /// wrong prediction therefore adds at most that much to the command.
    pub fn new(streak: Option<WinningStreak>) -> Self {
        let lead = SYMBOLIC_STARTUP_TIME + streak.map_or(Duration::ZERO, |streak| streak.time / 2);
        let schedule = Self { streak, ..Self::default() };
        match streak {
            Some(WinningStreak { engine: EngineKind::Symbolic, .. }) => {
                Self { symbolic_turn: Duration::ZERO..lead.max(MIN_TURN), ..schedule }
            }
            _ => Self { symbolic_start: lead, ..schedule },
        }
    }

    /// Sets the turns of the explicit engines, which are ready to start at `now`.
    pub fn apply_estimate(&mut self, estimate: CostEstimate, now: Duration) {
        let CostEstimate { dense, sparse } = estimate;
        let explicit_time = dense.min(sparse);
        let lead = self.symbolic_start;
        if explicit_time > 2 * lead.max(SYMBOLIC_STARTUP_TIME) {
            // A short sparse search finds a violation near the start states, however many they are.
            let is_sparse_first = estimate.select_first_engine() == EngineKind::Sparse;
            let pause_start = if is_sparse_first { now + MIN_TURN } else { now };
            self.symbolic_start = Duration::ZERO;
            self.symbolic_turn = pause_start..pause_start.max(explicit_time / 8).max(MIN_TURN);
        } else {
            self.symbolic_turn = now..now;
        }
        let sparse_turn = match self.streak {
            Some(WinningStreak { engine: EngineKind::Dense, .. }) => Duration::ZERO,
            _ => (dense / 2).max(MIN_TURN) + lead,
        };
        self.dense_turn = now + sparse_turn..now + sparse_turn + (3 * dense).max(MIN_TURN);
    }

    /// Records the `progress` of the sparse engine at `now`.
    pub fn record_sparse_progress(&mut self, progress: Progress, now: Duration) {
        let was_past_peak = self.forecast.is_past_peak();
        self.forecast.record_sample(progress);
        // The gap between two sprints bounds the delay that wrong forecasts cause.
        if !was_past_peak && self.forecast.is_past_peak() && now >= 2 * self.sprint_end {
            self.sprint_end = now + now / 3;
        }
    }

    /// Whether `engine` runs at `now`. `is_active` tells which engines are in the race and have not
    /// stopped. At least one of those always runs.
    pub fn may_run(
        &self,
        engine: EngineKind,
        now: Duration,
        is_active: impl Fn(EngineKind) -> bool,
    ) -> bool {
        use EngineKind::{Dense, Sparse, Symbolic};
        if is_active(Sparse) && now < self.sprint_end {
            return engine == Sparse;
        }
        let is_symbolic_turn = is_active(Symbolic) && self.symbolic_turn.contains(&now);
        match engine {
            Symbolic => {
                is_symbolic_turn
                    || now >= self.symbolic_start
                    || !(is_active(Dense) || is_active(Sparse))
            }
            Dense | Sparse if is_symbolic_turn => false,
            Dense => !is_active(Sparse) || self.is_dense_turn(now),
            Sparse => !is_active(Dense) || !self.is_dense_turn(now),
        }
    }

    fn is_dense_turn(&self, now: Duration) -> bool {
        let Range { start, end } = self.symbolic_turn;
        let time = now - now.min(end).saturating_sub(start);
        let turn_index = time.as_nanos() / (2 * MIN_TURN).as_nanos();
        !self.forecast.is_deep_and_narrow()
            && time >= self.dense_turn.start
            && (time < self.dense_turn.end || turn_index.is_multiple_of(2))
    }
}

#[cfg(test)]
mod tests {
    use super::EngineKind::{Dense, Sparse, Symbolic};
    use super::*;

    const ENGINES: [EngineKind; 3] = [Dense, Sparse, Symbolic];

    fn create_schedule(streak: Option<WinningStreak>, dense_ms: u64, sparse_ms: u64) -> Schedule {
        let [dense, sparse] = [dense_ms, sparse_ms].map(Duration::from_millis);
        let mut schedule = Schedule::new(streak);
        schedule.apply_estimate(CostEstimate { dense, sparse }, Duration::ZERO);
        schedule
    }

    fn list_running(schedule: &Schedule, now_ms: u64) -> Vec<EngineKind> {
        let now = Duration::from_millis(now_ms);
        ENGINES.into_iter().filter(|&engine| schedule.may_run(engine, now, |_| true)).collect()
    }

    #[test]
    fn sparse_engine_starts_at_once_from_few_states_and_resumes_after_the_dense_turn() {
        let schedule = create_schedule(None, 1000, 0);
        assert_eq!(list_running(&schedule, 0), [Sparse]);
        assert_eq!(list_running(&schedule, 100), [Sparse, Symbolic]);
        assert_eq!(list_running(&schedule, 1000), [Dense, Symbolic]);
        assert_eq!(list_running(&schedule, 4000), [Dense, Symbolic]);
        assert_eq!(list_running(&schedule, 4020), [Sparse, Symbolic]);
    }

    #[test]
    fn sparse_engine_runs_alone_for_a_bounded_time_after_its_peak() {
        let mut schedule = create_schedule(None, 1000, 0);
        for (levels, states) in [(1, 10), (2, 1000), (3, 1500)] {
            let progress = Progress { states, levels, passes: 0 };
            schedule.record_sparse_progress(progress, Duration::from_millis(450));
        }
        assert_eq!(list_running(&schedule, 599), [Sparse]);
        assert_eq!(list_running(&schedule, 600), [Dense, Symbolic]);
    }

    #[test]
    fn some_active_engine_always_runs() {
        let time = Duration::from_millis(300);
        let streaks = ENGINES.map(|engine| Some(WinningStreak { engine, time }));
        for streak in streaks.into_iter().chain([None]) {
            for (dense_ms, sparse_ms) in [(0, 0), (900, 0), (900, 900), (9000, 900)] {
                let schedule = create_schedule(streak, dense_ms, sparse_ms);
                for (active_mask, now_ms) in itertools::iproduct!(1..8, (0..5000).step_by(7)) {
                    let is_active = |engine: EngineKind| active_mask >> engine as u8 & 1 == 1;
                    let now = Duration::from_millis(now_ms);
                    let mut active = ENGINES.into_iter().filter(|&engine| is_active(engine));
                    assert!(active.any(|engine| schedule.may_run(engine, now, is_active)));
                }
            }
        }
    }
}
