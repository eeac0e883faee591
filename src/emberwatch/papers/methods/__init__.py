"""Domain adaptation methods. A new one is a file here and a line in `METHODS`."""

from emberwatch.papers.methods.base import Method
from emberwatch.papers.methods.coral import DeepCoral
from emberwatch.papers.methods.daan import Daan
from emberwatch.papers.methods.dan import Dan
from emberwatch.papers.methods.dann import Dann
from emberwatch.papers.methods.ddc import Ddc
from emberwatch.papers.methods.dsan import Dsan
from emberwatch.papers.methods.mada import Mada

METHODS: dict[str, type[Method]] = {
    "ddc": Ddc,
    "dan": Dan,
    "coral": DeepCoral,
    "dann": Dann,
    "mada": Mada,
    "daan": Daan,
    "dsan": Dsan,
}
