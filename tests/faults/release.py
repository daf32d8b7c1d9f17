"""A build that was not configured with --enable-fault-points has no trace of them."""

from model import expect, kind_parser
from points_board import VARIABLE, declared_points, programs

options = kind_parser(__doc__).parse_args()
found = programs(options.program)
expect({"ephrun", "ephrund", "ephrun-init"} <= {path.name for path in found}, f"programs are missing from {found}")
expect(not declared_points(options.program), "the programs have fault points")
for path in found:
    expect(VARIABLE.encode() not in path.read_bytes(), f"{path} reads {VARIABLE}")
print(f"none of {len(found)} programs has a fault point")
