"""Runs each scenario with no fault, which shows that the oracle asks for the right thing."""

import tempfile
from pathlib import Path

from model import kind_parser, temporary_instance
from model_scenarios import SCENARIOS

options = kind_parser(__doc__).parse_args()
for scenario in SCENARIOS:
    with temporary_instance(options.program, Path(tempfile.mkdtemp())) as instance:
        scenario.prepare(instance)
        scenario.verify(instance, acknowledged=False)
