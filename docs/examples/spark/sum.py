"""Adds up numbers through a shuffle, waits, and reads the same shuffle again."""

import os
import time

from pyspark import SparkContext

NUMBERS = int(os.environ["NUMBERS"])
PAUSE_SECONDS = int(os.environ["PAUSE_SECONDS"])


def read(shuffled):
    total = shuffled.values().sum()
    print(f"The sum is {total}", flush=True)
    assert total == NUMBERS * (NUMBERS + 1) // 2, "Some shuffle data is missing or repeated"


with SparkContext(appName="sum") as spark:
    spark.setLogLevel("WARN")
    shuffled = spark.range(1, NUMBERS + 1, numSlices=2).keyBy(lambda n: n).partitionBy(4)
    read(shuffled)

    # Spark does not write a shuffle twice, so until the second read the data is only on the shuffle servers.
    print(f"Application {spark.applicationId} waits for {PAUSE_SECONDS} s, or for /tmp/continue", flush=True)
    end = time.monotonic() + PAUSE_SECONDS
    while time.monotonic() < end and not os.path.exists("/tmp/continue"):
        time.sleep(0.2)
    read(shuffled)
