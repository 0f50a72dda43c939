"""The client posts JSON to one address, side by side, within the budget, and tries again."""

import json
import threading
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any, NoReturn, TypeVar

import httpx
import tenacity

from ta_defense.support.budget import BudgetSpent, Limit, budget_in_force, charge, check_time
from ta_defense.support.errors import InputError, RequestFailed, VictimUnusable, described
from ta_defense.support.limits import MOST_RESPONSE_BYTES
from ta_defense.support.progress import say
from ta_defense.victims.descriptions import Server
from ta_defense.victims.remote.redaction import THREAD_NAME, redacted, silence_request_logs
from ta_defense.victims.templates import filled

Item = TypeVar("Item")
Result = TypeVar("Result")

BACK_OFF = tenacity.wait_exponential(0.25, max=30) + tenacity.wait_random(0, 0.1)
_LONGEST_PAUSE = 900
"""A server that asks for more seconds than this has ended its service for now."""
_SHORTEST_PAUSE_TOLD = 10
_FEWEST_RETRIES_BEFORE_STOPPING = 2
_GOING_ON = "The same command then goes on from here."


class Rejected(RequestFailed):
    """The server found fault with the request, so it is not sent again."""

    def __init__(self, message: str, status: int, body: bytes) -> None:
        super().__init__(message)
        self.status, self.body = status, body


class _Passing(RequestFailed):
    """The failure may pass, so the request is sent again."""


