"""Bundle"""

from __future__ import annotations

BUNDLE_FORMAT = 1

KERNEL_WORDS = {"on": "write back", "off": "write through"}
