"""Keeping a wrong password from locking a camera's account, which takes five wrong logins and lasts half an hour."""

import math
import threading

from emberwatch.watch import clock

_FIRST_RETRY_S = 60.0
"""A camera that is starting up may refuse the right login."""
_FORGOTTEN_AFTER_S = 31 * 60.0
_MOST_WRONG_LOGINS = 4
_PROVEN_FOR_S = 15.0


def login_retry_s(refusals: int) -> float:
    """How long a camera waits after so many refusals with no frame between them."""
    return _FIRST_RETRY_S if refusals == 1 else _FORGOTTEN_AFTER_S


class SharedLogin:
    """One login at one host. The channels of a recorder share it, and the recorder counts their refusals together."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._trying: set[str] = set()
        self._refused_at: list[float] = []
        self._worked_at = -math.inf

    @property
    def is_spent(self) -> bool:
        """Whether one more refusal could lock the account."""
        return self._refusals() >= _MOST_WRONG_LOGINS

    def admit(self, camera: str) -> bool:
        """Whether the camera may try the login now. A try that has no answer yet may still be a wrong login."""
        with self._lock:
            is_proven = clock.now() - self._worked_at < _PROVEN_FOR_S
            if not is_proven and self._refusals() + len(self._trying) >= _MOST_WRONG_LOGINS:
                return False
            self._trying.add(camera)
            return True

    def worked(self, camera: str) -> None:
        """Note a frame, which shows that the login is right."""
        with self._lock:
            self._trying.discard(camera)
            self._refused_at = []
            self._worked_at = clock.now()

    def ended(self, camera: str, *, refused: bool) -> None:
        """Note the end of a try."""
        with self._lock:
            self._trying.discard(camera)
            if refused:
                self._refused_at = [*self._refused_at, clock.now()][-_MOST_WRONG_LOGINS:]
                self._worked_at = -math.inf

    def _refusals(self) -> int:
        return sum(clock.now() - time < _FORGOTTEN_AFTER_S for time in self._refused_at)
