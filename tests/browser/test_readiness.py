"""The state machine alone, in simulated time."""

from math import inf

from hypothesis import given
from hypothesis import strategies as st

from afhttp.browser.readiness.machine import GRACE_S, MAX_SETTLING_S, Readiness, View, Work

BLANK = View()
LOADING = View(text=8, prose=8, shape=1, signs=("a spinner",))
DONE = View(text=900, prose=900, shape=2)
natures = st.sampled_from(["task", "poll", "clock", "background"])
works = st.lists(
    st.builds(
        Work, st.uuids().map(str), st.just("w"), natures, period=st.none() | st.floats(0.01, 5), untried=st.booleans()
    ),
    max_size=5,
)


def simulate(page, machine=None, horizon=60):
    """page: the view and the work at a time. Returns when the machine was ready, and its verdict."""
    machine, step = machine or Readiness(), 0
    while (now := step / 50) < horizon:
        verdict = machine.observe(now, *page(now))
        if verdict.ready:
            return now, verdict
        assert verdict.recheck_at > now and verdict.blocking
        step += 1
    return inf, verdict


def test_a_finished_page_with_nothing_to_do_is_ready_at_once():
    assert simulate(lambda _: (DONE, []))[0] == 0


@given(works)
def test_no_work_holds_a_finished_page_beyond_the_grace(work):
    assert simulate(lambda _: (DONE, work))[0] <= GRACE_S + 0.15


@given(st.sampled_from([BLANK, LOADING]), st.floats(0.1, 25), st.sampled_from(["task", "poll"]), works)
def test_an_unfinished_page_is_waited_on_for_as_long_as_it_works(early, done_at, nature, noise):
    when, verdict = simulate(lambda now: (early, [Work("k", "w", nature), *noise]) if now < done_at else (DONE, noise))
    assert when >= done_at and verdict.state == "content"


@given(st.lists(st.floats(0.1, 1.9), min_size=1, max_size=5))
def test_a_chain_of_steps_that_each_add_text_is_followed_to_its_end(steps):
    def page(now):
        done = sum(sum(steps[: number + 1]) <= now for number in range(len(steps)))
        return View(text=900 + done, prose=900, shape=done), [Work(str(done), "step")] * (done < len(steps))

    assert sum(steps) <= simulate(page)[0] < sum(steps) + 0.1


@given(st.sampled_from([LOADING, View(text=900, prose=900, signs=("a skeleton",))]), works)
def test_a_page_is_never_given_up_on_in_silence(view, work):
    _, verdict = simulate(lambda _: (view, work))
    assert not verdict.ready or verdict.doubt


def test_a_page_that_grows_for_ever_is_cut_off_with_a_doubt():
    when, verdict = simulate(
        lambda now: (View(text=900 + int(now * 5), prose=900, shape=int(now * 5)), [Work(str(int(now * 5)), "w")])
    )
    assert (round(when), verdict.doubt) == (MAX_SETTLING_S, "the page was still growing")


def test_a_timer_beyond_the_grace_is_not_waited_for_but_is_named():
    when, verdict = simulate(lambda _: (DONE, [Work("t", "timer 4000 ms", due=4, writes=True)]))
    assert (when, verdict.ignored) == (0, ("timer 4000 ms",))
    assert "had yet to fire" in verdict.doubt


def test_what_was_given_up_on_does_not_hold_the_next_wait():
    machine, poll = Readiness(), Work("poll", "long poll", began=0)
    when, _ = simulate(lambda _: (DONE, [poll]), machine)
    machine.mark_activity(when)
    assert machine.observe(when, DONE, [poll]).ready
    assert machine.observe(when, DONE, [poll, Work("new", "request")]).blocking == ("request",)
