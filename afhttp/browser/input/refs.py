"""Element refs such as `@e12`. A ref is valid while its element exists and keeps its meaning, and is never reused."""

from collections.abc import Mapping
from dataclasses import dataclass

from afhttp.browser.frames import Frame
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.ref_context import Meaning, is_same

MAX_REFS = 200_000


@dataclass(frozen=True, slots=True)
class Referent:
    frame_id: str
    loader_id: str
    backend_id: int


class Refs:
    def __init__(self) -> None:
        self.issued = 0
        self.locators: dict[str, str] = {}
        """For the refs of the latest look at the page whose role and name are theirs alone."""
        self._refs: dict[Referent, str] = {}
        self._referents: dict[str, Referent] = {}

    def of(self, frame: Frame, backend_id: int) -> str:
        referent = Referent(frame.id, frame.loader_id, backend_id)
        if referent not in self._refs:
            if len(self._refs) >= MAX_REFS:  # The older half are all but certainly from pages that are gone.
                self._refs = dict(list(self._refs.items())[MAX_REFS // 2 :])
                self._referents = {ref: kept for kept, ref in self._refs.items()}
            self.issued += 1
            self._refs[referent] = ref = f"e{self.issued}"
            self._referents[ref] = referent
        return self._refs[referent]

    def review(self, frame: Frame, meanings: Mapping[int, Meaning]) -> None:
        """Retire the ref of each control that now stands for something else. It gets a new one when next listed."""
        for backend_id, meaning in meanings.items():
            old = frame.meanings.get(backend_id)
            if old and old.watched != meaning.watched and not is_same(old, meaning, backend_id in frame.acted_on):
                if ref := self._refs.pop(Referent(frame.id, frame.loader_id, backend_id), None):
                    del self._referents[ref]
        if len(frame.meanings) > MAX_REFS:
            frame.meanings.clear()
        frame.meanings |= meanings
        frame.acted_on -= meanings.keys()

    def look_up(self, ref: str) -> Referent:
        if ref in self._referents:
            return self._referents[ref]
        if ref[:1] == "e" and ref[1:].isdecimal() and 0 < int(ref[1:20]) <= self.issued:
            raise stale(ref, "its element now stands for something else, or its page is gone")
        raise AfhttpError("ref_unknown", f"no snapshot has given out @{ref[:20]}")


def stale(ref: str, why: str) -> AfhttpError:
    return AfhttpError("ref_stale", f"@{ref} is stale: {why}")
