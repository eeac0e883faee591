"""Model-made labels that the data lacks: weather and light from SigLIP, and person boxes from DETR."""

import functools
import json

from PIL import Image

SLICES = {
    "night": "a photo taken at night",
    "fog": "a photo of fog or mist",
    "cloud": "a photo with clouds in the sky",
    "sun": "a photo of the sun, a sunset or a sunrise",
    "indoors": "a photo taken indoors",
    "clear": "a photo taken outdoors on a clear day",
}


def _kept(label):
    @functools.wraps(label)
    def kept(samples, file):
        if not file.exists():
            file.write_text(json.dumps(label(Image.open(sample.path).convert("RGB") for sample in samples)))
        return json.loads(file.read_text())

    return kept


@_kept
def slices(pictures):
    """For each picture, the key of `SLICES` that fits it best."""
    import torch
    from transformers import AutoModel, AutoProcessor

    name = "google/siglip-base-patch16-224"
    model, processor = AutoModel.from_pretrained(name, dtype=torch.bfloat16), AutoProcessor.from_pretrained(name)
    with torch.no_grad():
        words = processor(text=list(SLICES.values()), padding="max_length", return_tensors="pt")
        texts = torch.nn.functional.normalize(model.text_model(**words).pooler_output.float())
        views = (processor(images=picture, return_tensors="pt")["pixel_values"].bfloat16() for picture in pictures)
        return [list(SLICES)[(model.vision_model(view).pooler_output.float() @ texts.T).argmax()] for view in views]


@_kept
def person_boxes(pictures):
    """For each picture, the x0, y0, x1, y1 of every person that DETR is sure of."""
    from transformers import pipeline

    detect = pipeline("object-detection", "facebook/detr-resnet-50")
    detect.image_processor.size = {"shortest_edge": 400, "longest_edge": 666}
    return [
        [list(found["box"].values()) for found in detect(picture, threshold=0.95) if found["label"] == "person"]
        for picture in pictures
    ]
