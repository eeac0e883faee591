"""What int8 costs: the bundled model against its own heads on the unquantised encoder."""

import numpy as np
import onnx
from accuracy import SETS, fire_rows, label_rows
from harness import FIRE_COLUMNS, arguments, scan, table

import emberwatch
from emberwatch.models.model import GRAPH, save_model
from emberwatch.models.tiled.network import BRANCHES, output_names
from emberwatch.train.cascade.encoder import TOKENS
from emberwatch.train.cascade.recipe import make_encoder
from emberwatch.train.export import join


def main():
    options, bundled = arguments(__doc__), emberwatch.load_model()
    if not (out := options.work / "unquantised").exists():
        outputs = [name for branch in BRANCHES for name in output_names(bundled.spec, branch)]
        heads = onnx.utils.Extractor(onnx.load_from_string(bundled.read(GRAPH))).extract_model(list(TOKENS), outputs)
        del heads.graph.value_info[:]  # It names the outputs too, which would get them renamed.
        encoder = make_encoder(options.dataset.where(lambda s: s.split != "test"), None, None, 0, int8=False)
        save_model(out, bundled.spec, {GRAPH: join(encoder, heads, "heads/").SerializeToString()})
    samples = options.scored.samples
    sets = {name: np.isin([sample.domain for sample in samples], members) for name, members in SETS.items()}
    records = scan((sample.path for sample in samples), model=out)
    table(("Unquantised", *FIRE_COLUMNS), fire_rows(samples, records, sets))
    table(("Unquantised", "AP", "F1", "Calibration error"), label_rows(options.scored, records, ~sets["tower"]))


if __name__ == "__main__":
    main()
