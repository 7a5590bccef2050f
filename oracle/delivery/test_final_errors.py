"""Answers to an unknown write that no schedule can give. Each ends the step after exactly one write."""

from unittest.mock import Mock

import pytest

from oracle.delivery.fixtures import ROW
from subjects.delivery.errors import Cancelled, CommitUnknown, Fenced, ProtocolError
from subjects.delivery.ledger.view import Output, Progress
from subjects.delivery.stepper import Stepper

STEPPER = Stepper(wait=pytest.fail, cancelled=lambda: False)


def test_a_receipt_for_another_offset_is_a_fence():
    port = Mock()
    port.publish.return_value = 3
    port.write_receipt.side_effect = CommitUnknown
    port.read_receipt.return_value = 4
    with pytest.raises(Fenced, match=r"^the receipt names offset 4, not 3$"):
        STEPPER.relay_step(port)
    assert port.write_receipt.call_count == 1


@pytest.mark.parametrize(
    ("progress", "error", "message"),
    [(Progress(2), Fenced, "the frontier is at 2, not 0"), (Progress(0, "stored"), ProtocolError, "stored")],
)
def test_a_view_that_has_moved_or_stopped(progress, error, message):
    port = Mock()
    port.write_view.side_effect = CommitUnknown
    port.read_view.return_value = progress
    with pytest.raises(error, match=f"^{message}$"):
        STEPPER.view_step(port, 0, Output(0, ROW.envelope))
    assert port.write_view.call_count == 1


def test_a_cancelled_step_says_so():
    with pytest.raises(Cancelled, match=r"^cancelled$"):
        Stepper(wait=pytest.fail, cancelled=lambda: True).relay_step(Mock())
