"""Evaluate a spam filter as a file, and behind a server that fails one request in a hundred."""

import argparse
import itertools
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import skops.io
import spam_filter

import ta_defense

FIGURES = ("clean_accuracy", "accuracy_under_attack", "audited_accuracy", "false_positive_rate")


def server_for(pipeline: Any, requests: "itertools.count[int]") -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            answer = pipeline.predict if self.path == "/labels" else pipeline.predict_proba
            fails = next(requests) % 100 == 99
            self.send_response(503 if fails else 200)
            self.end_headers()
            self.wfile.write(b"" if fails else json.dumps(answer(texts).tolist()).encode())

        def log_message(self, *_: Any) -> None:
            pass

    return ThreadingHTTPServer(("127.0.0.1", 0), Handler)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-n", type=int, default=20)
    parser.add_argument("--out", type=Path, default=Path("outputs/served"))
    options = parser.parse_args()
    pipeline, requests = spam_filter.model.pipeline, itertools.count()
    options.out.mkdir(parents=True, exist_ok=True)
    skops.io.dump(pipeline, options.out / "filter.skops")
    server = server_for(pipeline, requests)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    models = {"file": options.out / "filter.skops"}
    for path in ("scores", "labels"):
        models[f"server, {path}"] = ta_defense.HttpModel(
            url=f"http://127.0.0.1:{server.server_port}/{path}",
            request="$texts",
            labels=pipeline.classes_.tolist(),
            cache=False,
        )
    for name, model in models.items():
        (row,) = ta_defense.evaluate(
            model, "deepwordbug", dataset="sms_spam", flagged="spam", n=options.n, out=options.out
        )
        figures = [f"{100 * row[figure]:.1f}" for figure in FIGURES]
        audit = row["audit"]
        print(name, *figures, row["unanswered"], audit["broken_by"], audit["queries_by"], sep=" | ")
    print(f"{next(requests):,} requests")


if __name__ == "__main__":
    main()
