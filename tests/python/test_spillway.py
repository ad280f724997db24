import asyncio
import os
import re
import signal
import threading
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from email.message import Message
from pathlib import Path
from unittest import mock

from spillway import Guard, Reason, classify


class Clock:
    """Stands in for the time module."""

    def __init__(self):
        self.now = 100.0

    def monotonic_ns(self):
        return round(self.now * 1e9)

    def sleep(self, seconds):
        self.now += seconds


class GuardTest(unittest.TestCase):
    def test_five_go_two_seconds_apart_and_the_sixth_is_refused_at_once(self):
        messages = []
        with mock.patch("spillway._guard.time", Clock()) as clock:
            guard = Guard(on_status=messages.append)
            seen = [(guard.activate(), round(clock.now - 100, 1)) for _ in range(6)]
            self.assertEqual(
                seen, [(True, 0), (True, 2), (True, 4), (True, 6), (True, 8), (False, 8)]
            )
            clock.now = 159.999
            self.assertIs(guard.activate(), False)
            clock.now = 160
            self.assertIs(guard.activate(), True)
        self.assertRegex(messages[0], "waiting 2 s")
        self.assertRegex(messages[4], "tripped: 5 fallbacks within 60 s")

    def test_threads_share_one_limit(self):
        guard = Guard(throttle=0.005, limit=20)
        with ThreadPoolExecutor(16) as pool:
            self.assertEqual(sum(pool.map(lambda _: guard.activate(), range(200))), 20)

    def test_an_async_wait_leaves_the_loop_running_and_can_be_cancelled(self):
        async def main():
            guard = Guard(throttle=50)
            self.assertIs(await guard.activate_async(), True)
            with self.assertRaises(asyncio.TimeoutError):
                await asyncio.wait_for(guard.activate_async(), 0.05)
            quick = Guard(throttle=0.01, limit=3)
            answers = await asyncio.gather(*(quick.activate_async() for _ in range(5)))
            self.assertEqual(sorted(answers), [False, False, True, True, True])

        asyncio.run(main())

    def test_ctrl_c_interrupts_a_wait(self):
        self.addCleanup(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT))
        signal.signal(signal.SIGINT, signal.default_int_handler)
        guard = Guard(throttle=3600, window=7200)
        guard.activate()
        with self.assertRaises(KeyboardInterrupt):
            threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
            guard.activate()

    def test_a_bad_setting_is_named(self):
        for name, value in [
            ("throttle", -1),
            ("throttle", float("nan")),
            ("window", 0),
            ("limit", 0),
            ("limit", 65),
        ]:
            with self.assertRaisesRegex(ValueError, name):
                Guard(**{name: value})


class ClassifyTest(unittest.TestCase):
    def test_it_gives_the_reason_the_wait_and_the_message(self):
        judgement = classify(429, {"Retry-After": "1.5"}, '{"error": {"message": "余额不足"}}')
        self.assertEqual(
            (judgement.reason, judgement.retry_after, judgement.message),
            ("billing", 1.5, "余额不足"),
        )
        self.assertIs(judgement.reason, Reason.BILLING)
        self.assertEqual(f"{judgement.reason}", "billing")
        self.assertIsNone(classify(500, None, b"\xff").retry_after)

    def test_headers_and_bodies_come_in_the_forms_that_http_libraries_give(self):
        message = Message()
        message["retry-after"] = time.strftime(
            "%a, %d %b %Y %H:%M:%S GMT", time.gmtime(time.time() + 900)
        )
        for headers in [message, [(b"Retry-After", b"900")], {"retry-after": 900}]:
            self.assertAlmostEqual(classify(429, headers, "").retry_after, 900, delta=60)
        for body in [
            {"message": "out of credits"},
            bytearray(b"out of credits"),
            "out of credits \ud83d",
        ]:
            self.assertIs(classify(400, {}, body).reason, Reason.BILLING)

    def test_the_reasons_are_those_of_the_c_library(self):
        header = (Path(__file__).parents[2] / "include/spillway/reason.h").read_text()
        self.assertEqual(re.findall(r'X\(\w+, +\d+, +"(\w+)"', header), list(Reason))