class Client:
    """This posts to one server. It follows no redirect, so a key reaches only the named host.

    Args:
        keys: the values of the description's `$env:` placeholders.
        ending: what the address's path must end in.
    """

    def __init__(
        self, server: Server, name: str, keys: Mapping[str, str], ending: str = ""
    ) -> None:
        self._server, self._name = server, name
        self.url = _address(filled(server.url, keys), ending, name)
        self.headers: dict[str, str] = filled(server.headers, keys)
        for header, value in self.headers.items():
            if not (header + value).isascii() or not (header + value).isprintable():
                raise InputError(f"{name}: the header {header} must be one line of plain ASCII.")
        in_the_address = (self.url.password, *self.url.params.values())
        self._keys = [*keys.values(), *filter(None, in_the_address)]
        headers = httpx.Headers({"Content-Type": "application/json"})
        headers.update(self.headers)
        size = server.concurrency
        limits = httpx.Limits(max_connections=size, max_keepalive_connections=size)
        try:
            self._http = httpx.Client(headers=headers, limits=limits)
        except (ImportError, ValueError, httpx.InvalidURL, OSError):
            # The library's message may quote a proxy's password.
            raise InputError(
                f"{name} cannot be asked with this environment's proxy or certificates. Mend or "
                "unset ALL_PROXY, HTTP_PROXY, HTTPS_PROXY, NO_PROXY and SSL_CERT_FILE. A socks5:// "
                "proxy needs `pip install 'httpx[socks]'`."
            ) from None
        weakref.finalize(self, self._http.close)
        silence_request_logs()
        self._halted = threading.Event()
        self._not_before = 0.0
        self._answered: tuple[bytes, int] | None = None
        """The first request that was answered, and how many texts it held."""
        self._unusable: str | None = None

    def quoted(self, said: str) -> str:
        return redacted(said, self._keys)

    def stop(self, reason: str) -> NoReturn:
        """End all asking, now and later."""
        self._unusable = self._unusable or f"{self._name} {reason}"
        raise VictimUnusable(self._unusable) from None

    def require_usable(self) -> None:
        if self._unusable:
            raise VictimUnusable(self._unusable)

    def side_by_side(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Do work that posts. After an error nothing more is sent, but what was sent may end."""
        self._halted.clear()
        with ThreadPoolExecutor(self._server.concurrency, THREAD_NAME) as pool:
            try:
                futures = [pool.submit(work, item) for item in items]
                for future in as_completed(futures):
                    future.result()
            except BaseException:
                self._halted.set()
                pool.shutdown(cancel_futures=True)
                raise
        return [future.result() for future in futures]

    def post(self, body: Any, texts: int) -> Any:
        """Return the JSON that answers `body`. Each try charges the budget for its `texts`."""
        content = json.dumps(body).encode()  # As ASCII, which can carry a lone surrogate.
        try:
            answer = self._with_retries(content, texts, self._server.retries)
        except RequestFailed:
            check_time()
            self._require_a_working_server()
            raise
        self._answered = self._answered or (content, texts)
        return answer

    def _require_a_working_server(self) -> None:
        """Tell a text that the server cannot take from a server that takes none any more."""
        if self._answered is None:
            return
        retries = max(self._server.retries, _FEWEST_RETRIES_BEFORE_STOPPING)
        try:
            self._with_retries(*self._answered, retries)
        except RequestFailed as failure:
            check_time()
            self.stop(f"no longer answers ({failure}). Check the server and the key. {_GOING_ON}")

    def _with_retries(self, content: bytes, texts: int, retries: int) -> Any:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_Passing),
            stop=tenacity.stop_after_attempt(retries + 1),
            wait=BACK_OFF,
            sleep=self._sleep,
            reraise=True,
        )
        return retrying(self._attempt, content, texts)

    def _sleep(self, seconds: float) -> None:
        if seconds >= budget_in_force().seconds_left:
            raise BudgetSpent(Limit.MINUTES)
        if self._halted.wait(seconds):
            raise CancelledError

    def _attempt(self, content: bytes, texts: int) -> Any:
        while (pause := self._not_before - time.monotonic()) > 0:
            self._sleep(pause)
        self.require_usable()
        if self._halted.is_set():
            raise CancelledError
        charge(texts)
        try:
            response, body = self._exchange(content)
        except httpx.HTTPError as error:
            reason = self.quoted(described(error))
            if isinstance(error, httpx.ConnectError) and self._answered is None:
                self.stop(f"cannot be reached ({reason}). Start its server, or check its url.")
            raise _Passing(reason) from None
        if not response.is_success:
            self._fail(response, body)
        try:
            return json.loads(body)
        except (ValueError, RecursionError):
            raise RequestFailed(f"the answer is not JSON: {self._said(body)}") from None

    def _exchange(self, content: bytes) -> tuple[httpx.Response, bytes]:
        seconds = max(1e-3, min(self._server.timeout, budget_in_force().seconds_left))
        deadline, body = time.monotonic() + seconds, bytearray()
        with self._http.stream("POST", self.url, content=content, timeout=seconds) as response:
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > MOST_RESPONSE_BYTES:
                    raise RequestFailed(f"the answer has over {MOST_RESPONSE_BYTES:,} bytes")
                if time.monotonic() > deadline:  # The library times each read, and not all of them.
                    raise httpx.ReadTimeout("timed out")
        return response, bytes(body)

    def _fail(self, response: httpx.Response, body: bytes) -> NoReturn:
        code = response.status_code
        status = f"HTTP {code} {httpx.codes.get_reason_phrase(code)}".strip()
        # Once the key has worked, a 403 may be a firewall's answer to one text.
        if code in (401, 402, 407) or (code == 403 and self._answered is None):
            self.stop(f"does not accept the key ({status}). Check the key, and its headers.")
        if response.is_redirect:
            target = self.quoted(response.headers.get("Location", "").partition("?")[0])
            raise RequestFailed(f"{status} to {target}, and redirects are not followed")
        message = f"{status}: {self._said(body)}".removesuffix(": ")
        if code in (408, 429) or response.is_server_error:
            self._pause(_seconds_in(response.headers.get("Retry-After", "")))
            raise _Passing(message)
        raise Rejected(message, code, body)

    def _pause(self, seconds: float) -> None:
        """Hold back every request, and not only the one that was turned away."""
        if seconds > _LONGEST_PAUSE:
            self.stop(f"asks for a pause of {seconds / 60:,.0f} minutes. Wait. {_GOING_ON}")
        if seconds >= _SHORTEST_PAUSE_TOLD and self._not_before < time.monotonic():
            say(f"{self._name} asks for a pause of {seconds:.0f} seconds.")
        self._not_before = max(self._not_before, time.monotonic() + seconds)

    def _said(self, body: bytes) -> str:
        return self.quoted(body.decode(errors="replace"))


def _address(url: str, ending: str, name: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, ValueError):
        address = httpx.URL(url)
        if address.scheme in ("http", "https") and address.host and (address.port or 0) < 2**16:
            if not ending:
                return address
            return address.copy_with(path=address.path.rstrip("/").removesuffix(ending) + ending)
    raise InputError(f"The url of {name} is no address. Write it as http://HOST:PORT/PATH.")


def _seconds_in(retry_after: str) -> float:
    """Read `Retry-After`, which is a number of seconds or a date."""
    with suppress(ValueError):
        return max(0.0, float(retry_after))
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(retry_after):
            return mktime_tz(date) - time.time()
    return 0.0
