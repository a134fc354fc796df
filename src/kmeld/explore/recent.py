"""A bounded store, so that a long session does not fill the memory."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


class Recent(Generic[Key, Value]):
    """Keeps the values that were used last."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._values: dict[Key, Value] = {}
        self._lock = threading.Lock()

    def get(self, key: Key) -> Value | None:
        with self._lock:
            if key in self._values:
                self._values[key] = self._values.pop(key)
            return self._values.get(key)

    def obtain(self, key: Key, make: Callable[[], Value]) -> Value:
        value = self.get(key)
        if value is None:
            made = make()
            with self._lock:
                value = self._values.setdefault(key, made)
                while len(self._values) > self._most:
                    del self._values[next(iter(self._values))]
        return value

    def forget(self, key: Key) -> None:
        with self._lock:
            self._values.pop(key, None)
