"""The nuclei of `fish` beside peers that are told the diameter and tuned on the truth."""

import nuclei
from material import print_table
from peers import climb, peer

import cellwright


def ours(cases, **settings):
    found = [cellwright.run("fish", case.image, **settings).labels() for case in cases]
    return nuclei.f1_scores(found, cases)


def tuned(ask, cases):
    def scores(settings):
        if cases[0].truth.ndim == 3:
            found = [nuclei.watershed_3d(case, **settings) for case in cases]
        else:
            found = [ask(c.image.pixels[0], diameter=c.diameter, **settings)[0] for c in cases]
        return nuclei.f1_scores(found, cases)

    choices = nuclei.WATERSHED if cases[0].truth.ndim == 3 else nuclei.CELLPROFILER
    return climb(scores, nuclei.firsts(choices), choices)[1]


def main():
    rows = []
    with peer("cellprofiler") as ask:
        for name, cases in (nuclei.real_sets() | nuclei.simulated_sets()).items():
            scores = {
                "default": ours(cases),
                "published": ours(cases, algorithm="published"),
                "peer": tuned(ask, cases),
            }
            rows.append({"": name, **{k: f"{a:.2f} / {b:.2f}" for k, (a, b) in scores.items()}})
    print_table("F1 at IoU 0.5 / 0.75. The peer is CellProfiler, or in 3D a watershed", rows)


if __name__ == "__main__":
    main()
