from typing import final

from ctok_core.models.model import Model
from ctok_core.stages.chain import Chain

@final
class Pipeline:
    def __new__(
        cls, stages: Chain, model: Model, has_words: bool, starts_matter: bool
    ) -> Pipeline: ...
    @property
    def stages(self) -> Chain: ...
    @property
    def model(self) -> Model: ...
