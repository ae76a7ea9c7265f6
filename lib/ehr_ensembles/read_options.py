"""The parameters that say how a source is read. `load` takes them as keyword options."""

from pydantic import BaseModel, ConfigDict, Field


class ReadOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    episode_gap_days: float = Field(
        3, gt=0, description="Days without activity that end a care episode, where the source has no episodes."
    )
    simulated_patients: int = Field(6000, ge=100, description="Patients in the simulated source.")
    simulated_seed: int = Field(0, ge=0, description="Seed of the simulated source.")
