"""Accuracy on a collection that training never saw.

Features are computed once, and only the heads are fitted again for each model.
"""

import numpy as np
import onnx
import safetensors.numpy
from harness import FIRE_COLUMNS, PHOTOS, arguments, fire_cells, said, scan, table

from emberwatch.data.folds import assign_folds
from emberwatch.metrics.classification import Counts
from emberwatch.train.cascade.branches import Corpus, FrameLogits
from emberwatch.train.cascade.corpus import FOLDS, build_corpus, fit_heads
from emberwatch.train.cascade.recipe import make_encoder, patch_outputs, save_patch_model


def corpus_of(options):
    dataset, folder = options.dataset.where(lambda sample: sample.split != "test"), options.work / "corpus"
    if not (folder / "logits.safetensors").exists():
        folder.mkdir()
        encoder = make_encoder(dataset, None, None, 0)
        onnx.save(encoder, folder / "encoder.onnx")
        _, logits = build_corpus(dataset, patch_outputs(dataset), encoder, folder, 0)
        safetensors.numpy.save_file(
            {name: part.copy() for name, part in vars(logits).items()}, folder / "logits.safetensors"
        )
    corpus = Corpus(dataset, patch_outputs(dataset), assign_folds(dataset, FOLDS), folder)
    return corpus, FrameLogits(**safetensors.numpy.load_file(folder / "logits.safetensors"))


def model_without(name, left_out, options):
    """The bundled recipe, fitted and calibrated without the samples that `left_out` picks."""
    if not (out := options.work / f"without-{name}").exists():
        corpus, logits = corpus_of(options)
        rows = np.array([not left_out(sample) for sample in corpus.dataset.samples])
        save_patch_model(
            out, onnx.load(corpus.folder / "encoder.onnx"), corpus, logits, fit_heads(corpus, rows, 0), rows, {}
        )
    return out


def model_without_domain(domain, options):
    return model_without(domain, lambda sample: sample.domain in (domain, "boxed"), options)


def main():
    options, rows, accuracies = arguments(__doc__), [], []
    for domain in (*PHOTOS, "video"):
        scored = options.scored.where(lambda sample, domain=domain: sample.domain == domain)
        decided = said(scan((s.path for s in scored.samples), model=model_without_domain(domain, options)), "fire")
        rows.append((domain, *fire_cells(scored.samples, decided)))
        accuracies.append(Counts.of(scored.truth("fire"), decided).metrics()["balanced_accuracy"])
    table(("Left out", *FIRE_COLUMNS), [*rows, ("mean", f"{np.mean(accuracies):.1%}", "", "")])


if __name__ == "__main__":
    main()
