//! How long work reports its progress.

/// Is told how the work goes.
pub trait Observer: Sync {
    /// A stage starts. Some know how many steps they have.
    fn stage(&self, stage: Stage, steps: Option<usize>);
    fn step(&self);
    /// For a stage whose steps differ in length, how long the work will still take.
    fn time_left(&self, _: std::time::Duration) {}
    /// Explains a long wait.
    fn note(&self, line: &str);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Listing,
    Building,
    Baseline,
    Running,
    SeparateBuilds,
    Compiling,
    Proving,
    Searching,
    Confirming,
    Comparing,
    Testing,
    Enumerating,
}

impl Stage {
    pub fn description(self) -> &'static str {
        match self {
            Self::Listing => "listing mutants",
            Self::Building => "building",
            Self::Baseline => "running the tests without a mutant",
            Self::Running => "running mutants",
            Self::SeparateBuilds => "building the other mutants one by one",
            Self::Compiling => "compiling",
            Self::Proving => "proving",
            Self::Searching => "looking for counterexamples",
            Self::Confirming => "running the counterexamples",
            Self::Comparing => "comparing",
            Self::Testing => "running the tests",
            Self::Enumerating => "searching",
        }
    }
}
