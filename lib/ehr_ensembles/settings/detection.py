"""The parameters of part I."""

from typing import Self

from pydantic import Field, model_validator

from ehr_ensembles.settings.code_sets import NamedSets, OtherSource, Sizes, Types
from ehr_ensembles.settings.reading import Settings

DETECTION_STUDY = ("targets", "event_types", "mask_targets")
"""Those that mean something for one source only."""


class DetectionSettings(Settings):
    targets: NamedSets | None = Field(
        None,
        description="Diagnoses to detect: a list of codes, or names mapped to code sets. Unset: the source's "
        "own, or else the most frequent diagnoses.",
    )
    n_targets: int = Field(27, ge=1, description="The most targets to take when `targets` is unset.")
    event_types: Types | None = Field(
        None,
        description="Types to embed; an episode needs one event of each. Unset: the four most widespread.",
    )
    mask_targets: bool = Field(
        False, description="Whether a task loses the words of the notes that name its target, or stand for it."
    )
    max_task_size: int = Field(2000, ge=22, description="The most episodes in a task; more are sampled down.")
    windows: Sizes = Field(list(range(2, 21, 2)), min_length=2, max_length=10, description="Context windows.")
    dimensions: int = Field(200, ge=2, description="Length of each event's vector.")
    embedding_epochs: int = Field(5, ge=1, description="Passes of word2vec over the corpus.")
    max_corpus_events: int = Field(
        10**10, ge=1000, description="A type with more events is sampled down to train its spaces."
    )
    share_spaces_above: int = Field(
        1_000_000,
        ge=1,
        description="A type with more events gets one space for all its targets, none of which it has seen. A smaller "
        "one is trained in full for each target, as in the paper.",
    )
    trees: int = Field(500, ge=10, description="Trees in each detection forest.")
    folds: int = Field(10, ge=2, le=11, description="Cross-validation folds of a detection task.")
    ablation_trees: int = Field(100, ge=10, description="Trees in each forest of the ablations.")
    ablation_folds: int = Field(5, ge=2, le=11, description="Folds of the ablations.")
    sentence_encoder: str | None = Field(
        None,
        description="The name or folder of a sentence-transformers model, for one more rival in `uncoded_events`. It "
        "needs the extra `encoder`, and a name is downloaded. Unset: that rival is not run.",
    )
    second_data: OtherSource | None = Field(
        None,
        description="A source on which `better_forests` and `uncoded_events` repeat their comparisons, or a mapping "
        "of `data`, `params` and any parameters for it. Unset: "
        " `eicu` in the `reduced` and `paper` profiles on their own data, otherwise none.",
    )

    @model_validator(mode="after")
    def _can_detect(self) -> Self:
        if len(set(self.windows)) < len(self.windows):
            raise ValueError("windows must differ from each other")
        return self
