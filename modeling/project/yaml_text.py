"""Parse YAML, keeping every scalar as it was typed.

YAML's own typing turns the label `NO` into False and the code `010` into 8. Here the settings'
types decide instead.
"""

from itertools import count
from typing import Any

import yaml

from ..errors import InputError
from . import limits


def parse_yaml(text: str, source: str) -> Any:
    """Mappings, lists and strings. An empty or `null` value becomes None, except inside a list."""
    values = count(1)

    def convert(node: yaml.Node, in_list: bool = False) -> Any:
        if next(values) > limits.SETTINGS_VALUES:
            raise InputError(
                f"{source} expands to more than the limit of {limits.SETTINGS_VALUES:,} values. "
                "Write it without nested aliases (*name)."
            )
        if isinstance(node, yaml.SequenceNode):
            return [convert(item, in_list=True) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            mapping = {}
            for key, value in node.value:
                name = str(convert(key, in_list=True))
                if name in mapping:
                    raise InputError(f"{source} sets {name!r} again on line {key.start_mark.line + 1}. Keep one.")
                mapping[name] = convert(value)
            return mapping
        return None if node.tag.endswith(":null") and not in_list else node.value

    try:
        root = yaml.compose(text, Loader=yaml.SafeLoader)
        return None if root is None else convert(root)
    except RecursionError:
        raise InputError(f"{source} nests too deeply, or an alias refers to itself. Flatten it.") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise InputError(
            f"{source} is not valid YAML{f' at line {mark.line + 1}' if mark else ''}: "
            f"{getattr(error, 'problem', error)}.\n"
            "Indent with spaces, close every bracket, and put punctuation or Windows paths in single quotes."
        ) from error
