"""Reading and writing YAML. Imported only by the commands that need it."""

from collections.abc import Iterable
from typing import Any

import yaml

from hiclaw.cli.failures import Failure


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        # Only double quotes can hold the escapes that stand for unprintable characters.
        needs_escapes = not text.replace("\n", "").isprintable()
        style = '"' if needs_escapes else "|" if "\n" in text else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


class _Loader(yaml.SafeLoader):
    """Leaves `no` and `1.10` as typed; the server knows which fields are numbers."""

    yaml_implicit_resolvers = {
        first: [rule for rule in rules if rule[0].endswith((":null", ":merge"))]
        for first, rules in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """Of a key that is given twice, the library would silently drop the first."""
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"{key.value!r} is given twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return node


def dumped(documents: Iterable[dict[str, Any]]) -> str:
    text = yaml.dump_all(documents, Dumper=_Dumper, allow_unicode=True, sort_keys=False)
    return text.removesuffix("\n")


def mapping(filename: str, text: str) -> dict[str, Any]:
    try:
        document = yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise Failure(f"{filename}:{line}: not valid YAML: {error.problem}") from None
    except yaml.reader.ReaderError as error:
        raise Failure(f"{filename}: character {error.position} is not allowed in YAML.") from None
    if not isinstance(document, dict):
        raise Failure(f"{filename}: expected fields, each written as `name: value`.")
    return document
