"""What an author adds to a report. It is a file apart from the matrix, since it is written after the results."""

from pathlib import Path
from typing import Annotated

from pgdyno.errors import BadInput
from pgdyno.inputs import yaml_text
from pgdyno.inputs.validation import CommaList, Schema, lower_keys, one_of, read_file, validate
from pgdyno.workloads.registry import METRICS


class Published(Schema):
    """Somebody else's figure, to be set beside the one configuration that `where` picks."""

    metric: Annotated[str, one_of("metric", METRICS)]
    where: dict[str, str] = {}
    figure: str


class Notes(Schema):
    title: str = ""
    question: str = ""
    findings: list[str] = []
    metrics: Annotated[list[Annotated[str, one_of("metric", METRICS)]], CommaList] = []
    published: list[Published] = []


def read_notes(path: Path) -> Notes:
    try:
        fields = yaml_text.parse(read_file(path, "notes", yaml_text.MAX_BYTES))
        return validate(Notes, lower_keys(fields, "notes"))
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
