//! Which threads each project has, so that a request in one project passes over the others'.

use std::collections::HashMap;

use recalld_core::id::ProjectId;

use super::{Holdings, Thread};

#[derive(Default)]
pub(super) struct Projects {
    /// Each project's threads, in order. The first one's number stands for the project.
    threads: HashMap<Option<ProjectId>, Vec<usize>>,
    /// By thread: its project's number.
    numbers: Vec<u32>,
}

impl Projects {
    /// Adds the next thread.
    pub fn add(&mut self, project: Option<ProjectId>) {
        let threads = self.threads.entry(project).or_default();
        threads.push(self.numbers.len());
        self.numbers.push(threads[0] as u32);
    }
}

impl Holdings {
    /// Every project that has had a thread, and `None` for the threads outside any.
    pub fn projects(&self) -> impl Iterator<Item = &Option<ProjectId>> {
        self.projects.threads.keys()
    }

    /// The threads of one project, oldest first.
    pub fn threads_in<'a>(
        &'a self,
        project: &Option<ProjectId>,
    ) -> impl DoubleEndedIterator<Item = &'a Thread> + use<'a> {
        self.projects.threads.get(project).into_iter().flatten().map(|&thread| &self.threads[thread])
    }

    /// A number for the project, which is quicker to compare than its name.
    pub fn project_number(&self, project: &Option<ProjectId>) -> Option<u32> {
        self.projects.threads.get(project).map(|threads| threads[0] as u32)
    }

    /// The number of a thread's project.
    pub fn project_of(&self, thread: u32) -> u32 {
        self.projects.numbers[thread as usize]
    }
}
