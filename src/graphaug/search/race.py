"""The race: every candidate on one fold, those that earn a place on more, and then those on all the labels."""

import dataclasses
import math
import time
from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from graphaug.errors import GraphaugError
from graphaug.search.budget import Budget, is_quick
from graphaug.search.candidates import Candidate
from graphaug.search.problem import FOLDS, Problem
from graphaug.search.tuning import Trial, tune
from graphaug.search.workers import Done, Fitted, Job, OutOfTime, Runner
from graphaug.tasks.splits import Split
from graphaug.training.model import Model

ROUNDS: tuple[tuple[int, ...], ...] = ((0,), (1, 2), (3, 4))
ENOUGH_HELD_OUT = 1000  # more folds than give this many labels are run only if there is time to spare
AMPLE_HELD_OUT = 2500  # and past this many, never


def fold_splits(problem: Problem) -> list[Split]:
    """The trainings that only judge."""
    given, held_out = problem.given, problem.held_out_folds
    return [Split(np.setdiff1d(given.train, fold), test=np.union1d(fold, given.test)) for fold in held_out]


def folds_needed(problem: Problem) -> int:
    return min(len(problem.held_out_folds), math.ceil(FOLDS * ENOUGH_HELD_OUT / len(problem.given.train)))


@dataclasses.dataclass(frozen=True)
class Round:
    field: list[Candidate]  # chosen before any of these trials' labels was read
    trials: list[Trial]


class Race:
    def __init__(self, problem: Problem, field: list[Candidate], budget: Budget, deadline: float) -> None:
        self.problem, self.field, self.budget, self._deadline = problem, field, budget, deadline
        self._splits = fold_splits(problem)
        self._trials = [Trial(nodes) for nodes in problem.held_out_folds or [problem.given.val]]
        self._planned = 0.0  # seconds of work so far, by the plan
        self.rounds: list[Round] = []
        self.finals: dict[str, list[Fitted]] = {}
        self.stand_ins: dict[str, Model] = {}
        self.errors: dict[str, str] = {}
        self.stopped: Literal["clock", "interrupt"] | None = None

    @property
    def trials(self) -> list[Trial]:
        return [trial for each in self.rounds for trial in each.trials]

    @property
    def survivors(self) -> list[Candidate]:
        """Those that have been in every round so far, and have not failed."""
        return self._sound(self.rounds[-1].field if self.rounds else self.field)

    def run(self, runner: Runner, progress: Callable[[str, int, int], None]) -> None:
        def carry_out(title: str, jobs: list[Job]) -> None:
            self._planned += self.budget.duration(job.seconds for job in jobs)
            progress(title, 0, len(jobs))
            for count, done in enumerate(runner(jobs, self._stop_time), start=1):
                self._record(done)
                progress(title, count, len(jobs))

        try:
            for numbers in ROUNDS:
                numbers = numbers[: max(len(self._trials) - numbers[0], 0)]
                if not (field := self._next_field(numbers)):
                    break
                carry_out(f"trying {len(field)} recipes", self._jobs(field, numbers))
                self._close(field, numbers)
            while missing := [each for each in self._winners() if each.name not in self.finals]:
                carry_out("training on all labels", [self._job(each, (), True) for each in missing])
        except (KeyboardInterrupt, OutOfTime) as stop:
            self.stopped = "clock" if isinstance(stop, OutOfTime) else "interrupt"
            if not self.rounds:
                if not self.finals and not self.stand_ins:
                    raise
                self._close([each for each in self.field if each.name in self.finals | self.stand_ins], ROUNDS[0])

    def _stop_time(self) -> float | None:
        """The clock waits for a first result."""
        return self._deadline if (self.finals or self.stand_ins) and math.isfinite(self._deadline) else None

    def _record(self, done: Done) -> None:
        if done.error:
            self.errors[done.name] = done.error
        for number, opinion in done.opinions.items():
            self._trials[number].opinions[done.name] = opinion
        if done.stand_in is not None:
            self.stand_ins[done.name] = done.stand_in
        if done.finals:
            self.finals[done.name] = done.finals

    def _sound(self, field: Sequence[Candidate]) -> list[Candidate]:
        sound = [each for each in field if each.name not in self.errors]
        if not sound:
            raise GraphaugError(self.errors[field[0].name])
        return sound

    def _close(self, field: list[Candidate], numbers: Sequence[int]) -> None:
        self.rounds.append(Round(self._sound(field), [self._trials[number] for number in numbers]))

    def _winners(self) -> list[Candidate]:
        return tune(self.problem, self.survivors, self.trials).members

    def _next_field(self, numbers: Sequence[int]) -> list[Candidate]:
        """Those with a place in the blend so far, and the best without augmentation; none if the race is over."""
        if not self.rounds or not numbers:
            return self.field if numbers else []
        if sum(len(trial.nodes) for trial in self.trials) >= AMPLE_HELD_OUT:
            return []
        winners, plain = self._winners(), [each for each in self.survivors if not each.augments]
        # A quick candidate has done every fold already.
        field = [each for each in self.survivors if each in winners or is_quick(each)]
        # With few labels the estimate needs every fold, more than the blend needs its lesser members.
        for lesser in reversed(winners[1:] if len(self.trials) < self.budget.folds else []):
            if not is_quick(lesser) and self._need(field, winners, numbers) > self._left + self._slack:
                field.remove(lesser)
                winners.remove(lesser)
        references = tune(self.problem, plain, self.trials).members if plain else []
        for reference in references:
            if reference not in field and self._need([*field, reference], winners, numbers) <= self._left:
                field.append(reference)
            if reference in field and not is_quick(reference):
                break
        need = self._need(field, winners, numbers)
        if need > self._left + self._slack * (len(self.trials) < self.budget.folds):
            return []
        if time.monotonic() + need > self._deadline:
            self.stopped = "clock"
            return []
        return field

    @property
    def _left(self) -> float:
        return self.budget.work_seconds - self._planned

    @property
    def _slack(self) -> float:
        """Rounds wait for their slowest job, which the plan did not count."""
        return 0.1 * self.budget.work_seconds

    def _need(self, field: list[Candidate], winners: list[Candidate], numbers: Sequence[int]) -> float:
        """For these folds and the final trainings."""
        finals = [self._job(each, (), True) for each in winners if each.name not in self.finals]
        return sum(self.budget.duration(job.seconds for job in jobs) for jobs in (self._jobs(field, numbers), finals))

    def _jobs(self, field: list[Candidate], numbers: Sequence[int]) -> list[Job]:
        jobs = []
        for each in field:
            if not self._splits or is_quick(each):
                jobs += [] if each.name in self.finals else [self._job(each, range(len(self._splits)), True)]
            else:
                jobs += [self._job(each, [number], False) for number in numbers]
        # The longest first fills the cores best, but the likeliest quick one leads, so that a stop finds a result.
        jobs.sort(key=lambda job: -job.seconds)
        leader = max(filter(is_quick, field), key=lambda each: each.prior, default=field[0])
        return sorted(jobs, key=lambda job: job.recipe is not leader.recipe)

    def _job(self, candidate: Candidate, numbers: Sequence[int], finals: bool) -> Job:
        trainings = len(numbers) + finals * len(self.problem.finals)
        seconds = candidate.setup_seconds + candidate.seconds * trainings
        splits = {number: self._splits[number] for number in numbers}
        return Job(candidate.recipe, splits, finals, seconds)
