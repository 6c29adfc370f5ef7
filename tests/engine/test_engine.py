import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from afhttp.engine.catalogue import Catalogue
from afhttp.engine.compiler import Step, compile_plan
from afhttp.engine.executor import Execution
from afhttp.engine.stage import either, optional, stage
from afhttp.protocol.deadline import Deadline
from afhttp.protocol.errors import AfhttpError


class Context:
    def __init__(self, timeout_ms):
        self.deadline = Deadline(timeout_ms)
        self.version = 0
        self.log = []

    def page_version(self):
        return self.version


def make(name, work=None, **contract):
    async def logged(context, *values):
        context.log.append(f"+{name}")
        await asyncio.sleep(0)
        value = await work(context, *values) if work else (name, *values)
        context.log.append(f"-{name}")
        return value

    logged.__name__ = name
    return stage(**{"gives": name} | contract)(logged)


def run(stages, wanted=(), steps=(), timeout_ms=5000):
    plan = compile_plan(Catalogue(stages), tuple(Step(s, s) if isinstance(s, str) else s for s in steps), tuple(wanted))
    context = Context(timeout_ms)
    execution = Execution(plan, context, {})
    asyncio.run(execution.run())
    trace = {attempt.node.id: attempt for attempt in execution.attempts.values()}
    return trace, context.log


async def explode(*_):
    raise AfhttpError("tls_error", "no")


def test_only_the_ancestors_of_what_is_wanted_run_and_so_do_actions():
    stages = [make("a"), make("b", needs=["a"]), make("unwanted", needs=["a"]), make("act", gives=None)]
    trace, _ = run(stages, ["b"], ["act"])
    assert trace.keys() == {"a", "b", "act"}
    assert trace["b"].value == ("b", ("a",))


def test_a_stage_starts_when_its_own_parents_finish():
    released = asyncio.Event()

    async def slow(_):
        return await released.wait()

    async def release(*_):
        released.set()

    trace, _ = run([make("slow", slow), make("a"), make("b", release, needs=["a"])], ["slow", "b"])
    assert trace["slow"].status == "ok"


def test_a_guard_skips_a_branch_and_the_other_source_is_used():
    stages = [
        make("x", when=lambda _: False),
        make("from_x", needs=["x"]),
        make("y"),
        make("end", needs=[either("from_x", "y"), optional("x")]),
    ]
    trace, _ = run(stages, ["end"])
    assert trace.keys() == {"y", "end"}
    assert trace["end"].value == ("end", ("y",), None)


def test_a_failure_stops_its_descendants_and_nothing_else():
    stages = [make("bad", explode), make("y"), make("end", needs=[either("bad", "y")])]
    trace, _ = run(stages, ["end", "y"])
    assert (trace["bad"].error.code, trace["y"].status, "end" in trace) == ("tls_error", "ok", False)


def test_a_stage_that_may_fail_leaves_a_warning():
    trace, _ = run([make("pic", explode, gives="pic_file", on_failure="warn")], ["pic_file"])
    assert trace["pic"].error is None
    assert [(w.artifact, w.code) for w in trace["pic"].warnings] == [("pic", "artifact_capture_failed")]


def test_a_bug_in_a_stage_or_in_its_guard_is_an_internal_error():
    async def divide(_):
        return 1 / 0

    trace, _ = run([make("a", divide), make("b", when=lambda _: {}["key"])], ["a", "b"])
    assert {attempt.error.code for attempt in trace.values()} == {"internal_error"}


def test_the_deadline_cancels_what_is_running():
    trace, log = run(
        [make("stuck", lambda _: asyncio.sleep(60)), make("next", needs=["stuck"])], ["next"], timeout_ms=30
    )
    assert (trace["stuck"].status, log) == ("timeout", ["+stuck"])


def test_a_value_read_from_the_page_is_read_again_after_an_action():
    async def count(context):
        return len(context.log)

    stages = [
        make("dom", count, page="shared"),
        make("use", needs=["dom"]),
        make("click", gives=None, page="exclusive"),
    ]
    _, log = run(stages, ["use"], [Step("early", "use"), "click"])
    assert [entry for entry in log if "+" in entry] == ["+dom", "+use", "+click", "+dom", "+use"]


def test_readers_start_over_when_the_document_is_replaced_under_them():
    async def version(context, *_):
        return f"v{context.version}"

    async def replace_once(context, *_):
        await asyncio.sleep(0.01)
        if not context.version:
            context.version = 1
            raise AfhttpError("cdp_error", "context destroyed")
        return "v1"

    stages = [
        make("act", gives=None, page="exclusive"),
        make("ready", page="exclusive"),
        make("quick", version, needs=["ready"], page="shared"),
        make("slow", replace_once, needs=["ready"], page="shared"),
    ]
    trace, log = run(stages, ["quick", "slow"], ["act"])
    assert (trace["quick"].value, trace["slow"].value, log.count("+act")) == ("v1", "v1", 1)


@pytest.mark.parametrize(
    ("stages", "steps", "message"),
    [
        ([make("a", needs=["b"]), make("b", needs=["a"])], ["a"], "cycle: b -> a -> b"),
        ([make("a", gives=None)], [Step("x", "a", after=("y",)), Step("y", "a")], "cycle: "),
        ([make("click", gives=None)], ["clack"], "did you mean click"),
        ([make("a", needs=["nothing"])], ["a"], "no stage does"),
        ([make("a")], [Step("a", "a", after=("ghost",))], "ghost"),
    ],
)
def test_a_plan_that_cannot_run_says_why(stages, steps, message):
    with pytest.raises(AfhttpError, match=message):
        run(stages, steps=steps)


@given(
    st.lists(
        st.tuples(st.sets(st.integers(0, 9)), st.sampled_from([None, "shared", "exclusive"])), min_size=1, max_size=10
    )
)
def test_in_any_graph_each_stage_runs_once_after_its_parents_and_an_exclusive_one_alone(shapes):
    needs = [[f"s{parent}" for parent in parents if parent < number] for number, (parents, _) in enumerate(shapes)]
    uses = {f"s{number}": page for number, (_, page) in enumerate(shapes)}
    _, log = run([make(name, needs=needs[n], page=uses[name]) for n, name in enumerate(uses)], list(uses))
    assert sorted(log) == sorted(sign + name for sign in "+-" for name in uses)
    assert all(log.index(f"-{parent}") < log.index(f"+s{n}") for n, parents in enumerate(needs) for parent in parents)
    on_page = set()
    for entry in log:
        on_page ^= {entry[1:]} if uses[entry[1:]] else set()
        assert len(on_page) < 2 or all(uses[name] == "shared" for name in on_page)


def test_a_bug_in_a_failure_policy_ends_the_run_at_once():
    trace, _ = run([make("a", explode, on_failure=lambda *_: 1 / 0)], ["a"])
    assert (trace["a"].status, trace["a"].error.code) == ("error", "internal_error")
