"""A model's accuracy through the shipped command, at its default thresholds."""

import numpy as np
import teachers
from harness import FIRE_COLUMNS, PHOTOS, arguments, fire_cells, said, scan, share, table
from PIL import Image

from emberwatch.core.boxes import box_iou
from emberwatch.metrics.classification import label_metrics, multilabel_metrics

SETS = {"photos": PHOTOS, "video": ("video",), "tower": ("tower",)}
LABELS = ("flame", "smoke", "building", "person")


def enlarged(samples, folder):
    folder.mkdir(exist_ok=True)
    for index, sample in enumerate(samples):
        if not (path := folder / f"{index}.jpg").exists():
            picture = Image.open(sample.path)
            size = [round(side * 1280 / max(picture.size)) for side in picture.size]
            picture.resize(size, Image.Resampling.BICUBIC).save(path, quality=92)
        yield path


def fire_rows(samples, records, choices):
    for name, chosen in choices.items():
        rows = np.flatnonzero(chosen)
        yield name, *fire_cells([samples[row] for row in rows], said(records, "fire")[rows])


def label_rows(dataset, records, rows):
    labels = ("fire", *LABELS)
    truth = np.stack([dataset.truth(name) for name in labels], 1)[rows]
    scores = np.array([[record["scores"][name] for name in labels] for record in records])[rows]
    decided = np.stack([said(records, name) for name in labels], 1)[rows]
    for name, *columns in zip(labels, truth.T, scores.T, decided.T, strict=True):
        found, known = label_metrics(*columns), ~np.isnan(columns[0])
        gaps = np.bincount((columns[1][known] * 9.999).astype(int), (columns[1] - columns[0])[known])
        yield (
            name,
            *(f"{value:.3f}" for value in (found["average_precision"], found["f1"], np.abs(gaps).sum() / known.sum())),
        )
    overall = multilabel_metrics(truth[:, 1:], scores[:, 1:], decided[:, 1:])
    yield "mean, without fire", f"{overall['map']:.3f}", f"{overall['mean_f1']:.3f}", ""


def location_cells(samples, records):
    centred, overlaps = [], []
    for sample, record in zip(samples, records, strict=True):
        if sample.domain == "tower" and sample.boxes and "fire" in record["labels"]:
            box = next((region["box"] for region in record["regions"] if region["label"] == "smoke"), [-1] * 4)
            x, y = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
            true = [found.xyxy for found in sample.boxes]
            centred.append(any(x0 <= x <= x1 and y0 <= y <= y1 for x0, y0, x1, y1 in true))
            overlaps.append(max(box_iou(box, found) for found in true))
    return share(sum(centred), len(centred)), f"{np.median(overlaps):.2f}"


def main():
    options = arguments(__doc__, model=None)
    samples = options.scored.samples
    domains = np.array([sample.domain for sample in samples])
    sets = {name: np.isin(domains, members) for name, members in SETS.items()}
    own = scan((sample.path for sample in samples), model=options.model)
    large = scan(enlarged(samples, options.work / f"enlarged-{options.split}"), model=options.model)
    for title, records in (("Own size", own), ("Enlarged to 1280 px", large)):
        table((title, *FIRE_COLUMNS), fire_rows(samples, records, sets))
        table((title, "AP", "F1", "Calibration error"), label_rows(options.scored, records, ~sets["tower"]))
    table(("Tower: best smoke region centred in the true box", "Median IoU"), [location_cells(samples, own)])
    slices = np.array(teachers.slices(samples, options.work / f"slices-{options.split}.json"))
    choices = {name: slices == name for name in ("night", "fog", "cloud", "sun")}
    table(("Model-labelled slice", *FIRE_COLUMNS), fire_rows(samples, own, choices))
    print("Pictures with cannot_see:", sum("cannot_see" in record for record in own))


if __name__ == "__main__":
    main()
