"""How small a flame or a person is found in a 1280×720 frame, and what more detail costs in false alarms.

Cut-outs, backgrounds and controls all come from the scored split, which training never reads.
"""

import itertools

import cv2
import numpy as np
import teachers
from harness import arguments, said, scan, share, table
from PIL import Image

HEIGHTS_PX = {"flame": (12, 16, 24, 32, 48), "person": (24, 32, 48, 64, 96)}
TRIALS = 100


def flame_cutouts(samples):
    """The largest upright patch of flame colour in each picture, with its outline as opacity."""
    for sample in samples:
        pixels = np.asarray(Image.open(sample.path).convert("RGB"))
        red, green, blue = np.moveaxis(pixels.astype(int), 2, 0)
        hot = ((red > 215) & (green > 90) & (red >= green) & (red - blue > 40)).astype(np.uint8)
        _, areas, stats, _ = cv2.connectedComponentsWithStats(cv2.morphologyEx(hot, cv2.MORPH_CLOSE, np.ones((5, 5))))
        for area in 1 + np.argsort(-stats[1:, 4])[:1]:
            x, y, width, height, size = stats[area]
            if height >= 32 and 0.3 < width / height < 1.4 and size > 0.3 * width * height:
                outline = cv2.dilate((areas == area).astype(np.uint8) * 255, np.ones((3, 3)))
                yield Image.fromarray(np.dstack([pixels, outline])[y : y + height, x : x + width])


def person_cutouts(samples, boxes):
    """Standing people, as plain rectangles."""
    for sample, found in zip(samples, boxes, strict=True):
        for x0, y0, x1, y1 in found:
            if y1 - y0 >= 40 and (x1 - x0) / (y1 - y0) < 0.6:
                yield Image.open(sample.path).convert("RGBA").crop((x0, y0, x1, y1))


def control(cutout, quiet, rng):
    """A patch of a picture with no fire and no person, in the cut-out's outline."""
    picture = Image.open(quiet[rng.integers(len(quiet))].path).convert("RGB")
    x, y = (rng.integers(side // 2) for side in picture.size)
    patch = picture.crop((x, y, x + picture.width // 3, y + picture.height // 3)).resize(cutout.size)
    patch.putalpha(cutout.getchannel("A"))
    return patch


def found_share(label, cutouts, height_px, backgrounds, options):
    """The shares with a region of the label centred on the pasted spot: at default detail, and whole only."""
    rng, spots, folder = np.random.default_rng(0), [], options.work / "pasted"
    folder.mkdir(exist_ok=True)
    for trial, cutout in zip(range(TRIALS), itertools.cycle(cutouts)):
        frame = Image.open(backgrounds[rng.integers(len(backgrounds))].path).convert("RGB").resize((1280, 720))
        piece = cutout.resize(
            (max(round(cutout.width * height_px / cutout.height), 2), height_px), Image.Resampling.LANCZOS
        )
        x, y = int(rng.integers(20, 1180)), int(rng.integers(280, 610))
        frame.paste(piece, (x, y), piece)
        frame.save(folder / f"{trial}.jpg", quality=92)
        spots.append((x + piece.width / 2, y + piece.height / 2))
    for detail in "10":
        records = scan([folder], "--detail", detail, model=options.model)
        yield f"{np.mean([covers(record, spot, label) for record, spot in zip(records, spots, strict=True)]):.0%}"


def covers(record, spot, label):
    boxes = np.array([region["box"] for region in record["regions"] if region["label"] == label]).reshape(-1, 2, 2)
    return bool((np.abs(boxes.mean(axis=1) - spot).max(axis=1) < 48).any())


def size_rows(options):
    samples, rng = options.scored.samples, np.random.default_rng(0)
    quiet = [s for s in samples if not s.labels["fire"] and s.labels.get("person") is False]
    backgrounds = [s for s in samples if not s.labels["fire"] and s.domain == "tower"]
    backgrounds += [s for s in quiet if s.domain in ("forest", "mixed")]
    people = [s for s in samples if s.labels.get("person")]
    cutouts = {
        "flame": list(flame_cutouts(s for s in samples if s.labels.get("flame"))),
        "person": list(
            person_cutouts(people, teachers.person_boxes(people, options.work / f"people-{options.split}.json"))
        ),
    }
    for label, heights in HEIGHTS_PX.items():
        print(f"{len(cutouts[label])} {label} cut-outs")
        for height_px in heights:
            yield f"{label}, {height_px} px", *found_share(label, cutouts[label], height_px, backgrounds, options)
        controls = [control(cutout, quiet, rng) for cutout in cutouts[label]]
        yield f"control for {label}, {heights[2]} px", *found_share(label, controls, heights[2], backgrounds, options)


def detail_rows(options):
    """Real large pictures, and sheets of 80 fire-free pictures each, which are dense with things to mistake."""
    real = [
        *options.data.glob("sequences/*/*_-*.jpg"),
        *options.data.glob("drone/photos/*"),
        *options.data.glob("drone/oblique/100*"),
    ]
    quiet = [
        sample.path
        for sample in options.scored.samples
        if not sample.labels["fire"] and sample.domain in ("forest", "mixed")
    ]
    rng, folder = np.random.default_rng(0), options.work / "sheets"
    folder.mkdir(exist_ok=True)
    for index in range(20):
        sheet = Image.new("RGB", (2560, 2048))
        for place, row in enumerate(rng.integers(len(quiet), size=80)):
            sheet.paste(Image.open(quiet[row]).resize((256, 256)), (place % 10 * 256, place // 10 * 256))
        sheet.save(folder / f"{index}.jpg", quality=92)
    for detail in ("0", "1", "2", "native"):
        alarms = (said(scan(paths, "--detail", detail, model=options.model), "fire") for paths in (real, [folder]))
        yield detail, *(share(found.sum(), len(found)) for found in alarms)


if __name__ == "__main__":
    chosen = arguments(__doc__, model=None)
    table(("Pasted", "Found", "Found by the whole view alone"), list(size_rows(chosen)))
    if chosen.split == "test":
        table(("Detail", "False alarms, large photos", "False alarms, sheets"), list(detail_rows(chosen)))
