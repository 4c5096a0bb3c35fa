"""What a run would have to do, told without running or writing anything."""

from contextlib import suppress

from nmtsmt.core.errors import ProgramError
from nmtsmt.pipeline.cache import Cache
from nmtsmt.pipeline.step import Step


class Outlook(Cache):
    """A cache that supposes each step which has to run to give what it gave the last time."""

    def foresee(self, steps: list[Step]) -> list[tuple[Step, bool | None]]:
        """True for a cached step, False for one that will run, None if it depends on its input."""
        states: dict[Step, bool | None] = {}
        for step in steps:
            certain = all(states[needed] for needed in step.needs)
            found = self._is_found(step)
            if not found:
                found_before = step.name in self._latest and self.find(
                    step, self._latest[step.name][0]
                )
                states[step] = None if found is None and found_before else False
            else:
                states[step] = certain or None
        return list(states.items())

    def _is_found(self, step: Step) -> bool | None:
        """None if there is no telling, as no earlier run has made what the step reads."""
        if all(needed in self.finished for needed in step.needs):
            with suppress(ProgramError):
                return self.find(step, self.key(step))
        return None
