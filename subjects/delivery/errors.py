"""The ways in which delivery fails. The class of an error decides what the Stepper does next."""


class DeliveryError(Exception):
    """An error that escapes a step retires the role that took it."""


class Retryable(DeliveryError):
    """Trying again is safe, and may help."""


class Unavailable(Retryable):
    """The call did nothing, or it was a publication whose reply was lost."""


class CommitUnknown(Retryable):
    """A write may or may not have been committed. Only a read can tell."""


class Fenced(DeliveryError):
    """Someone else has moved the state, or nobody can tell where it stands."""


class ProtocolError(DeliveryError):
    """The data contradicts itself."""


class Cancelled(DeliveryError):
    """The role has crashed, or has been told to stop."""
