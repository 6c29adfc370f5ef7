"""Samples, their medians, and the targets that are ratios between them."""

import statistics
from collections import defaultdict


class Scoreboard:
    def __init__(self):
        self.samples = defaultdict(lambda: defaultdict(list))
        """By work, then by contender: (page, figure), with None for a wrong answer."""
        self.targets = []

    def record(self, work, contender, page, figure, right=True):
        self.samples[work][contender].append((page, figure if right else None))

    def right_pages(self, work, contender):
        samples = self.samples[work][contender]
        return {page for page, _ in samples} - {page for page, figure in samples if figure is None}

    def median(self, work, contender, pages=None):
        samples = self.samples[work][contender]
        figures = [figure for page, figure in samples if figure is not None and (pages is None or page in pages)]
        return statistics.median(figures) if figures else None

    def compare(self, work, ours, peer, *, faster=None, at_most=None):
        """On the pages that both get right."""
        pages = self.right_pages(work, ours) & self.right_pages(work, peer)
        own, theirs = self.median(work, ours, pages), self.median(work, peer, pages)
        ratio = (theirs / own if faster else own / theirs) if pages else 0
        met = bool(pages) and (ratio >= faster if faster else ratio <= at_most)
        goal = f"at least {faster}x as fast" if faster else f"at most {at_most}x"
        self.targets.append({"work": work, "ours": ours, "peer": peer, "ratio": ratio, "goal": goal, "met": met})

    def rows(self):
        for work, contenders in self.samples.items():
            for contender, samples in contenders.items():
                right = sum(figure is not None for _, figure in samples)
                wrong = sorted({page for page, figure in samples if figure is None})
                median = self.median(work, contender)
                yield {
                    "work": work,
                    "contender": contender,
                    "right": right,
                    "of": len(samples),
                    "median": median,
                    "wrong": wrong,
                }

    def markdown(self):
        lines = ["| Work | Contender | Right | Median |", "|---|---|--:|--:|"]
        for row in self.rows():
            median = "–" if row["median"] is None else f"{row['median']:.1f}"
            lines.append(f"| {row['work']} | {row['contender']} | {row['right']}/{row['of']} | {median} |")
        lines += ["", "| Work | afhttp | Against | Ratio | Target | Met |", "|---|---|---|--:|---|---|"]
        for target in self.targets:
            cells = [*(target[key] for key in ("work", "ours", "peer")), f"{target['ratio']:.2f}", target["goal"]]
            lines.append(f"| {' | '.join(cells)} | {'yes' if target['met'] else '**no**'} |")
        return "\n".join(lines)
