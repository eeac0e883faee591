"""Domain adaptation methods. A new one is a file here and a line in `METHODS`."""

from emberwatch.training.methods.base import Method
from emberwatch.training.methods.coral import DeepCoral
from emberwatch.training.methods.daan import Daan
from emberwatch.training.methods.dan import Dan
from emberwatch.training.methods.dann import Dann
from emberwatch.training.methods.ddc import Ddc
from emberwatch.training.methods.dsan import Dsan
from emberwatch.training.methods.mada import Mada

METHODS: dict[str, type[Method]] = {
    "ddc": Ddc,
    "dan": Dan,
    "coral": DeepCoral,
    "dann": Dann,
    "mada": Mada,
    "daan": Daan,
    "dsan": Dsan,
}
