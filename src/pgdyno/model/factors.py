"""Factors"""

Value = str | int | float
Factors = dict[str, Value]
DEFAULT = "default"  # Stands for the value of a setting that was left alone.


def short_key(key: str) -> str:
    return key.removeprefix("settings.").removeprefix("workload.").removeprefix("storage.")


def describe_factors(factors: Factors) -> str:
    return ", ".join(f"{short_key(key)}={value}" for key, value in factors.items())
