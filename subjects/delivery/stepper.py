"""The retry and recovery decisions of the relay and the view. The caller supplies I/O and time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from subjects.delivery.errors import Cancelled, CommitUnknown, Fenced, ProtocolError, Retryable
from subjects.delivery.ledger.envelope import Row
from subjects.delivery.ledger.view import Output, Progress

TRIES = 3
BACKOFF_MS = 100


class RelayPort(Protocol):
    def pending(self) -> Row | None:
        """The earliest outbox row that has no receipt."""

    def publish(self, row: Row) -> int:
        """Append the row to the output, and return its offset."""

    def write_receipt(self, row: Row, offset: int) -> None:
        """Record where the row was published, and mark it delivered."""

    def read_receipt(self, row: Row) -> int | None:
        """The offset recorded for the row."""


class ViewPort(Protocol):
    def write_view(self, expected: int, output: Output) -> None:
        """Apply the output and move the frontier past it, if the frontier is at `expected`."""

    def read_view(self) -> Progress:
        """The frontier, and the error that has stopped the partition, if any."""


@dataclass
class Stepper:
    wait: Callable[[int], object]
    """Lets that many milliseconds pass."""
    cancelled: Callable[[], bool]

    def relay_step(self, port: RelayPort) -> bool:
        """Publish the earliest pending row and record its receipt. False if nothing is pending."""
        row = self._retry(port.pending)
        if row is None:
            return False
        # A lost reply means publishing twice, which the view absorbs. Skipping a row would lose it.
        offset = self._retry(lambda: port.publish(row))
        self._retry(lambda: self._write_receipt(port, row, offset))
        return True

    def view_step(self, port: ViewPort, expected: int, output: Output) -> None:
        """Apply one output to a view whose frontier is at `expected`."""
        self._retry(lambda: self._write_view(port, expected, output))

    def _write_receipt(self, port: RelayPort, row: Row, offset: int) -> None:
        try:
            port.write_receipt(row, offset)
        except CommitUnknown as unknown:
            receipt = self._resolve(lambda: port.read_receipt(row))
            if receipt is None:
                raise
            if receipt != offset:
                raise Fenced(f"the receipt names offset {receipt}, not {offset}") from unknown

    def _write_view(self, port: ViewPort, expected: int, output: Output) -> None:
        try:
            port.write_view(expected, output)
        except CommitUnknown as unknown:
            progress = self._resolve(port.read_view)
            if progress.error is not None:
                raise ProtocolError(progress.error) from unknown
            if progress.next == output.offset + 1:
                return
            if progress.next != expected:
                raise Fenced(f"the frontier is at {progress.next}, not {expected}") from unknown
            raise

    def _resolve[T](self, read: Callable[[], T]) -> T:
        """Find out what became of a write. Without an answer, neither going on nor rewriting is safe."""
        try:
            return self._retry(read)
        except Retryable as error:
            raise Fenced(f"unresolved: {error}") from error

    def _retry[T](self, operation: Callable[[], T]) -> T:
        for failures in range(TRIES):
            if self.cancelled():
                raise Cancelled("cancelled")
            if failures > 0:
                self.wait(failures * BACKOFF_MS)
            try:
                return operation()
            except Retryable as error:
                last = error
        raise type(last)(f"exhausted: {last}") from last
