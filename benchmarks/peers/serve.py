"""What a careful user of FastAPI and scikit-learn would write to serve a table's model.

python serve.py linear|lightgbm FILE TARGET

It trains, prints its address as JSON, and answers POST /predict with one row or a list of them.
"""

import json
import socket
import sys

import pandas as pd
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel, create_model
from tables import inputs, lightgbm, linear


class Answer(BaseModel):
    label: str
    chances: dict[str, float]


def application(model, xs):
    kinds = {name: str if kind == "category" else float for name, kind in xs.dtypes.items()}
    Row = create_model("Row", **{name: (kind | None, ...) for name, kind in kinds.items()})
    app, classes = FastAPI(), [str(each) for each in model.classes_]
    # LightGBM needs its categories typed. The pipeline does not, and is quicker without.
    types = {} if hasattr(model, "steps") else xs.dtypes[xs.dtypes == "category"].to_dict()

    # With `async`, no time goes on handing each request to a thread.
    @app.post("/predict")
    async def predict(rows: Row | list[Row]) -> list[Answer]:
        table = pd.DataFrame([vars(row) for row in (rows if isinstance(rows, list) else [rows])])
        chances = model.predict_proba(table.astype(types) if types else table)
        return [
            {"label": classes[best], "chances": dict(zip(classes, each))}
            for best, each in zip(chances.argmax(axis=1).tolist(), chances.tolist())
        ]

    return app


if __name__ == "__main__":
    peer, file, target = sys.argv[1:]
    table = pd.read_csv(file)
    xs = inputs(table, [target])
    model = {"linear": linear, "lightgbm": lightgbm}[peer](classes=True).fit(xs, table[target])
    if peer == "lightgbm":
        model.set_params(n_jobs=1)  # For a row or two, threads only get in the way.
    server = uvicorn.Server(uvicorn.Config(application(model, xs), log_level="error"))
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(json.dumps({"url": f"http://127.0.0.1:{listener.getsockname()[1]}"}), flush=True)
    server.run([listener])
