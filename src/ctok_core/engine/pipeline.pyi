from typing import final

from ctok_core.models.model import Model
from ctok_core.stages.chain import Chain
from ctok_core.stages.matcher import Matcher

@final
class Pipeline:
    def __new__(
        cls,
        stages: Chain,
        bypass: Matcher | None,
        model: Model,
        has_words: bool,
        starts_matter: bool,
    ) -> Pipeline: ...
    @property
    def stages(self) -> Chain: ...
    @property
    def bypass(self) -> Matcher | None: ...
    @property
    def model(self) -> Model: ...
