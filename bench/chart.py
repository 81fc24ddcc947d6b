#!/usr/bin/env python3
"""Draw each workload's lead: chart.py RESULTS.json CHART.svg, from compare.py --warm --first --json."""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.ticker import NullFormatter

import report
from workloads import WORKLOADS

MODES = {"warm": "#1f6fb2", "first": "#f0a030"}
TICKS = [1, 2, 5, 10, 20]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("chart", type=Path)
    args = parser.parse_args()
    tables: dict[str, report.Results] = json.loads(args.results.read_text())

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "winnow", "font.size": 9})
    figure, panels = plt.subplots(1, 2, figsize=(10, 6.5), layout="constrained")
    figure.suptitle("The fastest peer's time over Winnow's")
    for panel, others in zip(panels, (False, True), strict=True):
        names = [each.name for each in WORKLOADS if (each.family == "other") == others]
        for shift, (mode, colour) in zip((-0.2, 0.2), MODES.items(), strict=True):
            leads = {row: report.lead(tables[mode].get(name, {})) for row, name in enumerate(names)}
            drawn = {row + shift: lead - 1 for row, lead in leads.items() if lead}
            panel.barh(list(drawn), list(drawn.values()), height=0.4, left=1, color=colour, label=mode)
        panel.set_title("Other writers, and TPC-H" if others else "Files written by pyarrow")
        panel.set(xscale="log", xlim=(0.8, 30), ylim=(len(names) - 0.4, -0.6))
        panel.set_xticks(TICKS, [f"{tick}x" for tick in TICKS])
        panel.xaxis.set_minor_formatter(NullFormatter())
        panel.set_yticks(range(len(names)), names)
        panel.axvline(1, color="black", linewidth=0.8)
        panel.grid(axis="x", alpha=0.3)
    panels[0].legend(loc="center right")
    figure.savefig(args.chart, metadata={"Date": None})


if __name__ == "__main__":
    main()
