"""`python reader.py HOME STOP` reads the live release as a consumer does, until STOP exists."""

import json
import sys
import time
from pathlib import Path

import duckdb

if __name__ == "__main__":
    home, stop = map(Path, sys.argv[1:])
    seen = []
    while not stop.exists():
        folder = (home / "published/current").resolve()
        manifest = json.loads((folder / "manifest.json").read_text())
        expected = [(manifest["release_id"], manifest["tables"]["recommendations"]["rows"])]
        with duckdb.connect() as connection:
            connection.execute(f"ATTACH '{folder}/recommendations.duckdb' AS live (READ_ONLY)")
            for table in ("live.recommendations", f"'{folder}/recommendations.parquet'"):
                query = f"SELECT release_id, count(*) FROM {table} GROUP BY ALL"
                assert connection.sql(query).fetchall() == expected
        if manifest["release_id"] not in seen[-1:]:
            seen.append(manifest["release_id"])
        time.sleep(0.02)
    print(json.dumps(seen))
