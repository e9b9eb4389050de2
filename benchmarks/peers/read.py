"""The seconds that pandas takes to read a table: python read.py FILE"""

import sys
import time

import pandas as pd

start = time.perf_counter()
pd.read_csv(sys.argv[1])
print(time.perf_counter() - start)
