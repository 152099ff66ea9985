"""What to train: a backbone, methods and the trainer's own settings."""

import dataclasses
from collections.abc import Iterable
from typing import Literal, TypeVar

from graphaug.core.method import Method
from graphaug.core.settings import Settings, param
from graphaug.models.backbone import Predictor
from graphaug.models.own_model import OwnModel

Kind = TypeVar("Kind", bound=Method)


class Training(Settings):
    """Adam, with the weights of the best epoch kept if there are validation labels."""

    name = "training"

    epochs: int = param(200, "the most epochs", 1)
    patience: int = param(100, "stop after this many epochs without a better validation; 0 never stops early", 0)
    lr: float = param(0.01, "the learning rate", 0)
    lr_schedule: Literal["constant", "trapezoid"] = param(
        "constant", "a trapezoid rises over the first tenth of the epochs, and falls to zero over the second half"
    )
    weight_decay: float = param(5e-4, "L2 regularisation", 0)
    select: Literal["metric", "loss", "last"] = param("metric", "what makes an epoch the best")


@dataclasses.dataclass(frozen=True)
class Plan:
    backbone: Predictor
    training: Training
    methods: tuple[Method, ...]
    own_model: OwnModel | None = None  # takes the backbone's place

    @property
    def needs_validation(self) -> bool:
        return any("validation" in method.needs for method in self.methods)


def of_kind(kind: type[Kind], methods: Iterable[Method]) -> list[Kind]:
    return [method for method in methods if isinstance(method, kind)]
