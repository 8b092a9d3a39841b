"""The `gate:` block of the `evm` gate."""

from typing import Annotated, Any, Literal

from pydantic import Field

from heldapart import kit


class EvmOptions(kit.Settings):
    evm: str
    """The contract as the compiler knows it: src/Token.sol:Token, or Token.vy."""
    arguments: list[Any] = Field(default_factory=list)
    """The constructor's."""
    value: int | str = 0
    """The wei that the constructor gets."""
    imports: dict[str, str] = Field(default_factory=dict)
    """The path of each imported file, by the compiler's name for it."""
    remappings: list[str] = Field(default_factory=list)
    solc: str = Field("", pattern=r"^(\d+(\.\d+){0,2})?$")
    """The version of solc that is needed, or its first numbers."""
    optimizer_runs: Annotated[int, Field(ge=0, lt=1 << 32)] | None = 200
    """None turns solc's optimizer off."""
    via_ir: bool = False
    evm_version: (
        Literal["istanbul", "berlin", "london", "paris", "shanghai", "cancun", "prague"] | None
    ) = None
    """What the compiler targets. The chain always follows Prague."""
    max_deployment: float = Field(1.1, gt=0, le=1000)
    """The gas that a deployment may take, as a multiple of the baseline's."""
    same_storage: bool = False
    """Whether the storage layout must stay, as it must behind a proxy."""
    same_revert_data: bool = True
    vary_arguments: bool = True
    """Whether some witnesses deploy with another value for one of the constructor's arguments."""
    weights: dict[str, Annotated[float, Field(ge=0, le=1e9)]] = Field(default_factory=dict)
    """How much a call of each function counts in `gas`; 1 for those not named."""
    length: int = Field(20, ge=1, le=500)
    """Transactions in a witness, before its getters."""
    gas_limit: int = Field(2_000_000, ge=100_000, le=30_000_000)
    search: int = Field(100, ge=0, le=100_000)
    """Variants that the search may try for each function, from each of its four sources."""
