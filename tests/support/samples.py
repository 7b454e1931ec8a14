"""BoldSign's published webhook bodies, which are not ours to ship. Tests that use them skip without them."""

import pytest

from tests.support.server import ROOT

FOLDER = ROOT.parent / "shared" / "boldsign" / "samples"


def published_bodies():
    if not FOLDER.is_dir():
        pytest.skip("BoldSign's published samples are not beside the checkout")
    return {path.stem.removeprefix("webhook-"): path.read_bytes() for path in sorted(FOLDER.glob("webhook-*.json"))}
