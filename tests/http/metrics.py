"""Reads Prometheus's text format from stdin with its own client's parser, and prints each sample on a plain line."""

import importlib
import sys


def main() -> None:
    parser = importlib.import_module("prometheus_client.parser")
    seen: set[str] = set()
    for family in parser.text_string_to_metric_families(sys.stdin.read()):
        assert family.name not in seen and family.documentation and family.type in ("counter", "gauge"), family
        seen.add(family.name)
        for sample in family.samples:
            print(sample.name, *(f"{name}={value}" for name, value in sample.labels.items()), f"{sample.value:g}")


if __name__ == "__main__":
    main()
